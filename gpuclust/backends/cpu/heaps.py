"""A row's best (key, index) pairs so far, as a heap with the worst on top."""

import numpy as np

from gpuclust.backends.jit import inlined, subroutine


@inlined
def behind(key: float, index: int, other_key: float, other_index: int) -> bool:
    return (key > other_key) | ((key == other_key) & (index > other_index))


@inlined
def replace_top(keys: np.ndarray, indices: np.ndarray, size: int, key: float, index: int) -> None:
    hole, child = 0, 1
    while child < size:
        if child + 1 < size:
            child += behind(keys[child + 1], indices[child + 1], keys[child], indices[child])
        if not behind(keys[child], indices[child], key, index):
            break
        keys[hole], indices[hole] = keys[child], indices[child]
        hole, child = child, 2 * child + 1
    keys[hole], indices[hole] = key, index


@subroutine
def sort_heap(keys: np.ndarray, indices: np.ndarray) -> None:
    for size in range(len(keys) - 1, 0, -1):
        key, index = keys[size], indices[size]
        keys[size], indices[size] = keys[0], indices[0]
        replace_top(keys, indices, size, key, index)
