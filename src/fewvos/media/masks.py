"""Label maps as palette PNGs, whose index is the class; object maps as 16-bit PNGs; other tools' label arrays."""

import io
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewvos.errors import FewvosError, cause_of
from fewvos.media.images import check_size, opened
from fewvos.records import Labels, ObjectMap


def _voc_palette() -> NDArray[np.uint8]:
    """PASCAL VOC's colours: the index's bits are dealt to red, green and blue in turn, from the top bit down."""
    bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
    return np.concatenate([np.packbits(bits[:, channel::3], axis=1) for channel in range(3)], axis=1)


PALETTE = _voc_palette()  # [256, 3]


def encode_labels(labels: Labels) -> bytes:
    """Build the PNG directly: a mask needs no search for filters or matches, where an image library's time goes."""
    height, width = labels.shape
    # Always 8 bits a pixel: torchvision misreads palette PNGs of fewer.
    # Each row is stored as its difference from the one above (filter 2), which leaves long runs of zeros.
    filtered = np.empty((height, 1 + width), np.uint8)
    filtered[:, 0] = 2
    filtered[0, 1:] = labels[0]
    np.subtract(labels[1:], labels[:-1], out=filtered[1:, 1:])
    deflate = zlib.compressobj(1, strategy=zlib.Z_RLE)
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 3, 0, 0, 0),
        b"PLTE" + PALETTE.tobytes(),
        b"IDAT" + deflate.compress(filtered.data) + deflate.flush(),
        b"IEND",
    )
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def write_labels(path: Path, labels: Labels) -> None:
    path.write_bytes(encode_labels(labels))


def read_labels(source: Path | bytes) -> Labels:
    """Read what `write_labels` wrote. Masks from other tools go through `formats.mask_pictures`."""
    with opened(source) as image:
        if image.mode not in ("P", "L"):
            name = source if isinstance(source, Path) else "The mask"
            raise FewvosError(f"{name} has the mode {image.mode}, not a palette. Save it as an indexed PNG.")
        return np.array(image)


def encode_objects(objects: ObjectMap) -> bytes:
    """A 16-bit grey PNG, whose value is the object's number."""
    buffer = io.BytesIO()
    Image.fromarray(objects.astype(np.uint16, copy=False)).save(buffer, "PNG", compress_type=zlib.Z_RLE)
    return buffer.getvalue()


def write_objects(path: Path, objects: ObjectMap) -> None:
    path.write_bytes(encode_objects(objects))


def read_objects(source: Path | bytes) -> ObjectMap:
    """Read what `write_objects` wrote, or any palette or grey PNG."""
    with opened(source) as image:
        if image.mode not in ("P", "L", "I;16"):
            name = source if isinstance(source, Path) else "The map of objects"
            raise FewvosError(f"{name} has the mode {image.mode}. Save it as a grey or indexed PNG.")
        return np.array(image).astype(np.uint16)


def label_planes(path: Path) -> Iterator[NDArray[Any]]:
    """Each plane [H, W] of a TIFF or a NumPy file, with the values as stored, whatever colours they are shown in.

    Nothing for a colour TIFF or another kind of file.
    """
    suffix = path.suffix.lower()
    if suffix not in (".tif", ".tiff", ".npy"):
        return
    try:
        for planes in [np.load(path, mmap_mode="r", allow_pickle=False)] if suffix == ".npy" else _tiff_arrays(path):
            if planes.ndim < 2 or planes.dtype.kind not in "buif":
                raise ValueError("it holds no array of labels")
            check_size(planes.shape[-1], planes.shape[-2], path)
            yield from map(np.array, planes.reshape(-1, *planes.shape[-2:]))
    except FewvosError:
        raise
    except Exception as error:  # tifffile and its codecs raise errors of many types on a damaged file
        raise FewvosError(
            f"{path} cannot be read as labels ({cause_of(error)}). Save it again as a TIFF or PNG."
        ) from error


def _tiff_arrays(path: Path) -> Iterator[NDArray[Any]]:
    import tifffile

    with tifffile.TiffFile(path, _multifile=False) as file:
        main = file.series[0]
        # tifffile stores a stack of 3 or 4 planes as the colours of one page.
        if main.keyframe.axes.endswith("S") or ("S" in main.keyframe.axes and not file.is_shaped):
            return
        check_size(main.keyframe.imagewidth, main.keyframe.imagelength, path)
        for series in (each for each in file.series if each.keyframe.shape == main.keyframe.shape):
            if series.dataoffset is not None:  # ImageJ gives a stack of over 4 GB a header for its first page only
                stored = np.memmap(path, file.byteorder + series.dtype.char, "r", series.dataoffset, (series.size,))
                yield stored.reshape(-1, main.keyframe.imagelength, main.keyframe.imagewidth)
            else:
                yield from (page.asarray(maxworkers=1) for page in series if page is not None)
