"""Embeddings of images from a pretrained encoder, through the transformers library."""

import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import numpy as np

from subspan.arrays import Array
from subspan.errors import InputError, listed, require
from subspan.features.stacks import as_stack, image_rows, unit_range

DEFAULT_ENCODER = "facebook/dinov2-small"

_CLASS_TOKENS = ("cls_token", "class_embedding")
_MOST_REMEMBERED = 30_000
_loading = threading.Lock()


@dataclass(frozen=True)
class _Encoder:
    network: Any
    mean: Array
    deviation: Array
    side: int
    """Of the square images that the network was published for. Small images do far worse at less."""
    known: dict[bytes, Array] = field(default_factory=dict)
    """Recent embeddings by a hash of their image, since a fit and its report ask for the same ones."""


def encode(
    images: Any, encoder: str | os.PathLike[str] = DEFAULT_ENCODER, shape: tuple[int, ...] | None = None
) -> Array:
    """One float32 embedding per image, from a pretrained network. Needs the `encoder` extra.

    Parameters
    ----------
    images : array of shape (n, h, w) or (n, h, w, 3)
        Of any value range. Each is stretched to a square, and nothing is cropped.
    encoder : str or path
        The name of an image model on the Hugging Face Hub, or a folder that holds one. Only safetensors
        weights are read, and no code of the model's own is run.
    shape : tuple, optional
        A form to bring the images to first, (h, w) or (h, w, 3).
    """
    stack = as_stack(images)
    return image_rows(partial(_embed, load_encoder(encoder)), stack, shape or stack.shape[1:])


def _embed(encoder: _Encoder, images: Array) -> Array:
    keys = [hashlib.sha256(repr(image.shape).encode() + image.tobytes()).digest() for image in images]
    found = {key: encoder.known.get(key) for key in keys}
    if new := {key: image for key, image in zip(keys, images, strict=True) if found[key] is None}:
        if len(encoder.known) > _MOST_REMEMBERED:
            encoder.known.clear()
        # The copy lets go of the other tokens' states.
        embedded = dict(zip(new, _run(encoder, np.array(list(new.values()))).copy(), strict=True))
        found.update(embedded)
        encoder.known.update(embedded)
    return np.array([found[key] for key in keys])


def _run(encoder: _Encoder, images: Array) -> Array:
    import torch

    scaled = unit_range(images).reshape(*images.shape[:3], -1)
    batch = torch.from_numpy((scaled - encoder.mean) / encoder.deviation).permute(0, 3, 1, 2)
    network = encoder.network
    with torch.inference_mode():
        batch = torch.nn.functional.interpolate(batch, (encoder.side,) * 2, mode="bicubic", antialias=True)
        states = network(pixel_values=batch.to(network.device)).last_hidden_state
    # A pooling head is not used: in many published files it is absent, and would hold random weights.
    if states.ndim == 4:
        return states.mean(dim=(2, 3)).cpu().numpy()
    has_class_token = any(hasattr(getattr(network, "embeddings", None), name) for name in _CLASS_TOKENS)
    return (states[:, 0] if has_class_token else states.mean(dim=1)).cpu().numpy()


def load_encoder(encoder: str | os.PathLike[str]) -> _Encoder:
    """Fetch and open the network, once for all threads, on a CUDA device if there is one."""
    with _loading:
        return _load(os.fspath(encoder))


@lru_cache(maxsize=1)
def _load(name: str) -> _Encoder:
    torch, transformers = require("torch", "encoder"), require("transformers", "encoder")
    try:
        with _quiet(transformers.logging):
            whole, loading = transformers.AutoModel.from_pretrained(
                name,
                use_safetensors=True,
                trust_remote_code=False,
                dtype=torch.float32,
                output_loading_info=True,
            )
            processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"Cannot use {name!r} as an image encoder. It must be a model's name on the Hugging Face Hub, or "
            f"a folder with config.json, preprocessor_config.json and safetensors weights. {error}"
        ) from error
    if absent := sorted(key for key in loading["missing_keys"] if "pooler" not in key):
        raise InputError(f"The encoder {name!r} lacks weights for {listed(absent, 3)}.")
    network = getattr(whole, "vision_model", whole).eval().to("cuda" if torch.cuda.is_available() else "cpu")
    size = dict(processor.crop_size if getattr(processor, "do_center_crop", False) else processor.size)
    return _Encoder(
        network,
        np.broadcast_to(np.float32(processor.image_mean if processor.do_normalize else 0), 3),
        np.broadcast_to(np.float32(processor.image_std if processor.do_normalize else 1), 3),
        size.get("height") or size["shortest_edge"],
    )


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """Hide the library's table of unused weights, which for an encoder are only its task's head."""
    level = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(level)
