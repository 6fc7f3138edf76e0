"""Views of images that need no training: the default three, and the three of the GM-PMVC paper.

Each function takes a stack of shape (n, h, w) or (n, h, w, 3) and returns (n, d) float32 rows. Images
of more than 48 x 48 pixels' worth are shrunk first; `shape` resizes and recolours them to a given
(h, w) or (h, w, 3) instead. A row depends on its own image alone.
"""

from typing import Any

import numpy as np

from subspan.arrays import Array
from subspan.features.stacks import grey, image_rows, unit_range
from subspan.features.wavelets import local_means, scatter

Shape = tuple[int, ...] | None

_LBP_CODES = 59
_LBP_GRID = 4
# Rounding leaves about 1e-7 in a flat image of range 1; contrast below this floor is not amplified.
_FLAT = 1e-3


def pixels(images: Any, shape: Shape = None) -> Array:
    """The pixels, in colour if the images are, with each image scaled to the range 0 to 1."""
    return image_rows(unit_range, images, shape)


def local_contrast(images: Any, shape: Shape = None) -> Array:
    """The square root of the grey levels, less its local mean and over its local deviation.

    What is left hardly depends on how a scene was lit.
    """
    return image_rows(_local_contrast, images, shape)


def _local_contrast(images: Array) -> Array:
    from scipy import ndimage

    roots = np.sqrt(grey(unit_range(images)))
    detail = roots - ndimage.gaussian_filter(roots, 1, axes=(1, 2))
    deviation = np.sqrt(ndimage.gaussian_filter(detail**2, 1, axes=(1, 2)))
    return detail / (deviation + 0.1 * deviation.mean(axis=(1, 2), keepdims=True) + _FLAT)


def scattering(images: Any, shape: Shape = None) -> Array:
    """The square root of a second-order scattering transform, which is stable under small deformations.

    Three scales and six angles of the grey levels on a 4 x 4 grid make 2,032 columns. Colour images add
    48: each channel's local mean.
    """
    return image_rows(_scattering, images, shape)


def _scattering(images: Array) -> Array:
    scaled = unit_range(images)
    paths = scatter(grey(scaled))
    if scaled.ndim == 4:
        paths = np.concatenate([paths, local_means(scaled)], axis=1)
    return np.sqrt(paths)


def intensity(images: Any, shape: Shape = None) -> Array:
    """The grey levels, in their own units."""
    return image_rows(grey, images, shape)


def lbp(images: Any, shape: Shape = None) -> Array:
    """Counts of the 59 uniform local binary patterns (8 points, radius 1) in each cell of a 4 x 4 grid."""
    return image_rows(_lbp, images, shape)


def _lbp(images: Array) -> Array:
    from skimage import feature

    levels = np.rint(unit_range(grey(images)) * 65535).astype(np.uint16)
    rows, columns = (np.arange(side) * _LBP_GRID // side for side in levels.shape[1:])
    first_bin = (rows[:, None] * _LBP_GRID + columns) * _LBP_CODES
    bins = (first_bin + feature.local_binary_pattern(one, 8, 1, "nri_uniform").astype(int) for one in levels)
    return np.array([np.bincount(each.ravel(), minlength=_LBP_GRID**2 * _LBP_CODES) for each in bins])


def gabor(images: Any, shape: Shape = None) -> Array:
    """Magnitudes of Gabor filters at 0.25 cycles a pixel and four angles, at every second pixel."""
    return image_rows(_gabor, images, shape)


def _gabor(images: Array) -> Array:
    """What `skimage.filters.gabor` gives image by image, for the whole stack through one FFT."""
    from scipy import fft
    from skimage import filters

    kernels = [filters.gabor_kernel(0.25, angle, dtype=np.complex64) for angle in np.arange(4) * np.pi / 4]
    reach = max(max(kernel.shape) for kernel in kernels) // 2
    padded = np.pad(grey(images), [(0, 0), (reach, reach), (reach, reach)], "symmetric")
    size = [fft.next_fast_len(side) for side in padded.shape[1:]]
    spectrum = fft.fft2(padded, size)
    magnitudes = []
    for kernel in kernels:
        top, left = (reach + side // 2 for side in kernel.shape)
        response = fft.ifft2(spectrum * fft.fft2(kernel, size))
        magnitudes.append(
            abs(response[:, top : top + images.shape[1] : 2, left : left + images.shape[2] : 2])
        )
    return np.stack(magnitudes, axis=1)
