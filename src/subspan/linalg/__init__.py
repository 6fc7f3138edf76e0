"""Third-order tensor algebra and proximal maps, for NumPy arrays and torch tensors alike."""

from subspan.linalg.proximal import shrink_rows, shrink_singular_values, shrink_tensor
from subspan.linalg.tensor import (
    multi_rank,
    t_identity,
    t_product,
    t_svd,
    t_transpose,
    tensor_nuclear_norm,
)

__all__ = [
    "multi_rank",
    "shrink_rows",
    "shrink_singular_values",
    "shrink_tensor",
    "t_identity",
    "t_product",
    "t_svd",
    "t_transpose",
    "tensor_nuclear_norm",
]
