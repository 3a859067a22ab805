"""The kernels that ship, and the probes that launch them."""

from importlib import resources

from gpuclust.selfcheck import all_probes

FILES = sorted(resources.files("gpuclust.kernels").iterdir(), key=str)
KERNELS = [file.name.removesuffix(".cu") for file in FILES if file.name.endswith(".cu")]
PROBES = all_probes()


def probes_of(kernel):
    return [probe for probe in PROBES if kernel in probe.kernels]


def probe_id(probe):
    return "+".join(probe.kernels)
