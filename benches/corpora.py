"""Writes random corpora with the layout and rough statistics of the real ones, for when those are not at hand."""

import random
import string
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path

VOCABULARY = 9000
TAGS = 9
SENTIMENTS = 5


def write(folder: Path) -> None:
    generator = random.Random(1)
    words = ["".join(generator.choices(string.ascii_lowercase, k=generator.randint(2, 8))) for _ in range(VOCABULARY)]
    zipf = list(accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))

    def tagged(sentence: list[str]) -> str:
        return " ".join(f"{word}|{len(word) % TAGS}" for word in sentence)

    def tree(sentence: list[str]) -> str:
        label = generator.randrange(SENTIMENTS)
        if len(sentence) == 1:
            return f"({label} {sentence[0]})"
        cut = generator.randrange(1, len(sentence))
        return f"({label} {tree(sentence[:cut])} {tree(sentence[cut:])})"

    files: dict[str, tuple[int, Callable[[list[str]], str]]] = {
        "text/dev.txt": (3400, " ".join),
        "text/test.txt": (3800, " ".join),
        "tags/dev.txt": (1700, tagged),
        "trees/train.txt": (8500, tree),
    }
    for name, (count, line) in files.items():
        sentences = [generator.choices(words, cum_weights=zipf, k=generator.randint(3, 40)) for _ in range(count)]
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("".join(line(sentence) + "\n" for sentence in sentences), encoding="utf-8")
