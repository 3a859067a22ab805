"""On a machine with a GPU: test the kernels, time the GPU targets, and write docs/benchmarks.md.

Each stage is a process with a share of the time, so a fault or a hang in one spares the rest.
"""

import argparse
import contextlib
import importlib.util
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
_PYTEST = (sys.executable, "-m", "pytest", "-q")
_HAS_CARD = "import gpuclust.backends as b; b.select('cuda')"
# Without CuPy's pool, each array is an allocation whose ends the sanitizer knows.
_PROBES = """import cupy, gpuclust.selfcheck as s
cupy.cuda.set_allocator(None)
for probe in s.all_probes(): list(probe.run("cuda"))"""
_BENCHMARKS = {
    "card or assignment or nearest": 5,
    "kmeans": 8,
    "cobweb": 2,
    "clever": 3,
    "staxac": 4,
}


class Stage(NamedTuple):
    name: str
    command: tuple
    weight: int  # its share of the time that is left when it starts


def stages():
    workers = ("-n", str(min(os.cpu_count(), 8))) if importlib.util.find_spec("xdist") else ()
    found = [Stage("GPU tests", (*_PYTEST, "-m", "gpu", *workers, "tests"), 12)]
    if sanitizer := shutil.which("compute-sanitizer"):
        for tool in ("memcheck", "racecheck"):
            command = sanitizer, "--tool", tool, "--error-exitcode", "1", sys.executable
            found.append(Stage(tool, (*command, "-c", _PROBES), 2))
    else:
        print("compute-sanitizer is not on the PATH, and is left out.")
    for chosen, weight in _BENCHMARKS.items():
        command = (*_PYTEST, "bench/test_gpu.py", "--record", "-k", chosen)
        found.append(Stage(f"timing {chosen}", command, weight))
    return found


def run(command, seconds):
    """Return "passed", "FAILED" or "CUT SHORT". The checkout is imported, installed or not."""
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path}
    with subprocess.Popen(command, cwd=ROOT, env=environment, start_new_session=True) as process:
        try:
            return "FAILED" if process.wait(seconds) else "passed"
        except subprocess.TimeoutExpired:
            return "CUT SHORT"
        finally:
            if process.poll() is None:  # its workers would go on using the card
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def run_all(todo, deadline):
    outcomes = {}
    for i, stage in enumerate(todo):
        seconds = (deadline - time.monotonic()) * stage.weight / sum(s.weight for s in todo[i:])
        print(f"\n{stage.name}, for at most {seconds:.0f} s", flush=True)
        outcomes[stage.name] = run(stage.command, seconds)
    return outcomes


def main(arguments=None):
    parser = argparse.ArgumentParser("python -m bench.gpu", description=__doc__)
    parser.add_argument("--minutes", type=float, default=9.5, help="the limit for all stages")
    parser.add_argument("--only", default="", help="run the stages whose name has this word")
    options = parser.parse_args(arguments)
    deadline = time.monotonic() + 60 * options.minutes
    todo = [stage for stage in stages() if options.only in stage.name]
    if not todo:
        parser.error(f"no stage has {options.only!r} in its name")
    trial = subprocess.run(
        [sys.executable, "-c", _HAS_CARD], cwd=ROOT, capture_output=True, text=True
    )
    if trial.returncode:
        sys.exit(f"Nothing was run. {trial.stderr.splitlines()[-1].partition(': ')[2]}")
    outcomes = run_all(todo, deadline)
    outcomes["writing the page"] = run((sys.executable, "-m", "bench", "--page"), 20)
    print("", *(f"{outcome:10} {name}" for name, outcome in outcomes.items()), sep="\n")
    if "CUT SHORT" in outcomes.values():
        print("What was measured is kept. For the rest, use --only or more --minutes.")
    return int(set(outcomes.values()) != {"passed"})


if __name__ == "__main__":
    sys.exit(main())
