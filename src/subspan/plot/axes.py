"""Axes in the figures' common style. Matplotlib is imported only once new ones are needed."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LABEL_BOX = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.75, "linewidth": 0}


def prepared(ax: "Axes | None", counts: bool = False, **settings: Any) -> "Axes":
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.set(**settings)
    ax.spines[["top", "right"]].set_visible(False)
    if counts:
        ax.locator_params("x", integer=True, min_n_ticks=1)
    return ax
