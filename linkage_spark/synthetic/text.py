"""Short ASCII texts as rows of a zero-padded byte matrix, so that NumPy can edit them in bulk."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Texts = NDArray[np.uint8]

LETTERS = "abcdefghijklmnopqrstuvwxyz"
DIGITS = "0123456789"


def as_texts(values: Sequence[str] | NDArray[np.str_]) -> Texts:
    """One row for each value, with room to insert a character."""
    encoded = np.asarray(values, dtype="S")
    width = int(np.char.str_len(encoded).max()) + 1
    return encoded.astype(f"S{width}").view(np.uint8).reshape(-1, width)


def as_arrow(texts: Texts, missing: NDArray[np.bool_]) -> pa.Array:
    """The rows as strings, null where `missing`."""
    used = texts != 0
    offsets = np.concatenate([[0], np.cumsum(used.sum(axis=1))]).astype(np.int32)
    valid = np.packbits(~missing, bitorder="little")
    buffers = [pa.py_buffer(part) for part in (valid, offsets, texts[used])]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def characters(rng: np.random.Generator, alphabet: str, shape: int | tuple[int, int]) -> Texts:
    """Characters drawn evenly from an alphabet."""
    return rng.choice(np.frombuffer(alphabet.encode(), np.uint8), shape)


def mistype(rng: np.random.Generator, texts: Texts, alphabet: str) -> Texts:
    """One slip in each row, after its first character: replace, drop, insert or transpose."""
    count, width = texts.shape
    lengths = (texts != 0).sum(axis=1)
    place = rng.integers(1, lengths)[:, None]
    replace, drop, insert, transpose = (
        rng.integers(4, size=(count, 1)) == np.arange(4)[:, None, None]
    )
    transpose &= place + 1 < lengths[:, None]
    column = np.arange(width)
    source = column + (drop & (column >= place)) - (insert & (column > place))
    source = source + (transpose & (column == place)) - (transpose & (column == place + 1))
    edited = np.take_along_axis(texts, np.minimum(source, width - 1), axis=1)
    typed = (replace | insert) & (column == place)
    return np.where(typed, characters(rng, alphabet, (count, 1)), edited)
