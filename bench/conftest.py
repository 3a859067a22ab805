"""Times us beside each installed peer, after a check of quality, and prints the ratios."""

import importlib
import time
from collections import defaultdict

import pytest

OURS = "gpuclust"
_SECONDS_PER_CASE = 5
_times = defaultdict(dict)  # work -> tool -> (seconds or None, quality)
_figures = []


@pytest.fixture
def race(benchmark):
    """Return `enter(work, tool, module, prepare, judge)`.

    `prepare(module)` returns the call to time. `judge(result)` describes the warm-up call's
    quality; it fails the benchmark if we are not good enough.
    """

    def enter(work, tool, module, prepare, judge, calls=1):
        try:
            imported = importlib.import_module(module)
        except ImportError:
            _times[work][tool] = None, "absent"
            pytest.skip(f"{tool} is absent")
        call = prepare(imported)
        start = time.perf_counter()
        result = call()
        rounds = min(max(int(_SECONDS_PER_CASE / (time.perf_counter() - start)), 2), 5)
        quality = judge(result)
        benchmark.group, benchmark.extra_info["quality"] = work, quality
        benchmark.pedantic(call, rounds=rounds)
        _times[work][tool] = benchmark.stats.stats.min / calls, quality

    return enter


@pytest.fixture
def report():
    """Return a function that adds a line to the closing summary."""
    return _figures.append


def pytest_terminal_summary(terminalreporter):
    write = terminalreporter.write_line
    terminalreporter.section("each tool's best time ÷ ours")
    for work, tools in _times.items():
        write(work)
        ours = tools.get(OURS, (None,))[0]
        for tool, (seconds, quality) in tools.items():
            shown = f"{seconds:.3g} s" if seconds else ""
            ratio = f"{seconds / ours:,.1f}×" if seconds and ours else ""
            write(f"    {tool:24}{shown:>12}{ratio:>10}   {quality}")
    for line in _figures:
        write(line)
