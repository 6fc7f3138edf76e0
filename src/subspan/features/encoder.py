"""Embeddings of images and texts from pretrained encoders. No row goes through a network twice."""

import hashlib
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from subspan.arrays import Array
from subspan.blocks import row_blocks
from subspan.devices import torch_threads
from subspan.errors import InputError
from subspan.features.checkpoint import Checkpoint, checkpoint, explained
from subspan.features.stacks import as_stack, brightness, fit_images, value_range
from subspan.progress import track

IMAGE_ENCODER = "facebook/dinov2-small"
TEXT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

_TEXTS_AT_ONCE, _IMAGES_AT_ONCE = 2048, 16
_REMEMBERED_NUMBERS = 2**27
# Torch spreads one batch over the cores by itself, and a tokenizer cannot be shared between threads.
_lock = threading.Lock()


def encode(
    images: Any, encoder: str | os.PathLike[str] | None = None, shape: tuple[int, ...] | None = None
) -> Array:
    """One float32 embedding per image or text, from a pretrained network. Needs the `encoder` extra.

    Parameters
    ----------
    images : array of shape (n, h, w) or (n, h, w, 3), or n strings
        Images are of 8 bits, from 0 to 1, or on any one scale, which is then told from the whole stack.
    encoder : str or path, optional
        The name of a model on the Hugging Face Hub, or a folder that holds one; by default DINOv2 for images
        and MiniLM for texts. Only safetensors weights are read, and no code of the model's own is run.
    shape : tuple, optional
        A form to bring images to first, (h, w) or (h, w, 3).
    """
    if pd.api.types.infer_dtype(images) == "string" and np.ndim(images[:1]) == 1:
        return encode_texts(np.asarray(images, object), checkpoint(os.fspath(encoder or TEXT_ENCODER)))
    stack = as_stack(images)
    model = checkpoint(os.fspath(encoder or IMAGE_ENCODER))
    return encode_images(stack, model, shape or stack.shape[1:], value_range(stack))


def encode_texts(texts: Array, model: Checkpoint) -> Array:
    if not len(texts):
        return encode_texts(np.array(["text"], object), model)[:0]
    contents = (text.encode(errors="surrogatepass") for text in texts)
    return _recalled(model, "text", contents, lambda network, at: network(texts[at]), _TEXTS_AT_ONCE)


def encode_images(
    stack: Array, model: Checkpoint, shape: tuple[int, ...], levels: tuple[float, ...]
) -> Array:
    """`levels` are the values of black and white. Models of format 1 have none."""
    if not len(stack):
        return encode_images(np.zeros((1, *shape)), model, shape, levels)[:0]

    def run(network: Any, at: Array) -> Array:
        images = fit_images(stack[at], shape)
        return network(brightness(images, stack.dtype, levels)) if levels else network.stretched(images)

    form = repr((stack.dtype, stack.shape[1:], tuple(shape), tuple(levels)))
    return _recalled(
        model, "images", (form.encode() + image.tobytes() for image in stack), run, _IMAGES_AT_ONCE
    )


def _recalled(
    model: Checkpoint, form: str, contents: Iterable[bytes], run: Callable[[Any, Array], Array], at_once: int
) -> Array:
    """Each row's embedding, from memory or from `run`: a fit, its report and its refits ask for the same."""
    import torch

    keys = [hashlib.sha256(content).digest() for content in contents]
    with _lock:
        network, known = load_encoder(model, form)
        new = np.array(list({key: at for at, key in enumerate(keys) if key not in known}.values()), int)
        blocks = row_blocks(len(new), 1, at_once) if len(new) else []
        with torch_threads(), torch.inference_mode():
            for block in track(iter(blocks), "Encoding", len(blocks)):
                # The copies let go of the other rows and tokens.
                embedded = (row.copy() for row in run(network, new[block]))
                known.update(zip((keys[at] for at in new[block]), embedded, strict=True))
        rows = np.array([known[key] for key in keys])
        while len(known) * rows.shape[1] > _REMEMBERED_NUMBERS:
            known.popitem(last=False)
    return rows


@lru_cache(maxsize=4)
def load_encoder(model: Checkpoint, form: str) -> tuple[Any, OrderedDict[bytes, Array]]:
    """The network for "text" or "images", and its latest embeddings by a hash of their rows."""
    from subspan.features.sentences import SentenceEncoder
    from subspan.features.vision import ImageEncoder

    with explained(model.name):
        if not model.takes(form):
            raise InputError(
                f"The encoder {model.name!r} is not for {form}: it has no "
                f"{'tokenizer' if form == 'text' else 'preprocessor_config.json'}."
            )
        return (SentenceEncoder if form == "text" else ImageEncoder)(model), OrderedDict()
