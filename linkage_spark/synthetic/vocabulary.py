"""Invented words, drawn with the long-tailed frequencies of real names."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from linkage_spark.synthetic.text import Texts, as_texts

_ONSETS = (*"bcdfghjklmnprstvwz", "br", "ch", "dr", "gr", "sh", "st", "th", "tr")
_VOWELS = (*"aaeeiioou", "ai", "ea", "ou")
_CODAS = ("", "", "", "", *"lnrs")


@dataclass(frozen=True)
class Vocabulary:
    """Words, commonest first, and the share of draws that each takes."""

    words: Texts
    shares: NDArray[np.float64]

    def draw(self, rng: np.random.Generator, count: int) -> NDArray[np.intp]:
        """Positions of `count` words."""
        return rng.permutation(
            np.repeat(np.arange(len(self.shares)), rng.multinomial(count, self.shares))
        )


def invent(
    rng: np.random.Generator, size: int, endings: tuple[str, ...], *, head: float, decay: float
) -> Vocabulary:
    """Up to `size` distinct words, the one of rank r with a share of 1 / (r + head) ** decay."""
    words = np.full(2 * size, "")
    for parts in (_ONSETS, _VOWELS, _CODAS, _ONSETS):
        words = np.char.add(words, rng.choice(parts, len(words)))
    syllable = np.char.add(rng.choice(_VOWELS, len(words)), rng.choice(_ONSETS, len(words)))
    words = np.char.add(words, np.where(rng.random(len(words)) < 0.3, syllable, ""))
    words = np.char.add(words, rng.choice(endings, len(words)))
    texts = as_texts(rng.permutation(np.unique(words))[:size])
    texts[:, 0] -= ord("a") - ord("A")
    shares = (np.arange(len(texts), dtype=np.float64) + head) ** -decay
    return Vocabulary(texts, shares / shares.sum())
