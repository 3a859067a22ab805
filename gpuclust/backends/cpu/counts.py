"""The primitives of `families.counts` on the CPU."""


class CpuCounts:
    pass
