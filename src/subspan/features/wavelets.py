"""A wavelet scattering transform (Bruna and Mallat) for small images, as matrix products.

The Morlet wavelets have round envelopes, so each is a filter down the rows times one across the
columns. One small matrix per axis then convolves, mirrors the edges and subsamples at once, for
images of any size. Private functions take arrays of shape (height, width, signals).
"""

from functools import lru_cache

import numpy as np

from subspan.arrays import Array

_SCALES = 3
_ANGLES = 6
_GRID = 4
# Of the finest wavelet, in pixels and in radians a pixel. Each further scale is twice as large.
_WIDTH = 1.1
_FREQUENCY = 0.75 * np.pi


def scatter(images: Array) -> Array:
    """The coefficients of orders 0, 1 and 2 of (n, h, w) float32 images, as (n, 127 paths, 16 cells)."""
    signal = np.ascontiguousarray(images.transpose(1, 2, 0))
    pooled = [_pool(signal)]
    for first in range(_SCALES):
        envelope = _modulus(signal, 2**first)
        pooled.append(_pool(envelope))
        pooled += [_pool(_modulus(envelope, 2**gap)) for gap in range(1, _SCALES - first)]
    return np.concatenate(pooled, axis=1).reshape(_GRID**2, -1, len(images)).T


def local_means(images: Array) -> Array:
    """The coefficients of order 0 of each channel of (n, h, w, c) images, as (n, c, 16 cells)."""
    signals = images.transpose(1, 2, 3, 0).reshape(*images.shape[1:3], -1)
    return _pool(signals).reshape(_GRID**2, -1, len(images)).T


def _modulus(signals: Array, step: int) -> Array:
    """|signal * wavelet| at every `step`-th sample, with one signal out for each angle and signal in."""
    height, width, count = signals.shape
    bank = _wavelets(height, width, step)
    rows, columns = (len(matrix) // 2 for matrix in bank[0])
    energy = np.empty((rows, columns, _ANGLES, count), np.float32)
    for angle, (down, across) in enumerate(bank):
        response = across @ (down @ signals.reshape(height, -1)).reshape(rows, 2 * width, count)
        response *= response
        np.add(response[:, :columns], response[:, columns:], out=energy[:, :, angle])
    return np.sqrt(energy, out=energy).reshape(rows, columns, -1)


def _pool(signals: Array) -> Array:
    height, width, count = signals.shape
    rows = (_averager(height) @ signals.reshape(height, -1)).reshape(_GRID, width, count)
    return (_averager(width) @ rows).reshape(_GRID**2, count)


@lru_cache(maxsize=32)
def _wavelets(height: int, width: int, step: int) -> list[tuple[Array, Array]]:
    """For each angle, two real matrices that carry out the complex filters along the two axes."""

    def along(size: int, direction: float, zero_mean: bool) -> Array:
        count, sigma = -(-size // step), _WIDTH * step
        wave = _gabor(size, count, sigma, _FREQUENCY * direction / step)
        return wave - zero_mean * wave.sum(axis=1, keepdims=True) * _gabor(size, count, sigma, 0)

    bank = []
    for angle in np.arange(_ANGLES) * np.pi / _ANGLES:
        # A product ignores flat regions as soon as one factor does; the faster one changes least.
        steep = abs(np.cos(angle)) > abs(np.sin(angle))
        down, across = along(height, np.cos(angle), steep), along(width, np.sin(angle), not steep)
        interleaved = np.stack([down.real, down.imag], axis=1).reshape(-1, height)
        product = np.block([[across.real, -across.imag], [across.imag, across.real]])
        bank.append((interleaved.astype(np.float32), product.astype(np.float32)))
    return bank


@lru_cache(maxsize=32)
def _averager(size: int) -> Array:
    return _gabor(size, _GRID, max(0.4 * size / _GRID, 0.25), 0).real.astype(np.float32)


def _gabor(size: int, count: int, sigma: float, frequency: float) -> Array:
    """The (count, size) matrix of a Gabor filter at evenly spaced centres of a mirrored signal."""
    centres = (np.arange(count) + 0.5) * size / count - 0.5
    reach = int(4 * sigma) + 2
    offsets = np.arange(-reach, size + reach) - centres[:, None]
    envelope = np.exp(-0.5 * (offsets / sigma) ** 2)
    weights = envelope / envelope.sum(axis=1, keepdims=True) * np.exp(1j * frequency * offsets)
    return weights @ np.eye(size)[np.pad(np.arange(size), reach, "symmetric")]
