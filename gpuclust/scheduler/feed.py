"""Brings blocks of rows to a backend, one block ahead of the work on them."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from gpuclust.backends import Array, Backend
from gpuclust.backends.arrays import on_device, take
from gpuclust.backends.proxy import computes_on_host


class Feed:
    """Loads blocks of a source, whose first row is row `first_row` of the table."""

    def __init__(
        self,
        backend: Backend,
        source: Array,
        embed: Callable[[Array], Array],
        beside: dict[str, Array],
        first_row: int,
    ) -> None:
        self._backend = backend
        self._source = source
        self.n_rows = source.shape[0]
        self._embed = embed
        self._beside = beside
        self._first_row = first_row
        self._ahead: tuple[slice, Future] | None = None
        self.next_span: slice | None = None

    def rows(self, span: slice) -> Array:
        """Return embedded rows, and start to read and copy those of `next_span`."""
        ahead = self._ahead
        self._ahead = None
        if ahead and ahead[0] == span:
            rows = ahead[1].result()
        else:
            rows = self._backend.put(self._source[self._local(span)])
        if self.next_span not in (None, span) and not self._needs_no_prefetch:
            self._ahead = self.next_span, self._fetch(self._local(self.next_span))
        return self._embed(rows)

    def beside(self, span: slice) -> dict[str, Array]:
        own = self._local(span)
        return {name: self._backend.put(values[own]) for name, values in self._beside.items()}

    def take(self, indices: np.ndarray) -> Array:
        return self._embed(take(self._source, indices))

    def cancel(self) -> None:
        if self._ahead:
            self._ahead[1].exception()  # waits, so that its memory is free afterwards
        self._ahead = None

    @property
    def _needs_no_prefetch(self) -> bool:
        """Whether the rows are in place, or on a card, which a second thread would not have set."""
        on_host = isinstance(self._source, np.ndarray)
        return computes_on_host(self._backend) if on_host else on_device(self._source)

    def _local(self, span: slice) -> slice:
        return slice(span.start - self._first_row, span.stop - self._first_row)

    def _fetch(self, own: slice) -> Future:
        source = self._source
        receive = self._backend.receiver((own.stop - own.start, source.shape[1]), source.dtype)
        reader = ThreadPoolExecutor(1, thread_name_prefix="gpuclust-feed")
        future = reader.submit(lambda: receive(source[own]))
        reader.shutdown(wait=False)
        return future
