"""Checks that one model gives the same losses in every language, and that each loads what the others save.

Each argument is a command that takes `STEM FILE...`. For each file it loads the weights, takes three steps with a new
Adam trainer, and prints the three losses on a line. It then saves to STEM.txt and STEM.safetensors.
The model is a language model for SENTENCE: an embedding, one vanilla LSTM layer, and an affine output.
"""

import math
import random
import shlex
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

SENTENCE = [0, 3, 1, 4, 1, 2]
WORDS, INPUT, HIDDEN = 5, 3, 4
SHAPES = {
    "/vanilla-lstm-builder/_0": [4 * HIDDEN, INPUT],
    "/vanilla-lstm-builder/_1": [4 * HIDDEN, HIDDEN],
    "/vanilla-lstm-builder/_2": [4 * HIDDEN],
    "/output": [WORDS, HIDDEN],
    "/bias": [WORDS],
    "/words": [INPUT, WORDS],
}


def write_random_weights(path: Path) -> None:
    generator, entries = random.Random(1), []
    for name, shape in SHAPES.items():
        values = "".join(f"{generator.uniform(-1, 1):+.8e} " for _ in range(math.prod(shape))) + "\n"
        kind = "LookupParameter" if name == "/words" else "Parameter"
        entries.append(f"#{kind}# {name} {{{','.join(map(str, shape))}}} {len(values)} ZERO_GRAD\n{values}")
    path.write_text("".join(entries), "utf-8")


def affine(bias: list[float], matrix: list[float], x: list[float]) -> list[float]:
    return [
        b + sum(w * value for w, value in zip(matrix[row :: len(bias)], x, strict=True)) for row, b in enumerate(bias)
    ]


def logistic(x: float) -> float:
    return 1 / (1 + math.exp(-x))


def reference_loss(path: Path) -> float:
    """The loss for the weights in a text file, in float64."""
    lines = path.read_text("utf-8").splitlines()
    weights = {
        head.split()[1]: list(map(float, row.split())) for head, row in zip(lines[::2], lines[1::2], strict=True)
    }
    wx, wh, b, output, bias, words = (weights[name] for name in SHAPES)
    h, c, loss = [0.0] * HIDDEN, [0.0] * HIDDEN, 0.0
    for word, following in pairwise(SENTENCE):
        gates = affine(affine(b, wx, words[word * INPUT : (word + 1) * INPUT]), wh, h)
        for unit in range(HIDDEN):
            i, f, o, g = gates[unit::HIDDEN]
            c[unit] = logistic(i) * math.tanh(g) + logistic(f + 1) * c[unit]
            h[unit] = logistic(o) * math.tanh(c[unit])
        scores = affine(bias, output, h)
        loss += math.log(sum(map(math.exp, scores))) - scores[following]
    return loss


def check(command: str, stem: Path, files: list[Path], seen: dict[Path, list[float]]) -> None:
    printed = subprocess.check_output([*shlex.split(command), stem, *files], text=True)
    for file, line in zip(files, printed.splitlines(), strict=True):
        losses, reference = list(map(float, line.split())), reference_loss(file.with_suffix(".txt"))
        others = seen.setdefault(file, losses)
        is_same = all(math.isclose(a, b, rel_tol=1e-7) for a, b in zip(losses, others, strict=True))
        if not (is_same and math.isclose(losses[0], reference, rel_tol=1e-6) and losses[0] > losses[1] > losses[2]):
            sys.exit(f"{command} on {file.name} gave {losses}; others gave {others}, and float64 {reference}")


def main(commands: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, seen = Path(scratch), dict[Path, list[float]]()
        files = [folder / "start.txt"]
        write_random_weights(files[0])
        # Each trains on from the one before, so that no two save the same weights. The last then has loaded all the
        # others' files, and need not run again.
        for number, command in enumerate(commands):
            check(command, folder / str(number), files, seen)
            files += [folder / f"{number}.txt", folder / f"{number}.safetensors"]
        for command in commands[:-1]:
            check(command, folder / "unused", files, seen)
    print(f"{len(commands)} languages give the same losses, and load each other's files")


if __name__ == "__main__":
    main(sys.argv[1:])
