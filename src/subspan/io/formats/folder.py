"""Images and text documents, one sample to a file."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from subspan.arrays import Array
from subspan.blocks import map_blocks, row_blocks
from subspan.errors import InputError, listed, warn
from subspan.io.dataset import Contents
from subspan.io.limits import check_size, reading
from subspan.io.names import composed
from subspan.io.options import Options
from subspan.views import Table

IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".pgm", ".ppm")
_DOCUMENTS = (".txt", ".text", ".md", ".rst", ".eml", "")
_LITTER = ("thumbs.db", "desktop.ini", "__macosx")
_IMAGE_SIZE = 64
_ORIENTATION = 0x0112


def read_folder(folder: Path, options: Options) -> Contents:
    """The images at any depth, or the documents if there are more of those. Their paths are the ids."""
    inside = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    files = sorted(file for file in inside if not any(_is_litter(part) for part in file.parts))
    images, documents = ([f for f in files if f.suffix.lower() in kinds] for kinds in (IMAGES, _DOCUMENTS))
    taken = images if len(images) >= len(documents) else documents
    if not taken:
        held = f"only {listed(map(str, files), 3)}; name files one by one" if files else "no files"
        raise InputError(f"The folder {folder} holds no images or text documents, {held}.")
    if skipped := sorted(set(files) - set(taken)):
        warn(f"In {folder}, these files are of another kind, and are left out: {listed(map(str, skipped))}.")
    paths, ids = [folder / file for file in taken], [composed(file.as_posix()) for file in taken]
    contents = (read_images if taken is images else _read_documents)(paths, ids, folder, options)
    classes = pd.Series([file.parent.as_posix() for file in taken], ids, name="subfolder")
    if classes.nunique() > 1 and "." not in set(classes):
        contents.labels = classes
    return contents


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name.lower() in _LITTER


def _read_documents(paths: list[Path], ids: list[str], source: Path, options: Options) -> Contents:
    texts = np.empty(len(paths), object)
    for at, path in enumerate(paths):
        with reading(path):
            texts[at] = path.read_text(options.text_encoding)
    table = Table(texts, pd.Index(ids, dtype=object), source=str(source))
    return Contents(source, {"": table}, ["text documents, named by their files"], file_ids=True)


def read_images(paths: list[Path], ids: list[str], source: Path, options: Options) -> Contents:
    """One uint8 stack. For a model, each image goes straight to the fitted size and colours."""
    fitted = [view.row_shape for view in options.known.values() if view.form == "images"]
    named = options.known.get(options.name)
    shape = named.row_shape if named and named.form == "images" else fitted[0] if fitted else None
    shape = shape or _common_shape(paths, options.image_size or _IMAGE_SIZE)
    check_size(len(paths) * int(np.prod(shape)), source)
    stack = np.empty((len(paths), *shape), np.uint8)

    def load(block: slice) -> None:
        for at in range(block.start, block.stop):
            stack[at] = _pixels(paths[at], shape)

    list(map_blocks(load, row_blocks(len(paths), 1, 32), "Reading images"))
    colours = "colour" if len(shape) == 3 else "grey"
    if not fitted and len(shape) == 3 and all((image == image[..., :1]).all() for image in stack):
        stack, colours = stack[..., 0].copy(), "grey"
    table = Table(stack, pd.Index(ids, dtype=object), source=str(source))
    notes = [f"images, named by their files, as {colours} {shape[1]} wide and {shape[0]} high"]
    return Contents(source, {"": table}, notes, file_ids=True)


def _open(path: Path) -> Any:
    from PIL import Image

    kinds = Image.registered_extensions()
    return Image.open(path, formats=sorted({kinds[suffix] for suffix in IMAGES if suffix in kinds} - {"MPO"}))


def _common_shape(paths: list[Path], longest: int) -> tuple[int, ...]:
    """The median height and width, shrunk to `longest`, and three colours unless every image is grey."""
    sizes, modes = [], set()
    for path in paths:
        with reading(path), _open(path) as image:
            lies_on_its_side = image.format != "PNG" and image.getexif().get(_ORIENTATION, 1) > 4
            sizes.append(image.size if lies_on_its_side else image.size[::-1])
            modes.add(image.mode)
    size = np.median(sizes, axis=0)
    height, width = np.maximum(1, np.round(size * min(1, longest / size.max()))).astype(int).tolist()
    return (height, width) if all(mode[0] in "1LIF" for mode in modes) else (height, width, 3)


def _pixels(path: Path, shape: tuple[int, ...]) -> Array:
    from PIL import Image, ImageOps

    with reading(path), _open(path) as file:
        # JPEG decodes several times faster at a fraction of its size.
        file.draft(None, (4 * max(shape), 4 * max(shape)))
        image = ImageOps.exif_transpose(file)
        if image.mode[0] in "IF":
            # Cameras fill any part of 16 bits, so the brightest pixel becomes white.
            deep = np.nan_to_num(np.asarray(image, np.float64), posinf=0, neginf=0)
            deep -= min(0, deep.min())
            image = Image.fromarray(np.round(deep * (255 / (deep.max() or 1))).astype(np.uint8))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        image = image.convert("RGB").resize((shape[1], shape[0]), Image.Resampling.BICUBIC, reducing_gap=3)
        return np.asarray(image if len(shape) == 3 else image.convert("L"))
