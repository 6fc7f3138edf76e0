"""Convolutions of stride 2 and their transposes, on maps stored as (height, width, channels, batch).

Library kernels spread their vector lanes over channels, and with 1 to 30 channels most lanes idle.
With the batch last, the lanes run along the batch, and a convolution is one batched matrix product
on overlapping views of a slightly enlarged copy of its input.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F


def convolve(maps: Tensor, weight: Tensor) -> Tensor:
    """`conv2d` with stride 2 and padding (k - 1) // 2. The sides are halved, rounding up."""
    return _Convolve.apply(maps, weight)


def convolve_transposed(maps: Tensor, weight: Tensor, size: Sequence[int]) -> Tensor:
    """The adjoint of `convolve` on maps whose height and width are `size`."""
    return _Transposed.apply(maps, weight, size)


class _Layout:
    """Padded copies of a layer's fine and coarse sides, in which all positions are evenly spaced.

    Both have a row for each row of the coarse map, `pitch` strides long; the last strides are padding.
    In the fine one, the k rows under the kernel lie side by side, as if they were more channels.
    """

    def __init__(self, size: Sequence[int], weight: Tensor) -> None:
        self.size = tuple(size)
        self.n_coarse, self.n_fine, self.kernel = weight.shape[:3]
        self.height, self.width = ((side + 1) // 2 for side in size)
        self.padding, self.spare = (self.kernel - 1) // 2, (self.kernel + 1) // 2 - 1
        self.pitch = self.width + self.spare
        self.count = self.height * self.pitch

    def fine(self, maps: Tensor) -> Tensor:
        """The (positions, k k channels, batch) view of what the kernel covers."""
        n, column = maps.shape[-1], self.kernel * self.n_fine
        store = maps.new_empty(2 * self.count + self.kernel, column, n)
        grid = self._grid(store[: 2 * self.count])
        for margin in (
            store[2 * self.count :],
            grid[:, : self.padding],
            grid[:, self.padding + self.size[1] :],
        ):
            margin.zero_()
        for sheet, top, rows in self._sheets(grid, maps):
            sheet[:top], sheet[top : top + len(rows)], sheet[top + len(rows) :] = 0, rows, 0
        return store.as_strided((self.count, self.kernel * column, n), (2 * column * n, n, 1))

    def coarse(self, maps: Tensor) -> Tensor:
        store = maps.new_empty(self.spare + self.count, *maps.shape[2:])
        grid = store[self.spare :].unflatten(0, (self.height, -1))
        store[: self.spare], grid[:, : self.width], grid[:, self.width :] = 0, maps, 0
        return store

    def down(self, fine: Tensor, weight: Tensor) -> Tensor:
        filters = weight.permute(0, 3, 2, 1).flatten(1).expand(self.width, -1, -1)
        maps = fine.new_empty(self.height, self.width, self.n_coarse, fine.shape[-1])
        for row, windows in zip(maps, self._rows(fine), strict=True):
            torch.bmm(filters, windows, out=row)
        return maps

    def up(self, coarse: Tensor, weight: Tensor) -> Tensor:
        n, reached = coarse.shape[-1], (self.spare + 1) * self.n_coarse
        pairs = F.pad(weight, (0, self.kernel % 2)).unflatten(3, (-1, 2)).flip(3).permute(4, 2, 1, 3, 0)
        windows = coarse.as_strided((self.count, reached, n), (self.n_coarse * n, n, 1))
        grid = self._grid(torch.bmm(pairs.reshape(-1, reached).expand(self.count, -1, -1), windows))
        maps = coarse.new_zeros(*self.size, self.n_fine, n)
        for sheet, top, rows in self._sheets(grid, maps):
            rows += sheet[top : top + len(rows)]
        return maps

    def weight_gradient(self, fine: Tensor, coarse: Tensor) -> Tensor:
        total = fine.new_zeros(self.width, self.n_coarse, fine.shape[1])
        for row, windows in zip(self._rows(coarse[self.spare :]), self._rows(fine.mT), strict=True):
            total.baddbmm_(row, windows)
        return total.sum(0).unflatten(1, (self.kernel, self.kernel, -1)).permute(0, 3, 2, 1)

    def _rows(self, positions: Tensor) -> Sequence[Tensor]:
        """The positions of each row, without the padding."""
        return positions.unflatten(0, (self.height, -1))[:, : self.width].unbind()

    def _grid(self, store: Tensor) -> Tensor:
        return store.view(self.height, 2 * self.pitch, self.kernel, self.n_fine, -1)

    def _sheets(self, grid: Tensor, maps: Tensor) -> Iterator[tuple[Tensor, int, Tensor]]:
        """Per kernel row: its part of the grid, where the map begins in that, and the map's rows there."""
        for row, sheet in enumerate(grid.narrow(1, self.padding, self.size[1]).unbind(2)):
            top = min(max(0, (self.padding - row + 1) // 2), self.height)
            yield sheet, top, maps[max(0, 2 * top + row - self.padding) :: 2][: self.height - top]


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, maps: Tensor, weight: Tensor) -> Tensor:
        ctx.layout = _Layout(maps.shape[:2], weight)
        fine = ctx.layout.fine(maps)
        ctx.save_for_backward(fine, weight)
        return ctx.layout.down(fine, weight)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor]:
        (fine, weight), coarse = ctx.saved_tensors, ctx.layout.coarse(gradient)
        for_maps = ctx.layout.up(coarse, weight) if ctx.needs_input_grad[0] else None
        return for_maps, ctx.layout.weight_gradient(fine, coarse)


class _Transposed(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, maps: Tensor, weight: Tensor, size: Sequence[int]) -> Tensor:
        ctx.layout = _Layout(size, weight)
        coarse = ctx.layout.coarse(maps)
        ctx.save_for_backward(coarse, weight)
        return ctx.layout.up(coarse, weight)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        (coarse, weight), fine = ctx.saved_tensors, ctx.layout.fine(gradient)
        return ctx.layout.down(fine, weight), ctx.layout.weight_gradient(fine, coarse), None
