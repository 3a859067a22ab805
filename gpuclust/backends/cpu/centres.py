"""The primitives of `families.centres` on the CPU."""


class CpuCentres:
    pass
