"""Cuts rows into blocks, runs passes over them, and steps a driver."""

from gpuclust.scheduler.blocks import Block, Blocks
from gpuclust.scheduler.budget import check_memory
from gpuclust.scheduler.remote import cut
from gpuclust.scheduler.steps import drive, progress

__all__ = ["Block", "Blocks", "check_memory", "cut", "drive", "progress"]
