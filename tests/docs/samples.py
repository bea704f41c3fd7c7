"""Builds the code samples of one language in the README and the docs.

A sample without a main function is compiled as the body of one. A comment on the line above a sample says more:
`<!-- given: DECLARATIONS -->` declares what it takes for granted (in Rust, as parameters), and `<!-- prints: TEXT -->`
has it run, and look for that text in its output.
"""

import argparse
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SAMPLE = re.compile(
    r"^(?:<!-- (?P<key>given|prints): (?P<note>[^\n]*) -->\n)?```(?P<language>\w+)\n(?P<code>.*?)^```", re.M | re.S
)
SUFFIXES = {"c": "c", "cpp": "cc", "rust": "rs", "go": "go", "julia": "jl"}
HEADERS = {
    "c": ["dynet_rs.h", "stdio.h", "stdlib.h"],
    "cpp": ["dynet/expr.h", "dynet/io.h", "dynet/lstm.h", "dynet/training.h", "iostream"],
}


def as_program(language: str, code: str, given: str) -> str:
    if language == "julia" or re.search(r"\bmain\(", code):
        return code
    if language == "rust":
        return f"use dynet_rs::*;\nfn sample({given}) -> Result<()> {{\n{code}\nOk(())\n}}\nfn main() {{}}\n"
    includes = re.compile(r"^#include.*$", re.M)
    head = [*(f"#include <{header}>" for header in HEADERS[language]), *includes.findall(code)]
    head += ["using namespace dynet;"] if language == "cpp" else []
    # The variables are global, so that none is known to be uninitialised.
    return "\n".join([*head, given, "void sample(void) {", includes.sub("", code), "}", "int main(void) {}", ""])


def check(sample: re.Match[str], build: str | None, run: str, folder: Path) -> str | None:
    """Returns what is wrong, if anything."""
    source = folder / f"sample.{SUFFIXES[sample['language']]}"
    given = sample["note"] if sample["key"] == "given" else ""
    source.write_text(as_program(sample["language"], sample["code"], given), encoding="utf-8")

    def shell(command: str, cwd: Path) -> subprocess.CompletedProcess[str]:
        command = command.format(source=shlex.quote(str(source)), program=shlex.quote(str(folder / "sample")))
        return subprocess.run(command, shell=True, cwd=cwd, capture_output=True, text=True, check=False)

    if build and (built := shell(build, ROOT)).returncode != 0:
        return f"does not compile. A `given` comment declares what it takes for granted.\n{built.stderr}"
    if sample["key"] == "prints" or not build:
        ran = shell(run, folder)
        if ran.returncode != 0 or (sample["note"] or "") not in ran.stdout:
            return f"should print {sample['note']}, but exits with {ran.returncode} after:\n{ran.stdout}{ran.stderr}"
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("language", choices=SUFFIXES)
    parser.add_argument("--build", help="a shell command that makes {program} from {source}, run in the checkout")
    parser.add_argument("--run", default="{program}", help="a shell command, run in an empty folder")
    args = parser.parse_args()
    results: list[bool] = []
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        text = page.read_text(encoding="utf-8")
        for sample in (sample for sample in SAMPLE.finditer(text) if sample["language"] == args.language):
            with tempfile.TemporaryDirectory() as folder:
                problem = check(sample, args.build, args.run, Path(folder))
            results.append(problem is None)
            if problem:
                line = text.count("\n", 0, sample.start()) + 1
                print(f"{page.relative_to(ROOT)}:{line}: the sample {problem}", file=sys.stderr)
    print(f"{sum(results)} of {len(results)} {args.language} samples work")
    sys.exit(0 if results and all(results) else 1)


if __name__ == "__main__":
    main()
