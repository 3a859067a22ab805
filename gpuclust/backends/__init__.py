"""One protocol of primitives, its two implementations, and the choice between them."""

from gpuclust.backends.choice import select, using
from gpuclust.backends.metric import Array, Metric
from gpuclust.backends.protocol import Backend, BackendError

__all__ = ["Array", "Backend", "BackendError", "Metric", "select", "using"]
