import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gpuclust.files.images import Picture, image_format, read_image, write_image


def speckled(value, dtype=np.uint8):
    clean = np.full((20, 30, *np.shape(value)), value, dtype)
    image = clean.copy()
    image[3, 4], image[15, 20] = 0, np.iinfo(dtype).max
    return image, clean


@pytest.mark.parametrize(
    ("value", "dtype", "suffix"),
    [
        (77, np.uint8, "bmp"),
        ((1, 2, 3), np.uint8, "ppm"),
        *((1001, np.uint16, suffix) for suffix in ("png", "tif", "npy")),
        *(((1001, 2002, 3003), np.uint16, suffix) for suffix in ("png", "tif")),
    ],
)
def test_each_format_keeps_every_bit(run, value, dtype, suffix):
    (image, clean), path = speckled(value, dtype), Path(f"in.{suffix}")
    write_image(path, Picture(image, {}), image_format(path, image))
    assert "Mended 2 of 30 × 20" in run(f"denoise {path} --out out.{suffix} --mask mask.png").out
    np.testing.assert_array_equal(read_image(Path(f"out.{suffix}")).pixels, clean, strict=True)
    assert np.argwhere(Image.open("mask.png")).tolist() == [[3, 4], [15, 20]]


def test_a_palette_is_resolved_and_the_picture_stays_upright(run):
    image, clean = speckled((10, 20, 30))
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned a quarter clockwise
    Image.fromarray(image).quantize().save("in.png", exif=exif, dpi=(254, 254))
    run("denoise in.png --out out.png")
    with Image.open("out.png") as found:
        np.testing.assert_array_equal(found, np.rot90(clean, -1))
        assert found.info["dpi"] == (254, 254)


def test_deep_colour_is_refused_without_its_codec(run, monkeypatch):
    write_image(Path("in.png"), Picture(speckled((1, 2, 3), np.uint16)[0], {}), "PNG")
    monkeypatch.setitem(sys.modules, "imagecodecs", None)
    assert "needs the imagecodecs package" in run("denoise in.png --out out.png", 1).err[0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("in.png --out out.jpg", "must end in .png"),
        ("in.png --out in.png --force", "also an input"),
        ("in.png --out out.png --mask out.png", "different files"),
        ("in.png --out out.png --density 20", "--density must be a number from 0 to 1"),
        ("trees.csv --out out.png", "is not an image"),
        ("cut.png --out out.png", "cannot be read as an image"),
        ("pages.tif --out out.png", "several images"),
        ("absent.png --out out.png", "does not exist"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(run, line, message):
    image = Image.fromarray(np.random.default_rng(0).integers(255, size=(20, 20), dtype=np.uint8))
    image.save("in.png")
    image.save("pages.tif", save_all=True, append_images=[image])
    Path("cut.png").write_bytes(Path("in.png").read_bytes()[:200])
    (error,) = run(f"denoise {line}", status=1).err
    assert message in error
    assert not list(Path().glob("out*"))
