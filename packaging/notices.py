"""Copies the licences of everything that is compiled into the libraries to a folder, with an index."""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CARGO = os.environ.get("CARGO", "cargo")
LICENCE_NAMES = ("licen", "copying", "copyright", "notice", "unlicense", "third-party-programs")


def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout


def licence_files(paths: Iterable[Path]) -> list[Path]:
    return sorted(path for path in paths if path.is_file() and path.name.lower().startswith(LICENCE_NAMES))


def linked_crates(features: list[str]) -> list[dict[str, str]]:
    tree = output_of(CARGO, "tree", "--locked", "--workspace", "-enormal,no-proc-macro", "--prefix=none", *features)
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    host = output_of(os.environ.get("RUSTC", "rustc"), "--print=host-tuple").strip()
    metadata = output_of(CARGO, "metadata", "--locked", "--format-version=1", "--filter-platform", host, *features)
    crates = json.loads(metadata)["packages"]
    return [crate for crate in crates if crate["source"] and (crate["name"], "v" + crate["version"]) in linked]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--mkl", type=Path, help="MKL's folder, if it is linked in")
    args = parser.parse_args()
    index = ["The libraries hold the following. Each folder here has the licence files that its part ships."]
    index += ["A part that ships none is used under Apache 2.0, whose text is ../LICENSE.\n"]
    args.folder.mkdir(parents=True)

    def add(name: str, terms: str, files: list[Path]) -> None:
        if not files and "Apache-2.0" not in terms:
            sys.exit(f"found no licence file for {name}, which must be shipped with it")
        index.append(f"{name}: {terms}")
        for file in files:
            (args.folder / name).mkdir(exist_ok=True)
            shutil.copyfile(file, args.folder / name / file.name)

    sysroot = Path(output_of(os.environ.get("RUSTC", "rustc"), "--print=sysroot").strip())
    add("rust-standard-library", "MIT OR Apache-2.0", list(sysroot.glob("share/doc/rust*/COPYRIGHT-library.html")))
    for crate in linked_crates(["--features=mkl"] if args.mkl else []):
        files = licence_files(Path(crate["manifest_path"]).parent.iterdir())
        terms = [crate["license"] or "see its licence file", ", ".join(crate["authors"]), crate["repository"]]
        add(f"{crate['name']}-{crate['version']}", "; ".join(filter(None, terms)), files)
    if args.mkl:
        add("intel-mkl", "Intel Simplified Software License", licence_files(args.mkl.rglob("*")))
    (args.folder / "NOTICES.txt").write_text("\n".join(index) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
