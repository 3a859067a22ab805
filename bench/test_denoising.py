"""Salt-and-pepper removal on scikit-image's sample images, by the share of pixels struck.

A cell has the PSNR in dB, and its lead over an adaptive median filter with windows up to 15.
"""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageDraw, ImageFont

import gpuclust as gc
from bench.conftest import OURS
from bench.folds import table

data = pytest.importorskip("skimage.data")
DENSITIES = (0.2, 0.5, 0.7)
PHOTOGRAPHS = ("camera", "astronaut", "coffee", "chelsea", "rocket", "coins", "moon", "brick")
TOOLS = {
    OURS: ("gpuclust", lambda gc, image: gc.remove_salt_and_pepper(image)),
    "SciPy 5 × 5 median": ("scipy.ndimage", lambda ndimage, image: ndimage.median_filter(image, 5)),
}


def _grey(name):
    return np.asarray(Image.fromarray(getattr(data, name)()).convert("L"))


def _text(smooth):
    page, font = Image.new("L", (512, 384), 255), ImageFont.load_default(15)
    pen = ImageDraw.Draw(page)
    pen.fontmode = "L" if smooth else "1"
    for line in range(20):
        words = "Sphinx of black quartz, judge my vow: 0123456789. Then judge it again."
        pen.text((5, 19 * line), words[line % 7 :], 0, font)
    return np.asarray(page)


def _black_and_white():
    boxed = _grey("camera").copy()
    boxed[40:200, 40:200], boxed[300:480, 250:480] = 0, 255
    return {
        "camera with boxes": boxed,
        "camera, overexposed": np.clip(1.5 * _grey("camera") - 45, 0, 255).astype(np.uint8),
        "horse silhouette": 255 * data.horse().astype(np.uint8),
        "phantom": np.rint(255 * data.shepp_logan_phantom()).astype(np.uint8),
        "chessboard": data.checkerboard(),
    }


# Each kind's images, and the lead that they must exceed.
KINDS = {
    "Photographs": (lambda: {name: _grey(name) for name in PHOTOGRAPHS}, 2),
    "Large black and white areas": (_black_and_white, 0),
    "Thin text": (lambda: {"black on white": _text(False), "anti-aliased": _text(True)}, None),
}


def noisy(image, density):
    draws = np.random.default_rng(7).random(image.shape)
    return np.where(draws < density / 2, 0, np.where(draws < density, 255, image))


def psnr(image, truth):
    return 10 * np.log10(255**2 / np.mean((image.astype(float) - truth) ** 2))


def adaptive_median(image):
    """Grow each window until its median is no extreme; keep the pixel unless it is one."""
    result, pending = image.copy(), np.ones(image.shape, bool)
    for side in range(3, 16, 2):
        windows = sliding_window_view(np.pad(image, side // 2, "symmetric"), (side, side))
        ranked, own = np.sort(windows[pending].reshape(-1, side**2)), image[pending]
        least, median, most = ranked[:, [0, side**2 // 2, -1]].T
        settled = (least < median) & (median < most)
        result[pending] = np.where(settled & (least < own) & (own < most), own, median)
        pending[pending] = ~settled
    return result


@pytest.mark.parametrize("kind", KINDS)
def test_quality(report, kind):
    (images, target), lines, leads = KINDS[kind], [], []
    for name, truth in images().items():
        lines.append([name])
        for image in (noisy(truth, density) for density in DENSITIES):
            found = gc.remove_salt_and_pepper(image)
            assert (found == image)[(image > 0) & (image < 255)].all()
            leads.append(psnr(found, truth) - psnr(adaptive_median(image), truth))
            lines[-1].append(f"{psnr(found, truth):.1f}, {leads[-1]:+.1f}")
    title = kind if target is None else f"{kind} (target: over +{target})"
    report(table([title, *(f"{density:.0%}" for density in DENSITIES)], lines))
    assert target is None or min(leads) > target


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("density", [0.2, 0.7])
def test_speed(race, density, tool):
    truth, (module, run) = np.tile(_grey("camera"), (6, 8))[:3000, :4000], TOOLS[tool]
    image = noisy(truth, density)

    def judge(found):
        assert tool != OURS or psnr(found, truth) > 25
        return f"PSNR {psnr(found, truth):.1f} dB"

    work = f"Salt-and-pepper removal: 12 megapixels, grey, {density:.0%} noise"
    race(work, tool, module, lambda m: lambda: run(m, image), judge, target=1)
