"""The training loop that the autoencoder and the head share."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from subspan.arrays import Array
from subspan.errors import InputError

Objective = Callable[[Tensor], dict[str, Tensor]]
"""From the indices of a batch to its weighted loss terms, by name."""


@dataclass(frozen=True)
class Session:
    """One `fit` or `partial_fit`: where it runs, its own source of randomness, and the losses so far."""

    device: torch.device
    seed: int
    learning_rate: float = 1e-3
    batch_size: int = 360
    losses: list[dict[str, Any]] = field(default_factory=list)
    generator: torch.Generator = field(default_factory=torch.Generator)

    def __post_init__(self) -> None:
        self.generator.manual_seed(self.seed)

    def tensor(self, values: Any) -> Tensor:
        return to_tensor(values, self.device)

    def optimizer(self, parameters: Iterable[Tensor]) -> torch.optim.Optimizer:
        return torch.optim.Adam([p.requires_grad_() for p in parameters], self.learning_rate, fused=True)

    @torch.enable_grad()
    def epoch(
        self, stage: str, objective: Objective, optimizer: torch.optim.Optimizer, n_rows: int, size: int = 0
    ) -> None:
        """One pass over the shuffled rows, in equal batches of at most `size`; records each term's mean."""
        order = torch.randperm(n_rows, generator=self.generator).to(self.device)
        steps = []
        for batch in order.tensor_split(math.ceil(n_rows / (size or self.batch_size))):
            terms = objective(batch)
            values = torch.stack(list(terms.values()))
            optimizer.zero_grad()
            values.sum().backward()
            optimizer.step()
            steps.append(values.detach())
        means = dict(zip(terms, torch.stack(steps).mean(0).tolist(), strict=True))
        epoch = 1 + sum(row["stage"] == stage for row in self.losses)
        loss = sum(means.values())
        weights = (p for group in optimizer.param_groups for p in group["params"])
        if not (math.isfinite(loss) and all(p.isfinite().all() for p in weights)):
            raise InputError(
                f"The loss turned NaN or infinite in epoch {epoch} of the {stage} stage. "
                f"Try a learning_rate below {self.learning_rate:g}."
            )
        self.losses.append({"stage": stage, "epoch": epoch, "loss": loss, **means})


def to_tensor(values: Any, device: torch.device) -> Tensor:
    """A copy on the device, so that training can never write into a model's arrays."""
    return torch.from_numpy(np.array(values, order="C")).to(device)


def to_array(tensor: Tensor) -> Array:
    return tensor.detach().cpu().numpy()
