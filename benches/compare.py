"""Times builds of workloads.cc side by side on the same cores, and prints a Markdown table.

DyNet gets the best of its builds, with and without autobatching. Each figure is the best of several alternating
rounds. Exits with 1 if our losses or first gradients differ from those of DyNet without autobatching.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from math import isclose
from pathlib import Path
from statistics import geometric_mean

import corpora


@dataclass
class Run:
    items_per_s: float
    seconds: float
    first_loss: float
    mean_loss: float
    first_gradients: list[float]

    def agrees_with(self, other: "Run") -> bool:
        gradients = zip(self.first_gradients, other.first_gradients, strict=True)
        return (
            isclose(self.first_loss, other.first_loss, rel_tol=1e-4)
            and isclose(self.mean_loss, other.mean_loss, rel_tol=1e-3)
            and all(isclose(ours, theirs, rel_tol=1e-3, abs_tol=1e-5) for ours, theirs in gradients)
        )


def run(command: list[str], cores: int) -> Run:
    threads = dict.fromkeys(["MKL_NUM_THREADS", "OMP_NUM_THREADS"], str(cores))
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | threads, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed: {done.stderr.strip()}")
    return Run(**json.loads(done.stdout.splitlines()[-1]))


def compare(args: argparse.Namespace, data: Path) -> None:
    commands = [[args.ours]]
    commands += [[build, "--dynet-mem", "1024", "--dynet-autobatch", mode] for build in args.dynet for mode in "01"]
    cases = [line.split() for line in args.cases.read_text().splitlines() if line.strip() and line[0] != "#"]
    print("| case | dynet-rs | DyNet | ratio |\n|---|--:|--:|--:|")
    ratios: list[float] = []
    wrong: list[str] = []
    for case in cases:
        label = " ".join(case[:3])
        rounds = [[run([*command, str(data), *case], args.cores) for command in commands] for _ in range(args.rounds)]
        ours, *peers = (max(result.items_per_s for result in runs) for runs in zip(*rounds, strict=True))
        if peers:
            ratios.append(ours / max(peers))
            wrong += [] if all(runs[0].agrees_with(runs[1]) for runs in rounds) else [label]
        beside = f"{max(peers):,.0f} | {ratios[-1]:.2f}" if peers else " | "
        print(f"| {label} | {ours:,.0f} | {beside} |", flush=True)
    if ratios:
        print(f"\nGeometric mean {geometric_mean(ratios):.2f}x DyNet, worst case {min(ratios):.2f}x")
    if wrong:
        sys.exit("losses or gradients differ from DyNet's: " + ", ".join(wrong))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="one case a line: name mode batch steps")
    parser.add_argument("--ours", required=True, help="the program linked against dynet-rs")
    parser.add_argument("--dynet", action="append", default=[], help="the program linked against DyNet; repeatable")
    parser.add_argument("--data", type=Path, help="a folder of corpora; by default, random ones are made")
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    if sys.platform == "linux":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: args.cores])
    with tempfile.TemporaryDirectory() as scratch:
        if not args.data:
            corpora.write(Path(scratch))
        compare(args, args.data or Path(scratch))


if __name__ == "__main__":
    main()
