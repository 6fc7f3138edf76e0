"""Embeddings of texts, by the steps that a sentence-transformers model lists in its files."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
import transformers
from safetensors.torch import load_file

from subspan.arrays import Array
from subspan.errors import InputError
from subspan.features.checkpoint import Checkpoint

Step = Callable[[torch.Tensor], torch.Tensor]

# On a CPU, a batch is quickest while its states fit the cache.
_BATCH_TOKENS = {"cpu": 1024, "cuda": 16_384}
_MOST_TOKENS = 8192
# In the order in which they are joined: each mode's switch in older files, and its function of the tokens.
_POOLINGS: dict[str, tuple[str, Step]] = {
    "cls": ("cls_token", lambda states: states[0]),
    "max": ("max_tokens", lambda states: states.amax(0)),
    "mean": ("mean_tokens", lambda states: states.mean(0)),
    "mean_sqrt_len_tokens": ("mean_sqrt_len_tokens", lambda states: states.sum(0) / len(states) ** 0.5),
    "weightedmean": (
        "weightedmean_tokens",
        lambda states: states.flip(0).cumsum(0).mean(0) * 2 / (len(states) + 1),
    ),
    "lasttoken": ("lasttoken", lambda states: states[-1]),
}


class SentenceEncoder:
    """A model with no such files gives the mean of its tokens, and one like CLIP its text features."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.tokenizer = checkpoint.open(transformers.AutoTokenizer)
        network = checkpoint.network(unused=("pooler", "decoder."))[0]
        self.network = network.get_encoder() if hasattr(network, "decoder") else network
        own, general = map(
            checkpoint.settings, ("sentence_bert_config.json", "config_sentence_transformers.json")
        )
        positions = getattr(
            getattr(network.config, "text_config", network.config), "max_position_embeddings", 0
        )
        self.length = own.get("max_seq_length") or min(
            self.tokenizer.model_max_length, positions or _MOST_TOKENS
        )
        self.lower_case = own.get("do_lower_case", False)
        self.prompt = general.get("prompts", {}).get(general.get("default_prompt_name"), "")
        self.modes, self.skipped, self.steps = ["mean"], 0, list[Step]()
        for module in checkpoint.settings("modules.json"):
            self._add(checkpoint, module["type"].rpartition(".")[2], module["path"])

    def _add(self, checkpoint: Checkpoint, kind: str, folder: str) -> None:
        if kind == "Pooling":
            settings = checkpoint.settings(f"{folder}/config.json")
            switched = [mode for mode, (name, _) in _POOLINGS.items() if settings.get(f"pooling_mode_{name}")]
            modes = settings.get("pooling_mode") or switched or "mean"
            self.modes = [modes] if isinstance(modes, str) else modes
            if self.prompt and not settings.get("include_prompt", True):
                tokens = self.tokenizer(self.prompt)["input_ids"]
                self.skipped = len(tokens) - (tokens[-1] in self.tokenizer.all_special_ids)
        elif kind == "Normalize":
            self.steps.append(torch.nn.functional.normalize)
        elif kind == "Dense" and (file := checkpoint.file(f"{folder}/model.safetensors")):
            weights = {name: values.float() for name, values in load_file(file).items()}
            activation = checkpoint.settings(f"{folder}/config.json")["activation_function"].rpartition(".")[
                2
            ]
            self.steps.append(lambda rows: rows @ weights["linear.weight"].T + weights.get("linear.bias", 0))
            self.steps.append(getattr(torch.nn, activation)())
        elif kind != "Transformer" or folder:
            raise InputError(
                f"The encoder {checkpoint.name!r} has a step that subspan cannot run, {folder or kind!r}. "
                "Encode the texts with sentence-transformers, and cluster those embeddings."
            )

    def __call__(self, texts: Sequence[str]) -> Array:
        # The tokenizer refuses the lone surrogates that a wrong decoding leaves.
        texts = [self.prompt + text.strip().encode(errors="replace").decode() for text in texts]
        texts = [text.lower() for text in texts] if self.lower_case else texts
        tokens = self.tokenizer(texts, truncation=True, max_length=self.length)["input_ids"]
        order = np.argsort([-len(one) for one in tokens], kind="stable")
        rows = torch.cat([self._pooled(batch) for batch in self._batches([tokens[at] for at in order])])
        for step in self.steps:
            rows = step(rows)
        return rows.numpy()[np.argsort(order)]

    def _batches(self, tokens: list[list[int]]) -> Iterator[list[list[int]]]:
        """The texts come longest first, so those of a batch need almost no padding."""
        start = 0
        while start < len(tokens):
            count = max(1, _BATCH_TOKENS[self.network.device.type] // max(1, len(tokens[start])))
            yield tokens[start : start + count]
            start += count

    def _pooled(self, batch: list[list[int]]) -> torch.Tensor:
        is_dual = hasattr(self.network, "get_text_features")
        # SigLIP pools its last position, and was trained with every text padded to the full length.
        width, lengths = self.length if is_dual else len(batch[0]), [len(tokens) for tokens in batch]
        ids = torch.tensor(
            [tokens + [self.tokenizer.pad_token_id or 0] * (width - len(tokens)) for tokens in batch]
        )
        inputs: dict[str, Any] = {"input_ids": ids.to(self.network.device)}
        if is_dual:
            return self.network.get_text_features(**inputs).pooler_output.cpu()
        inputs["attention_mask"] = (torch.arange(width) < torch.tensor(lengths)[:, None]).to(
            self.network.device
        )
        states = self.network(**inputs).last_hidden_state.cpu()
        own = (
            row[min(self.skipped, length - 1) : length] for row, length in zip(states, lengths, strict=True)
        )
        return torch.stack([torch.cat([_POOLINGS[mode][1](row) for mode in self.modes]) for row in own])
