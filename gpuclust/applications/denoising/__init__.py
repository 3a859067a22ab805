"""Salt-and-pepper removal: small pure clusters of black or white pixels are noise."""

from gpuclust.applications.denoising.removal import Repair, remove_salt_and_pepper, repair

__all__ = ["Repair", "remove_salt_and_pepper", "repair"]
