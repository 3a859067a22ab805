"""A snapshot holds memory only while it is kept."""

import gc
import weakref

import numpy as np

from gpuclust.centres.lloyd import LloydState
from gpuclust.scheduler.snapshots import take_snapshot


def test_a_dropped_snapshot_is_freed_without_the_garbage_collector():
    gc.disable()
    try:
        copy = weakref.ref(take_snapshot((np.ones(9),)).arrays[0])
        assert copy() is None
    finally:
        gc.enable()


def test_only_an_immutable_state_is_not_copied():
    state = LloydState(np.ones((2, 2)), np.ones((2, 2, 3), np.int64), [])
    assert take_snapshot(state).arrays[0] is state.centres
    assert not np.shares_memory(take_snapshot(tuple(state)).arrays[0], state.centres)
