"""What a user may decide about a fit."""

from collections.abc import Mapping
from dataclasses import dataclass

from subspan.arrays import Array


@dataclass(frozen=True, eq=False)
class Options:
    """None leaves a decision to the method."""

    n_clusters: int | None = None
    geometry: str | None = None
    view_weights: Array | None = None
    """One for each view, adding up to one."""
    seed: int = 0
    recipes: str | Mapping[str, str] = "auto"
    encoder: str | Mapping[str, str] | None = None

    def names_recipe(self, view: str) -> bool:
        return (self.recipes if isinstance(self.recipes, str) else self.recipes.get(view, "auto")) != "auto"
