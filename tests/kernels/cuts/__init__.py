"""What the tests know of each family of kernels, beside its probes in `gpuclust.selfcheck`.

A module here is found by itself, and may define:

CUTS     a list of (kernel, old, new): edits that take out a bounds check. `old` occurs once in
         the kernel with its headers. Every kernel needs one; barriers are found without a list.
SPILLS   {kernel: bytes} that it may spill; the default is none.
INEXACT  the kernels whose float64 code may fuse or flush; those of a probe with `rtol` may.
"""

import importlib
import pkgutil


def _gathered(name):
    modules = [
        importlib.import_module(f".{m.name}", __name__) for m in pkgutil.iter_modules(__path__)
    ]
    return [getattr(module, name) for module in modules if hasattr(module, name)]


CUTS = [cut for cuts in _gathered("CUTS") for cut in cuts]
SPILLS = {kernel: size for spills in _gathered("SPILLS") for kernel, size in spills.items()}
INEXACT = set().union(*_gathered("INEXACT"))
