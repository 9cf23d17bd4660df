"""Gives each bucket a task of its own. Left to Spark's hash, some get several and others none."""

import numpy as np
from numpy.typing import NDArray

_SEED = 42


def partition_labels(partitions: int) -> list[int]:
    """For each partition, a number that Spark's `repartition` sends there."""
    hashes = _murmur3(np.arange(40 * partitions, dtype=np.uint32))
    labels = np.zeros(partitions, np.intp)
    labels[hashes.astype(np.intp) % partitions] = np.arange(len(hashes))
    return labels.tolist()


def _murmur3(numbers: NDArray[np.uint32]) -> NDArray[np.int32]:
    """Spark's `hash` of an integer. Were it to change, tasks would be uneven but still right."""

    def rotate(bits: NDArray, by: int) -> NDArray:
        return bits << np.uint32(by) | bits >> np.uint32(32 - by)

    block = rotate(numbers * np.uint32(0xCC9E2D51), 15) * np.uint32(0x1B873593)
    state = rotate(block ^ np.uint32(_SEED), 13) * np.uint32(5) + np.uint32(0xE6546B64)
    state ^= np.uint32(numbers.itemsize)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        state = (state ^ state >> np.uint32(shift)) * np.uint32(factor)
    return state.view(np.int32)
