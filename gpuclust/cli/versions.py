"""The versions that a run depends on."""

import platform
import sys

from gpuclust._version import __version__

_LIBRARIES = ("numpy", "numba", "scipy", "sklearn", "pyarrow", "cupy")


def versions() -> dict[str, str]:
    """Ours, Python's, and those of the libraries that this process has loaded."""
    loaded = {name: sys.modules[name].__version__ for name in _LIBRARIES if sys.modules.get(name)}
    return {"gpuclust": __version__, "python": platform.python_version()} | loaded
