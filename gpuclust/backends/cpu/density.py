"""The primitives of `families.density` on the CPU."""


class CpuDensity:
    pass
