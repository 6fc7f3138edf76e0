"""Images: one sample to a file, or to a page of a lone TIFF."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tifffile
from PIL import Image, ImageOps

from subspan.arrays import Array
from subspan.blocks import map_blocks, row_blocks
from subspan.errors import InputError
from subspan.io.dataset import Contents
from subspan.io.files import IMAGES
from subspan.io.limits import check_size, reading
from subspan.io.options import Options
from subspan.views import Table

_IMAGE_SIZE, _ENCODER_SIZE = 64, 224
_ORIENTATION = 0x0112
_CHANNEL = ":channel"
Shape = tuple[int, ...]


def read(path: Path, options: Options) -> Contents:
    """A lone file's pages are samples, unless they are the channels that a model was fitted on."""
    n_pages, n_channels = _survey(path)[2:]
    if n_pages == n_channels or (any(_CHANNEL in name for name in options.known) and n_channels == 1):
        return read_images([path], [path.name], path, options)
    shape = _fitted_shape(options) or _common_shape([_survey(path)], options)
    check_size(n_pages * math.prod(shape), path)
    pages = np.stack([_pixels(image, shape) for image in _pages(path, shape)])
    stack = pages.reshape(-1, n_channels, *shape)
    return _contents(stack, None, path, options, "a sample on each page")


def read_images(paths: list[Path], ids: list[str], source: Path, options: Options) -> Contents:
    """A uint8 stack for each channel. For a model, images go straight to the fitted size and colours."""
    surveys = list(map(_survey, paths))
    shape, n_pages = _fitted_shape(options) or _common_shape(surveys, options), surveys[0][2]
    if _fitted_shape(options) and not any(_CHANNEL in name for name in options.known):
        n_pages = 1
    elif other := next((path for path, own in zip(paths, surveys, strict=True) if own[2] != n_pages), None):
        raise InputError(
            f"Pages are channels, but {paths[0]} has {n_pages} and {other} has {_survey(other)[2]}."
        )
    check_size(len(paths) * n_pages * math.prod(shape), source)
    stack = np.empty((len(paths), n_pages, *shape), np.uint8)

    def load(block: slice) -> None:
        for at in range(block.start, block.stop):
            with reading(paths[at]):
                stack[at] = [_pixels(image, shape) for image in _pages(paths[at], shape)][:n_pages]

    list(map_blocks(load, row_blocks(len(paths), 1, 32), "Reading images"))
    contents = _contents(stack, pd.Index(ids, dtype=object), source, options, "named by their files")
    contents.file_ids = True
    return contents


def _contents(stack: Array, ids: pd.Index | None, source: Path, options: Options, note: str) -> Contents:
    if not _fitted_shape(options) and stack.ndim == 5 and all((one == one[..., :1]).all() for one in stack):
        stack = stack[..., 0]
    n_channels, height, width = stack.shape[1:4]
    keys = [f"{_CHANNEL}{at + 1}" for at in range(n_channels)] if n_channels > 1 else [""]
    tables = {
        key: Table(np.ascontiguousarray(stack[:, at]), ids, source=str(source)) for at, key in enumerate(keys)
    }
    notes = [f"images, {note}, as {'colour' if stack.ndim == 5 else 'grey'} {width} wide and {height} high"]
    return Contents(source, tables, notes + [f"a view for each of {n_channels} channels"] * (n_channels > 1))


def _fitted_shape(options: Options) -> Shape | None:
    fitted = {name: view.row_shape for name, view in options.known.items() if view.form == "images"}
    return fitted.get(options.name) or next(iter(fitted.values()), None)


def _common_shape(surveys: list[tuple], options: Options) -> Shape:
    """The median height and width, shrunk, and three colours unless every image is grey."""
    size = np.median([survey[0] for survey in surveys], axis=0)
    if options.for_encoder and not options.image_size:
        factor = _ENCODER_SIZE / size.min()
    else:
        factor = (options.image_size or _IMAGE_SIZE) / size.max()
    height, width = np.maximum(1, np.round(size * min(1, factor))).astype(int).tolist()
    return (height, width, 3) if any(survey[1] for survey in surveys) else (height, width)


def _open(path: Path) -> Any:
    kinds = Image.registered_extensions()
    return Image.open(path, formats=sorted({kinds[suffix] for suffix in IMAGES if suffix in kinds} - {"MPO"}))


def _is_tiff(path: Path) -> bool:
    return path.suffix.lower() in (".tif", ".tiff")


def _full_pages(file: Any) -> list[Any]:
    """A TIFF's pages without its thumbnails."""
    return [page for page in file.pages if page.shape == file.pages.first.shape]


