"""Images as arrays of uint8 or uint16, read and written without loss."""

import warnings
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps

_READABLE = ("PNG", "TIFF", "BMP", "PPM", "GIF", "JPEG", "WEBP")
_ANY_IMAGE = {".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF", ".npy": "NPY"}
_LOSSLESS = _ANY_IMAGE | {".bmp": "BMP", ".pgm": "PPM", ".ppm": "PPM"}
_BITS_PER_SAMPLE = 258  # the TIFF tag


class Picture(NamedTuple):
    pixels: np.ndarray  # (height, width) or (height, width, channels)
    metadata: dict[str, Any]  # the colour profile and the resolution, where there are any


def _deep_codecs(path: Path) -> ModuleType:
    """Pillow would silently drop the low byte of 16-bit colour."""
    try:
        import imagecodecs
    except ImportError:
        raise ValueError(
            f"{path}: 16-bit colour needs the imagecodecs package (the images extra), "
            "or a .npy file."
        ) from None
    return imagecodecs


def _is_deep_colour(image: Any) -> bool:
    if image.mode not in ("RGB", "RGBA"):
        return False
    if image.format == "TIFF":
        return max(image.tag_v2.get(_BITS_PER_SAMPLE, (8,))) > 8
    arguments = image.tile[0][3] if image.tile else None
    if image.format == "PPM":
        return isinstance(arguments, tuple) and arguments[-1] > 255
    return image.format == "PNG" and ";16" in str(arguments)


def _deep_pixels(path: Path, image: Image.Image) -> np.ndarray:
    if image.format == "PPM":
        raise ValueError(f"{path}: save 16-bit colour as PNG or TIFF.")
    pixels = getattr(_deep_codecs(path), f"{image.format}_decode".lower())(path.read_bytes())
    is_planar = pixels.shape[:2] != (image.height, image.width)
    return np.moveaxis(pixels, 0, 2) if is_planar else pixels


def _pixels(path: Path, image: Image.Image) -> np.ndarray:
    if getattr(image, "n_frames", 1) > 1 and image.format != "MPO":  # a camera's preview
        raise ValueError(f"{path} holds several images; save each in a file of its own.")
    if _is_deep_colour(image):
        return _deep_pixels(path, image)
    is_grey = image.mode in ("1", "L", "LA")
    if is_grey or image.mode in ("P", "PA", "RGB", "RGBA"):
        mode = ("L" if is_grey else "RGB") + "A" * image.has_transparency_data
        return np.asarray(ImageOps.exif_transpose(image).convert(mode))
    if image.mode.startswith("I;16") or (image.mode, image.format) == ("I", "PPM"):
        return np.asarray(ImageOps.exif_transpose(image)).astype(np.uint16)
    raise ValueError(f"{path} has the mode {image.mode}; save it as grey or RGB, of 8 or 16 bits.")


def read_image(path: Path) -> Picture:
    """Read an image upright, with a palette resolved."""
    if not path.is_file():
        raise ValueError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    if path.suffix.lower() == ".npy":
        try:
            return Picture(np.lib.format.open_memmap(path, mode="r"), {})
        except ValueError as error:
            raise ValueError(f"{path} is not a whole NPY file of numbers ({error}).") from error
    try:
        with Image.open(path, formats=_READABLE) as image:
            if image.format in ("JPEG", "MPO"):
                message = f"{path} is a JPEG, which blurs noise: few specks stay black or white."
                warnings.warn(message, stacklevel=2)
            kept = {key: image.info[key] for key in ("icc_profile", "dpi") if image.info.get(key)}
            return Picture(_pixels(path, image), kept)
    except Image.UnidentifiedImageError:
        raise ValueError(f"{path} is not an image in {', '.join(_READABLE)} or NPY.") from None
    except (OSError, SyntaxError, RuntimeError, Image.DecompressionBombError) as error:
        raise ValueError(f"{path} cannot be read as an image: {error}") from error


def image_format(path: Path, pixels: np.ndarray) -> str:
    """Return the format that a file's extension names, if it can hold these pixels exactly."""
    is_plain = pixels.itemsize == 1 and pixels.shape[2:] in ((), (1,), (3,))
    formats = _LOSSLESS if is_plain else _ANY_IMAGE
    if path.suffix.lower() not in formats:
        raise ValueError(f"{path} must end in {', '.join(formats)}, which keep every pixel exact.")
    return formats[path.suffix.lower()]


def write_image(path: Path, picture: Picture, file_format: str) -> None:
    pixels = picture.pixels
    if file_format == "NPY":
        with path.open("wb") as file:
            np.save(file, pixels)
    elif pixels.itemsize == 2 and pixels.shape[2:] > (1,):
        path.write_bytes(getattr(_deep_codecs(path), f"{file_format}_encode".lower())(pixels))
    else:
        pixels = pixels[..., 0] if pixels.shape[2:] == (1,) else pixels
        Image.fromarray(pixels).save(path, file_format, **picture.metadata)
