"""The kernels that ship, and the probes that launch them."""

from pathlib import Path
from unittest.mock import Mock

from gpuclust import kernels
from gpuclust.kernels.loader import OPTIONS
from gpuclust.selfcheck import all_probes
from tests import emulator

FILES = sorted(Path(kernels.__file__).parent.rglob("*.cu*"))
KERNELS = [file.name.removesuffix(".cu") for file in FILES if file.name.endswith(".cu")]
PROBES = all_probes()


def probes_of(kernel):
    return [probe for probe in PROBES if kernel in probe.kernels]


def probe_id(probe):
    return "+".join(probe.kernels)


def sources_launched(run, execute, **settings):
    """Return {source: name} of the kernels that `run` launches, with or without running them."""
    sources = {}
    with emulator.installed(**settings) as machine:
        emulated = machine.cupy.RawKernel

        def note(code, name, options):
            assert options == OPTIONS
            if name not in KERNELS:  # the trial of NVRTC
                return emulated(code, name)
            assert code.isascii()  # CuPy writes it to a file in the locale's encoding
            sources[code] = name
            return emulated(code, name) if execute else Mock()

        machine.cupy.RawKernel = note
        run()
    return sources
