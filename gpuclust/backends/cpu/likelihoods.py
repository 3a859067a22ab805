"""The primitives of `families.likelihoods` on the CPU."""


class CpuLikelihoods:
    pass
