"""Train the classifier on the model-labelled sentences, and write its weights into the calendar plugin."""

import argparse
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from nervous.plugins.calendar.brief.classifier import WEIGHT_STEP, WEIGHTS_FILE
from nervous.plugins.calendar.brief.features import BUCKETS, buckets
from nervous.plugins.calendar.brief.sentences import RUNNING_TEXT

SENTENCES = Path(__file__).with_name("sentences")
_PENALTY = 0.02
_STEPS = 600
_MOMENTUM = 0.97
_FOLDS = 5

Vector = NDArray[np.float64]


class Example(NamedTuple):
    language: str
    is_request: bool
    text: str


class Matrix:
    """A sparse matrix with a row of unit length for each example, and a column for each bucket in use."""

    def __init__(self, examples: list[Example]) -> None:
        found = [sorted(buckets(example.text)) for example in examples]
        lengths = np.array([len(each) for each in found])
        self.rows = np.repeat(np.arange(len(found)), lengths)
        self.buckets, self.columns = np.unique(np.concatenate(found), return_inverse=True)
        self.values = 1 / np.sqrt(lengths)[self.rows]

    def times(self, weights: Vector) -> Vector:
        return np.bincount(self.rows, weights[self.columns] * self.values).astype(np.float64)

    def transposed_times(self, errors: Vector) -> Vector:
        return np.bincount(self.columns, errors[self.rows] * self.values).astype(np.float64)


def read_examples() -> list[Example]:
    """Files are named LANGUAGE-request.txt and LANGUAGE-other.txt, with a sentence on each line."""
    examples = []
    for path in sorted(SENTENCES.glob("*.txt")):
        language, label = path.stem.split("-")
        lines = path.read_text(encoding="utf-8").splitlines()
        examples += [Example(language, label == "request", line) for line in lines if line and line[0] != "#"]
    return examples


def train(examples: list[Example]) -> NDArray[np.int8]:
    """Fits a logistic regression with an L2 penalty, by Nesterov's gradient descent from zero. Nothing is random."""
    matrix = Matrix(examples)
    labels = np.array([example.is_request for example in examples], dtype=np.float64)
    step_size = 30 / len(examples)
    weights = velocity = np.zeros(len(matrix.buckets))
    for _ in range(_STEPS):
        ahead = weights + _MOMENTUM * velocity
        errors = 1 / (1 + np.exp(-matrix.times(ahead))) - labels
        velocity = _MOMENTUM * velocity - step_size * (matrix.transposed_times(errors) + _PENALTY * ahead)
        weights = weights + velocity
    steps = np.rint(weights / WEIGHT_STEP)
    if np.abs(steps).max() > np.iinfo(np.int8).max:
        raise OverflowError("A weight doesn't fit in a byte. Raise WEIGHT_STEP or the penalty.")
    table = np.zeros(BUCKETS, dtype=np.int8)
    table[matrix.buckets] = steps
    return table


def cross_validate(examples: list[Example]) -> dict[Example, float]:
    """Each example's score from weights that were trained without it."""
    scores: dict[Example, float] = {}
    for fold in range(_FOLDS):
        held_out = [example for example in examples if crc32(example.text.encode()) % _FOLDS == fold]
        table = train(sorted(set(examples) - set(held_out)))
        matrix = Matrix(held_out)
        scores.update(zip(held_out, matrix.times(table[matrix.buckets] * WEIGHT_STEP), strict=True))
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cross-validate", action="store_true", help="print held-out rates, and write nothing")
    examples = read_examples()
    if not parser.parse_args().cross_validate:
        WEIGHTS_FILE.write_bytes(train(examples).tobytes())
        print(f"Trained on {len(examples):,} sentences.")
        return
    totals = Counter((example.language, example.is_request) for example in examples)
    right = Counter(
        (example.language, example.is_request)
        for example, score in cross_validate(examples).items()
        if (score >= RUNNING_TEXT.score) == example.is_request
    )
    for language in sorted({example.language for example in examples}):
        found, kept_out = (right[language, label] / totals[language, label] for label in (True, False))
        print(f"{language}: found {found:.1%}, kept out {kept_out:.1%}")


if __name__ == "__main__":
    main()
