"""Runs two builds of operations.cc in turn, and lists DyNet's time over ours for each row, worst first.

Each time is the best of all rounds. A backward row also includes the forward pass.
"""

import argparse
import subprocess
import sys
from statistics import geometric_mean


def measure(command: list[str], best: dict[str, float]) -> None:
    """Lowers the best time of each row that the program does not refuse."""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed with status {done.returncode}: {done.stderr.strip()}")
    for line in done.stdout.splitlines():
        row, is_row, time = line.partition("\t")
        if is_row and time != "refused":
            best[row] = min(float(time), best.get(row, float(time)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ours", required=True, help="the program linked against dynet-rs")
    parser.add_argument("--dynet", required=True, help="the program linked against DyNet")
    parser.add_argument("--only", default="", help="run only the rows whose names hold this text")
    parser.add_argument("--below", type=float, default=float("inf"), help="list only the ratios below this")
    parser.add_argument("--rounds", type=int, default=2)
    args = parser.parse_args()

    ours: dict[str, float] = {}
    theirs: dict[str, float] = {}
    for _ in range(args.rounds):
        measure([args.ours, args.only], ours)
        measure([args.dynet, args.only], theirs)
    ratios = {row: theirs[row] / time for row, time in ours.items() if row in theirs}
    if not ratios:
        sys.exit("no row ran on both libraries")

    print("| row | dynet-rs, µs | DyNet, µs | ratio |\n|---|--:|--:|--:|")
    for row, ratio in sorted(ratios.items(), key=lambda item: item[1]):
        if ratio < args.below:
            print(f"| {row} | {ours[row]:,.1f} | {theirs[row]:,.1f} | {ratio:.2f} |")
    slower = sum(ratio < 1 for ratio in ratios.values())
    print(f"\nGeometric mean {geometric_mean(ratios.values()):.2f}x DyNet over {len(ratios)} rows; {slower} are slower")
    print(f"DyNet refuses {len(ours) - len(ratios)} more")
    if refused := sorted(theirs.keys() - ours.keys()):
        sys.exit("only DyNet runs: " + "; ".join(refused))


if __name__ == "__main__":
    main()
