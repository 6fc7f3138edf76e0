"""Turning a view's rows into the network's input: float32 rows or images whose entries are about 1."""

from dataclasses import dataclass

import numpy as np
from sklearn.utils.extmath import randomized_svd

from subspan.arrays import Array, Matrix, unit_rows
from subspan.features import local_contrast, pixels
from subspan.features.stacks import working_shape
from subspan.prepare.recipes import Preparation, choose_recipe, fit_preparation

_TABLE_WIDTH, _PRINCIPAL = 255, 191


@dataclass(frozen=True, eq=False)
class ImageInput:
    recipe: str
    shape: tuple[int, ...]
    """(h, w) or (h, w, 3); other images are resized and recoloured to it."""

    def __call__(self, images: Array) -> Array:
        rows = (local_contrast if self.recipe == "contrast" else pixels)(images, self.shape)
        stack = rows.reshape(len(rows), *self.shape[:2], -1)
        if self.recipe != "contrast":
            stack = np.sqrt(upright(stack) if self.recipe == "upright" else stack)
        return unit_rows(stack.reshape(rows.shape)).reshape(stack.shape) * rows.shape[1] ** 0.5


def image_inputs(shape: tuple[int, ...]) -> list[ImageInput]:
    """The ways to show images to the network. A few small layers cannot learn to ignore lighting or slant."""
    return [ImageInput(recipe, working_shape(shape)) for recipe in ("plain", "contrast", "upright")]


def upright(images: Array) -> Array:
    """Non-negative (n, h, w, c) images sheared so that their brightness leans neither left nor right."""
    height, width = images.shape[1:3]
    mass = images.sum(axis=3) + 1e-12
    mass /= mass.sum(axis=(1, 2), keepdims=True)
    down = np.arange(height) - (mass.sum(axis=2) @ np.arange(height))[:, None]
    covariance = (mass @ np.arange(width) * down).sum(axis=1)
    slant = (covariance / ((mass.sum(axis=2) * down**2).sum(axis=1) + 1e-6)).clip(-1, 1)
    sources = (np.arange(width) + (slant[:, None] * down)[..., None]).clip(0, width - 1)[..., None]
    left = sources.astype(int)
    low, high = (np.take_along_axis(images, at, axis=2) for at in (left, np.minimum(left + 1, width - 1)))
    return low + (high - low) * (sources - left).astype(np.float32)


@dataclass(frozen=True, eq=False)
class TableInput:
    preparation: Preparation
    axes: Array

    def __call__(self, rows: Matrix) -> Array:
        prepared = self.preparation.apply(rows)
        projected = prepared @ self.axes
        if (offset := self.preparation.offset(prepared)) is not None:
            projected -= offset @ self.axes
        # Codes have unit length; beside a constant, a row's own length turns into an angle and is kept.
        constant = np.full((len(projected), 1), np.sqrt((self.axes.shape[1] + 1) / 2))
        return np.hstack([projected, constant], dtype=np.float32)


def table_input(rows: Matrix, seed: int) -> TableInput:
    """Wide rows keep their principal axes, and some random ones for what only later classes will have."""
    preparation, width = fit_preparation(rows, choose_recipe(rows), ""), rows.shape[1]
    axes = np.random.default_rng(seed).standard_normal((width, min(width, _TABLE_WIDTH)))
    if width > _TABLE_WIDTH:
        principal = randomized_svd(preparation.apply(rows), _PRINCIPAL, n_iter=2, random_state=seed)[2]
        axes[:, : len(principal)] = principal.T
    axes = np.linalg.qr(axes)[0].astype(np.float32)
    size = np.sqrt(2 * np.mean(TableInput(preparation, axes)(rows)[:, :-1] ** 2))
    return TableInput(preparation, axes / (size or 1))
