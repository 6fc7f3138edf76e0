import struct
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
from PIL import Image

from subspan import InputError, read
from subspan.errors import DataWarning
from subspan.views import schema_of


def save(path, image, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)


def picture(width=20, height=10):
    """White on the left, black on the right."""
    return Image.fromarray(np.repeat([[255] * (width // 2) + [0] * (width // 2)], height, 0).astype(np.uint8))


def test_mixed_sizes_formats_and_modes_show_the_same_picture():
    turned = Image.Exif()
    turned[0x0112] = 6
    save("pics/a.png", picture())
    save("pics/b.JPG", picture(400, 200).convert("CMYK"))
    save("pics/c.gif", picture().convert("P"))
    save("pics/d.tif", Image.fromarray(np.asarray(picture()).astype(np.uint16) * 16))
    save("pics/e.png", Image.merge("LA", [Image.new("L", (20, 10)), picture().point(lambda v: 255 - v)]))
    save("pics/f.jpg", picture().rotate(90, expand=True), exif=turned, quality=95)
    save("pics/more/g.bmp", picture().convert("1"))
    Path("pics/.DS_Store").touch()
    Path("pics/notes.doc").touch()
    with pytest.warns(DataWarning, match=r"left out: 'notes.doc'\."):
        table = read("pics")["pics"]
    assert table.ids.tolist() == ["a.png", "b.JPG", "c.gif", "d.tif", "e.png", "f.jpg", "more/g.bmp"]
    assert table.values.shape == (7, 10, 20)
    assert np.abs(table.values - np.asarray(picture(), float)).mean(axis=(1, 2)).max() < 5


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_an_image_has_the_same_pixels_whatever_is_beside_it(mode):
    noise = np.random.default_rng(0).integers(0, 255, (300, 200, 3), np.uint8)
    for name, size in {"old/a.jpg": 300, "old/b.png": 30, "old/c.png": 40, "new/z.png": 7}.items():
        save(name, Image.fromarray(noise[:size, :size]).convert(mode))
    Path("new/a.jpg").write_bytes(Path("old/a.jpg").read_bytes())
    old = read("old")
    model = SimpleNamespace(schema_=schema_of(old.views()))
    for files in (["new"], ["new/a.jpg"], ["new/a.jpg", "new/z.png"]):
        np.testing.assert_array_equal(read(files, like=model)["old"].values[0], old["old"].values[0])


def test_a_broken_image_is_named():
    save("pics/a.png", picture())
    Path("pics/b.png").write_bytes(Path("pics/a.png").read_bytes()[:50])
    with pytest.raises(InputError, match=r"b\.png is damaged"):
        read("pics")


def test_images_join_their_captions_and_subfolders_are_labels():
    for name in ("cats/1", "cats/2", "dogs/1"):
        save(f"pics/{name}.png", picture())
        Path(f"captions/{name}").parent.mkdir(parents=True, exist_ok=True)
        Path(f"captions/{name}.txt").write_text(f"\ufeffa caf\xe9 with {name}", "utf-8")
    data = read("pics", "captions")
    assert data.views().mask.all()
    assert data["captions"].values[0] == "a caf\xe9 with cats/1"
    assert data.labels.to_dict() == {"cats/1": "cats", "cats/2": "cats", "dogs/1": "dogs"}


def test_a_folder_of_tables_is_refused():
    Path("tables").mkdir()
    Path("tables/a.csv").touch()
    with pytest.raises(InputError, match="one by one"):
        read("tables")


SHADES = np.arange(200, dtype=np.uint16).reshape(10, 20, 1) * np.array([20, 15, 10], np.uint16)


def deep_png(values):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    parts = {
        b"IHDR": struct.pack(">2I5B", 20, 10, 16, 2, 0, 0, 0),
        b"IDAT": zlib.compress(rows),
        b"IEND": b"",
    }
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*part) for part in parts.items())


def test_16_bit_colour_keeps_its_shades():
    Path("pics").mkdir()
    Path("pics/a.png").write_bytes(deep_png(SHADES))
    Path("pics/b.ppm").write_bytes(b"P6\n20 10\n65535\n" + SHADES.astype(">u2").tobytes())
    tifffile.imwrite("pics/c.tif", SHADES, photometric="rgb", compression="zlib")
    tifffile.imwrite("pics/d.tif", np.moveaxis(SHADES, -1, 0), photometric="rgb", planarconfig="separate")
    tifffile.imwrite("pics/e.tif", SHADES.astype(np.float32), photometric="rgb")
    tifffile.imwrite("pics/f.tif", SHADES[::-1, ::-1], photometric="rgb", extratags=[(274, "H", 1, 3)])
    for image in read("pics")["pics"].values:
        np.testing.assert_allclose(image, SHADES / SHADES.max() * 255, atol=0.51)


def test_pages_are_samples_alone_and_channels_in_a_folder():
    pages = np.random.default_rng(0).integers(0, 255, (6, 2, 10, 20), np.uint8)
    tifffile.imwrite("stack.tif", pages[:, 0], imagej=True)
    first, *rest = map(Image.fromarray, pages[:, 0])
    first.save("packed.tif", save_all=True, append_images=rest, compression="tiff_lzw")
    for name in ("stack", "packed"):
        np.testing.assert_array_equal(read(f"{name}.tif")[name].values, pages[:, 0])
    tifffile.imwrite("cells.tif", pages, imagej=True, metadata={"axes": "TCYX"})
    Path("cells").mkdir()
    for at, channels in enumerate(pages):
        tifffile.imwrite(f"cells/{at}.tif", channels, planarconfig="separate" if at % 2 else None)
    for path in ("cells.tif", "cells"):
        data = read(path)
        assert list(data) == ["cells:channel1", "cells:channel2"]
        np.testing.assert_array_equal(data["cells:channel2"].values, pages[:, 1])
    later = read("cells/4.tif", like=SimpleNamespace(schema_=schema_of(data.views())))
    np.testing.assert_array_equal(later["cells:channel2"].values, pages[4:5, 1])
