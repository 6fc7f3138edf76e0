"""Bringing stacks of images of any size, colour mode and value range to one form."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from subspan.arrays import Array
from subspan.blocks import row_blocks
from subspan.errors import InputError

_MOST_PIXELS = 48 * 48
_BINARY = (0.0, 1.0)
_LUMINANCE = np.array([0.2125, 0.7154, 0.0721], np.float32)


def as_stack(images: Any) -> Array:
    """The images as an (n, h, w) or (n, h, w, 3) array of numbers."""
    stack = np.asarray(images)
    stack = stack[..., 0] if stack.shape[3:] == (1,) else stack
    shaped = stack.ndim == 3 or stack.shape[3:] == (3,)
    if not shaped or 0 in stack.shape[1:] or stack.dtype.kind not in "biuf":
        raise InputError(
            f"Expected images as numbers of shape (n, h, w) or (n, h, w, 3), not {stack.dtype} {stack.shape}."
        )
    return stack


def working_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The shape of an image once shrunk, in proportion, to at most 48 x 48 pixels' worth."""
    factor = min(1.0, math.sqrt(_MOST_PIXELS / (shape[0] * shape[1])))
    return (*(int(np.clip(round(side * factor), 1, _MOST_PIXELS // 16)) for side in shape[:2]), *shape[2:])


def grey(images: Array) -> Array:
    return images if images.ndim == 3 else images @ _LUMINANCE


def fit_images(images: Array, shape: tuple[int, ...]) -> Array:
    """The stack as float32 images of `shape`, (h, w) or (h, w, 3). A missing pixel gets its image's mean."""
    fitted = np.array(images, np.float32)
    finite = np.isfinite(fitted)
    for row in np.flatnonzero(~finite.all(axis=tuple(range(1, fitted.ndim)))):
        fitted[row][~finite[row]] = fitted[row][finite[row]].mean() if finite[row].any() else 0
    fitted = fitted if len(shape) == 3 else grey(fitted)
    if fitted.shape[1:3] != shape[:2]:
        from skimage.transform import resize_local_mean

        fitted = resize_local_mean(fitted, (len(fitted), *shape[:2], *fitted.shape[3:]))
    return np.repeat(fitted[..., None], 3, axis=3) if fitted.ndim == len(shape) else fitted


def unit_range(images: Array) -> Array:
    """Each float image moved up until no value is negative, and scaled so that its largest is 1."""
    axes = tuple(range(1, images.ndim))
    lifted = images - images.min(axes, keepdims=True, initial=0)
    top = lifted.max(axes, keepdims=True)
    return lifted / np.where(top > 0, top, 1)


def value_range(stack: Array) -> tuple[float, float]:
    """The values of black and white in a stack that is neither of 8 bits nor from 0 to 1.

    White is the top of the least bit depth that holds the stack, so dark images stay dark. Values that are
    negative or far too small for 8 bits are on a scale of their own, and fill it.
    """
    low, high = (float(extreme.reduce(stack, None, initial=0)) for extreme in (np.fmin, np.fmax))
    if stack.dtype.kind != "f" and (low, high) == _BINARY:
        return _BINARY
    if stack.dtype == np.uint8 or (low == 0 and high <= 1):
        return 0.0, 255.0
    return (low, high) if low < 0 or high < 32 else (0.0, 2.0 ** max(8, math.ceil(math.log2(high + 1))) - 1)


def brightness(images: Array, kind: np.dtype[Any], levels: tuple[float, ...]) -> Array:
    """From 0 to 1, images that came with this dtype. `levels` serve unless they are in a usual form."""
    black, white = (0, 255) if kind == np.uint8 and tuple(levels) != _BINARY else levels
    axes = tuple(range(1, images.ndim))
    is_scaled = (kind.kind == "f" and white >= 255) & (images.max(axes, keepdims=True) <= 1)
    return np.where(is_scaled, images, (images - black) / (white - black)).clip(0, 1)


def image_rows(
    function: Callable[[Array], Array], images: Any, shape: tuple[int, ...] | None = None
) -> Array:
    """`function` of the images as (n, d) float32 rows; at `shape`, or else at their working shape.

    A few images go through at a time, which keeps the intermediate arrays in the processor's cache.
    """
    stack = as_stack(images)
    shape = shape or working_shape(stack.shape[1:])
    if not len(stack):
        return image_rows(function, np.zeros((1, *shape)), shape)[:0]
    chunks = row_blocks(len(stack), max(math.prod(stack.shape[1:]) // 64, math.prod(shape[:2])), 2**15)
    parts = [function(fit_images(stack[chunk], shape)) for chunk in chunks]
    return np.concatenate([part.reshape(len(part), -1) for part in parts], dtype=np.float32)
