"""A logistic regression that says whether a sentence asks its reader to bring or do something beforehand.

docs/preparation.md describes it, and how to train it again.
"""

import math
from functools import cache, lru_cache
from pathlib import Path

from nervous.plugins.calendar.brief.features import buckets

# One signed byte for each bucket, in steps of WEIGHT_STEP.
WEIGHTS_FILE = Path(__file__).with_name("weights.bin")
WEIGHT_STEP = 1 / 5


# Invitations repeat one another's sentences.
@lru_cache(maxsize=512)
def score(sentence: str) -> float:
    """The log-odds that the sentence is a request."""
    found = buckets(sentence)
    return sum(map(_weights().__getitem__, found)) * WEIGHT_STEP / math.sqrt(len(found))


@cache
def _weights() -> memoryview:
    return memoryview(WEIGHTS_FILE.read_bytes()).cast("b")
