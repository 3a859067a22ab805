"""STAXAC: a taxonomy that grows by always merging the neighbours whose union is purest."""

from gpuclust.supervised.staxac.estimator import STAXAC

__all__ = ["STAXAC"]
