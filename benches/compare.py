"""Times builds of workloads.cc side by side on the same cores, and prints a Markdown table.

DyNet gets the best of its builds, with and without autobatching. Each figure is the best of several alternating
rounds. Exits with 1 if our losses or first gradients differ from those of DyNet without autobatching.
A second table sets other languages' versions of the tagger and tree beside ours in C++, whose results they must match.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from math import isclose
from pathlib import Path
from statistics import geometric_mean

import corpora

IN_EVERY_LANGUAGE = ("tagger", "tree")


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


def read_cases(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text().splitlines() if line.strip() and line[0] != "#"]


def alternate(commands: list[list[str]], case: list[str], args: argparse.Namespace, data: Path) -> list[list[Run]]:
    return [[run([*command, str(data), *case], args.cores) for command in commands] for _ in range(args.rounds)]


def best_speeds(rounds: list[list[Run]]) -> list[float]:
    return [max(result.items_per_s for result in runs) for runs in zip(*rounds, strict=True)]


def compare_bindings(args: argparse.Namespace, data: Path) -> None:
    names = [name for name, _ in args.binding]
    commands = [[args.ours], *(shlex.split(command) for _, command in args.binding)]
    print("\n| case | C++ |" + "".join(f" {name} | of C++ |" for name in names))
    print("|---|--:|" + "--:|--:|" * len(names))
    for case in (case for case in read_cases(args.cases) if case[0] in IN_EVERY_LANGUAGE):
        label, rounds = " ".join(case[:3]), alternate(commands, case, args, data)
        for name, result in zip(names, rounds[0][1:], strict=True):
            if not result.agrees_with(rounds[0][0]):
                sys.exit(f"losses or gradients in {name} differ from those in C++: {label}")
        ours, *others = best_speeds(rounds)
        beside = "".join(f" {speed:,.0f} | {speed / ours:.0%} |" for speed in others)
        print(f"| {label} | {ours:,.0f} |{beside}", flush=True)


def compare(args: argparse.Namespace, data: Path) -> None:
    commands = [[args.ours]]
    commands += [[build, "--dynet-mem", "1024", "--dynet-autobatch", mode] for build in args.dynet for mode in "01"]
    print("| case | dynet-rs | DyNet | ratio |\n|---|--:|--:|--:|")
    ratios: list[float] = []
    wrong: list[str] = []
    for case in read_cases(args.cases):
        label = " ".join(case[:3])
        rounds = alternate(commands, case, args, data)
        ours, *peers = best_speeds(rounds)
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
    parser.add_argument("--binding", action="append", default=[], nargs=2, metavar=("LANGUAGE", "COMMAND"))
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
        if args.binding:
            compare_bindings(args, args.data or Path(scratch))


if __name__ == "__main__":
    main()