def _is_colour(page: Any) -> bool:
    return page.photometric not in (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.MINISWHITE)


def _survey(path: Path) -> tuple[Shape, bool, int, int]:
    """Height and width, whether it has colour, its pages, and how many of those in a row are channels."""
    with reading(path):
        if not _is_tiff(path):
            with _open(path) as image:
                lies_on_its_side = image.format != "PNG" and image.getexif().get(_ORIENTATION, 1) > 4
                return image.size if lies_on_its_side else image.size[::-1], image.mode[0] not in "1LIF", 1, 1
        with tifffile.TiffFile(path) as file:
            page, series, n_pages = file.pages.first, file.series[0], len(_full_pages(file))
            size = (page.imagelength, page.imagewidth)[:: -1 if page.tags.valueof(_ORIENTATION, 1) > 4 else 1]
            planes = page.samplesperpixel if _has_planes(page) else 1
            has_channels = series.axes[1:].endswith("CYX")
            return size, _is_colour(page), n_pages * planes, series.shape[-3] if has_channels else planes


def _has_planes(page: Any) -> bool:
    """Whether one page holds several channels that are neither colours nor transparency."""
    return page.samplesperpixel > 1 and not _is_colour(page) and not any(page.extrasamples)


def _pages(path: Path, shape: Shape) -> Iterator[Any]:
    """Each page as an upright 8-bit image."""
    if not _is_tiff(path):
        yield _page(path, 0, shape)
        return
    with tifffile.TiffFile(path) as file:
        for page in _full_pages(file):
            is_plain = page.photometric in (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.RGB)
            is_plain &= page.tags.valueof(_ORIENTATION, 1) == 1 and page.bitspersample % 8 == 0
            if not is_plain or page.compression not in tifffile.TIFF.DECOMPRESSORS:
                yield _page(path, page.index, shape)
                continue
            check_size(8 * page.size, path)
            values = np.moveaxis(page.asarray(), 0, -1) if page.axes[0] == "S" else page.asarray()
            yield from map(_eight_bit, np.moveaxis(values, -1, 0) if _has_planes(page) else [values])


def _page(path: Path, number: int, shape: Shape) -> Any:
    with _open(path) as file:
        file.seek(number)
        # JPEG decodes several times faster at a fraction of its size.
        file.draft(None, (4 * max(shape), 4 * max(shape)))
        other_bytes = [_for_other_bytes(tile) for tile in file.tile] if file.mode[:3] == "RGB" else []
        if (
            file.format == "PPM"
            and file.mode == "RGB"
            and file.tile[0][0] == "ppm"
            and file.tile[0][3][1] > 255
        ):
            deep = np.fromfile(path, ">u2", 3 * file.width * file.height, offset=file.tile[0][2])
            return _eight_bit(deep.reshape(file.height, file.width, 3))
        image = ImageOps.exif_transpose(file)
    if other_bytes and all(other_bytes):
        with _open(path) as file:
            file.seek(number)
            file.tile = other_bytes
            return _eight_bit(256 * np.asarray(image, np.uint16) + np.asarray(ImageOps.exif_transpose(file)))
    return _eight_bit(np.asarray(image)) if image.mode[0] in "IF" else image


def _for_other_bytes(tile: Any) -> Any:
    """Of 16-bit colour Pillow keeps the high bytes. Told the opposite byte order, it gives the low ones."""
    mode, *rest = [tile.args] if isinstance(tile.args, str) else tile.args or [""]
    if not isinstance(mode, str) or mode[:-1] not in ("RGB;16", "RGBA;16"):
        return None
    return tile._replace(args=(mode[:-1] + ("L" if mode[-1] == "B" else "B"), *rest))


def _eight_bit(values: Array) -> Any:
    """Cameras fill any part of 16 bits, so the brightest pixel becomes white."""
    if values.dtype == np.uint8:
        return Image.fromarray(values)
    deep = np.nan_to_num(np.array(values, np.float64), posinf=0, neginf=0)
    has_alpha = deep.ndim == 3 and deep.shape[2] in (2, 4)
    for part in (deep[..., :-1], deep[..., -1]) if has_alpha else (deep,):
        part -= min(0, part.min())
        part *= 255 / (part.max() or 1)
    return Image.fromarray(np.round(deep).astype(np.uint8))


def _pixels(image: Any, shape: Shape) -> Array:
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("RGB").resize((shape[1], shape[0]), Image.Resampling.BICUBIC, reducing_gap=3)
    return np.asarray(image if len(shape) == 3 else image.convert("L"))
