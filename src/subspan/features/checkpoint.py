"""A pretrained model's files at one revision, in a folder or on the Hugging Face Hub."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from subspan.errors import InputError, listed, require

_MARKS = {
    "images": ("preprocessor_config.json", "processor_config.json"),
    "text": ("tokenizer_config.json", "tokenizer.json", "vocab.txt", "vocab.json"),
}


@dataclass(frozen=True)
class Checkpoint:
    """Only safetensors weights are read from it, and no code of the model's own is run."""

    name: str
    revision: str
    """The commit on the Hub, or a hash of a folder's weights and settings."""

    def file(self, path: str) -> str | None:
        """Where a file of the model is on this machine; None if the model has none of that name."""
        from transformers.utils import cached_file

        if Path(self.name).is_dir():
            return str(local) if (local := Path(self.name, path)).is_file() else None
        return cached_file(
            self.name, path, revision=self.revision, _raise_exceptions_for_missing_entries=False
        )

    def settings(self, path: str) -> Any:
        return json.loads(Path(found).read_bytes()) if (found := self.file(path)) else {}

    def takes(self, form: str) -> bool:
        """Whether the model is for "images" or for "text"."""
        with explained(self.name):
            is_timm = form == "images" and "pretrained_cfg" in self.settings("config.json")
            return is_timm or any(map(self.file, _MARKS.get(form, ())))

    def open(self, kind: Any, **options: Any) -> Any:
        return kind.from_pretrained(self.name, revision=self.revision, trust_remote_code=False, **options)

    def network(self, unused: tuple[str, ...] = ("pooler",)) -> tuple[Any, list[str]]:
        """The network without any task's head, on a CUDA device if there is one, and the weights it lacks.

        Only those whose names contain one of `unused` may be lacking: they would hold random numbers.
        """
        import torch
        import transformers

        named = (self.settings("config.json").get("architectures") or [""])[0]
        # One tower of CLIP has a projection that the plain class leaves out.
        kind = getattr(transformers, named) if named.endswith("WithProjection") else transformers.AutoModel
        network, loading = self.open(
            kind, use_safetensors=True, dtype=torch.float32, output_loading_info=True
        )
        absent = sorted(loading["missing_keys"])
        if needed := [key for key in absent if not any(part in key for part in unused)]:
            raise InputError(f"The encoder {self.name!r} lacks weights for {listed(needed, 3)}.")
        return network.eval().to("cuda" if torch.cuda.is_available() else "cpu"), absent


def checkpoint(name: str, revision: str = "") -> Checkpoint:
    """The model at that revision, or as it is today. A folder that has changed since is refused."""
    require("torch", "encoder")
    require("transformers", "encoder")
    if not Path(name).is_dir():
        if Path(name).is_absolute():
            raise InputError(f"The encoder's folder {name} is not there.")
        return Checkpoint(name, revision or _latest_commit(name))
    # A saved model may be opened from another working directory.
    folder = Path(name).resolve()
    # A sentence model keeps each further step in a numbered folder.
    inside = sorted([*folder.glob("[!.]*"), *folder.glob("[0-9]*/[!.]*")])
    files = [file for file in inside if file.suffix in (".json", ".safetensors")]
    now = _content_hash(tuple((file, file.stat().st_mtime_ns, file.stat().st_size) for file in files))
    if revision not in ("", now):
        raise InputError(
            f"The encoder in {folder} has changed since the model was fitted, so its embeddings cannot be "
            "compared with the model's. Put the earlier files back, or fit again."
        )
    return Checkpoint(str(folder), now)


@cache
def _latest_commit(name: str) -> str:
    from transformers.utils import cached_file

    with explained(name):
        # The Hub's cache files each revision in a folder named by its commit.
        return Path(str(cached_file(name, "config.json"))).parent.name


@cache
def _content_hash(files: tuple[tuple[Path, int, int], ...]) -> str:
    digest = hashlib.sha256()
    for path, _, _ in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:40]


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Give one message for a model that cannot be opened, and hide the library's table of unused weights."""
    from safetensors import SafetensorError
    from transformers import logging

    level = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    except InputError:
        raise
    except ImportError as error:
        raise InputError(
            f"The encoder {name!r} needs a further package. {' '.join(str(error).split())}"
        ) from error
    except (OSError, ValueError, RuntimeError, KeyError, SafetensorError) as error:
        raise InputError(
            f"Cannot use {name!r} as an encoder. It must be a model's full name on the Hugging Face Hub, "
            "such as 'facebook/dinov2-small' or, for one of timm, 'timm/resnet18.a1_in1k'; or a "
            f"folder with config.json and safetensors weights. {str(error).partition(chr(10))[0]}"
        ) from error
    finally:
        logging.set_verbosity(level)
