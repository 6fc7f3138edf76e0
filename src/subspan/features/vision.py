"""Embeddings of images, prepared by a model's own processor and pooled as its makers do."""

from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from subspan.arrays import Array
from subspan.features.checkpoint import Checkpoint
from subspan.features.stacks import unit_range

_CLASS_TOKENS = ("cls_token", "class_embedding")


class ImageEncoder:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.network, absent = checkpoint.network()
        self.processor = checkpoint.open(transformers.AutoImageProcessor)
        # ViT's dense pooler is a relic of pretraining, which its classifiers bypass.
        self.pools = not absent and not hasattr(getattr(self.network, "pooler", None), "dense")

    def __call__(self, images: Array) -> Array:
        """Of images whose values run from 0 to 1."""
        pictures = [Image.fromarray(image).convert("RGB") for image in np.rint(255 * images).astype(np.uint8)]
        inputs = self.processor(pictures, return_tensors="pt").to(self.network.device)
        if self.network.config.model_type == "vit_mae":
            # As published, MAE sees a random quarter of the patches.
            self.network.config.mask_ratio = 0.0
            patches = self.network.embeddings.patch_embeddings.num_patches
            inputs["noise"] = torch.zeros(len(images), patches, device=self.network.device)
        output = getattr(self.network, "get_image_features", self.network)(**inputs)
        pooled = output.get("image_embeds", output.get("pooler_output") if self.pools else None)
        return (_summary(self.network, output) if pooled is None else pooled.flatten(1)).cpu().numpy()

    def stretched(self, images: Array) -> Array:
        """What models of format 1 remember: each image stretched to the full range and to a square."""
        processor, network = self.processor, getattr(self.network, "vision_model", self.network)
        scaled = unit_range(images).reshape(*images.shape[:3], -1) * np.ones(3, np.float32)
        if processor.do_normalize:
            scaled = (scaled - np.float32(processor.image_mean)) / np.float32(processor.image_std)
        size = dict(processor.crop_size if getattr(processor, "do_center_crop", False) else processor.size)
        square, batch = (size.get("height") or size["shortest_edge"],) * 2, torch.from_numpy(scaled)
        batch = torch.nn.functional.interpolate(
            batch.permute(0, 3, 1, 2), square, mode="bicubic", antialias=True
        )
        return _summary(network, network(pixel_values=batch.to(network.device))).cpu().numpy()


def _summary(network: Any, output: Any) -> torch.Tensor:
    """The class token, or else the mean over the image."""
    states = output.last_hidden_state
    if states.ndim == 4:
        return states.mean(dim=(2, 3))
    has_class_token = any(hasattr(getattr(network, "embeddings", None), name) for name in _CLASS_TOKENS)
    return states[:, 0] if has_class_token else states.mean(dim=1)
