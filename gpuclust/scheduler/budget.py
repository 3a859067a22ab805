"""Refuses a job that cannot fit, before anything is allocated."""

from gpuclust.backends import Backend

_ALWAYS_FITS = 2**24  # asking the system costs more than a job of this size


def check_memory(backend: Backend, n_bytes: int, what: str, alternative: str) -> None:
    if n_bytes > _ALWAYS_FITS and n_bytes > (free := backend.free_bytes()):
        place = "GPU memory" if backend.name == "cuda" else "memory"
        raise MemoryError(
            f"{what} needs {n_bytes:,} bytes ({n_bytes / 1e9:,.1f} GB), and {free / 1e9:,.1f} GB "
            f"of {place} is free. {alternative}"
        )
