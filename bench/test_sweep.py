"""Every estimator and function, beside scikit-learn or SciPy where they do the same work."""

import pytest

from bench.races import OURS
from bench.sweep import estimators, functions
from bench.sweep.case import load

_LANES = [
    pytest.param(case, tool, id=f"{tool}-{case.work}".replace(",", "").replace("×", "x"))
    for case in functions.CASES + estimators.CASES
    for tool in [*case.peers, OURS]
]
_standard = {}  # the first peer's result, for the latest case only


@pytest.mark.parametrize(("case", "tool"), _LANES)
def test_case(race, case, tool):
    X, y = load(case.data)
    first = next(iter(case.peers), None)

    def judge(result):
        if tool == first:
            _standard[case.work] = result
        if tool != OURS or first is None:
            return ""
        theirs = _standard.pop(case.work) if case.work in _standard else case.peers[first](X, y)()
        return case.compare(X, result, theirs)

    prepare = case.ours if tool == OURS else case.peers[tool]
    race(case.work, tool, "gpuclust", lambda _: prepare(X, y), judge)
