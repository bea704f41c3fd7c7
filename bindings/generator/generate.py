"""Writes the generated files of the Go and Julia bindings from include/dynet_rs.h.

Every export gets a raw function. It also gets an idiomatic wrapper if its types say what its arguments mean, unless
the code written by hand calls it.
"""

from pathlib import Path

import go_raw
import go_wrappers
import header
import julia_raw
import julia_wrappers

ROOT = Path(__file__).resolve().parents[2]
GO_WRAPPERS = ROOT / "bindings/go/generated.go"
JULIA_WRAPPERS = ROOT / "bindings/julia/src/generated.jl"


def written_beside(generated: Path) -> str:
    """The code written by hand in the same package."""
    files = sorted(generated.parent.glob("*" + generated.suffix))
    return "".join(f.read_text("utf-8") for f in files if "generated" not in f.stem and not f.stem.endswith("_test"))


def generate(text: str) -> dict[Path, str]:
    api = header.parse(text)
    return {
        ROOT / "bindings/go/raw/generated.go": go_raw.write(api),
        GO_WRAPPERS: go_wrappers.write(api, written_beside(GO_WRAPPERS)),
        ROOT / "bindings/julia/src/generated_raw.jl": julia_raw.write(api),
        JULIA_WRAPPERS: julia_wrappers.write(api, written_beside(JULIA_WRAPPERS)),
    }


if __name__ == "__main__":
    for path, text in generate((ROOT / "include/dynet_rs.h").read_text("utf-8")).items():
        if not path.exists() or path.read_text("utf-8") != text:
            path.write_text(text, "utf-8")
