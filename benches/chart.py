"""Prints the README's chart as SVG, from the first table in docs/performance.md."""

from itertools import dropwhile, takewhile
from pathlib import Path
from xml.sax.saxutils import escape

PAGE = Path(__file__).resolve().parent.parent / "docs/performance.md"
WIDTH, LEFT, RIGHT, TOP, ROW = 640, 150, 50, 50, 18


def speed_ups() -> list[tuple[str, float]]:
    lines = dropwhile(lambda line: not line.startswith("|"), PAGE.read_text(encoding="utf-8").splitlines())
    head, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in takewhile(bool, lines))
    return [(row[0], float(row[head.index("Over DyNet")])) for row in rows]


def main() -> None:
    bars = speed_ups()
    unit, bottom = (WIDTH - LEFT - RIGHT) / max(ratio for _, ratio in bars), TOP + ROW * len(bars)
    size = f'width="{WIDTH}" height="{bottom + 10}"'
    print(f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">')
    print(f'<rect {size} fill="white"/>')
    print('<text x="10" y="20" font-size="14">Speed over DyNet on one core, by model, mode and batch size</text>')
    for row, (case, ratio) in enumerate(bars):
        top, length = TOP + ROW * row, round(ratio * unit)
        print(f'<text x="{LEFT - 8}" y="{top + 12}" text-anchor="end">{escape(case)}</text>')
        print(f'<rect x="{LEFT}" y="{top + 1}" width="{length}" height="{ROW - 4}" fill="#5b9bd5"/>')
        print(f'<text x="{LEFT + length + 6}" y="{top + 12}">{ratio:.1f}x</text>')
    level = LEFT + round(unit)
    print(f'<line x1="{level}" y1="{TOP - 4}" x2="{level}" y2="{bottom}" stroke="black"/>')
    print(f'<text x="{level}" y="{TOP - 8}" text-anchor="middle">DyNet</text>\n</svg>')


if __name__ == "__main__":
    main()
