"""Label maps as palette PNGs, whose index is the class."""

import struct
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewvos.errors import FewvosError
from fewvos.media.images import opened
from fewvos.records import Labels


def _voc_palette() -> NDArray[np.uint8]:
    """PASCAL VOC's colours: the index's bits are dealt to red, green and blue in turn, from the top bit down."""
    bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
    return np.concatenate([np.packbits(bits[:, channel::3], axis=1) for channel in range(3)], axis=1)


PALETTE = _voc_palette()  # [256, 3]


def encode_labels(labels: Labels) -> bytes:
    """Build the PNG directly: a mask needs no search for filters or matches, where an image library's time goes."""
    height, width = labels.shape
    depth, rows = _packed(labels)
    # Each row is stored as its difference from the one above (filter 2), which leaves long runs of zeros.
    filtered = np.empty((height, 1 + rows.shape[1]), np.uint8)
    filtered[:, 0] = 2
    filtered[0, 1:] = rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    deflate = zlib.compressobj(1, strategy=zlib.Z_RLE)
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", width, height, depth, 3, 0, 0, 0),
        b"PLTE" + PALETTE[: 1 << depth].tobytes(),
        b"IDAT" + deflate.compress(filtered.data) + deflate.flush(),
        b"IEND",
    )
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def _packed(labels: Labels) -> tuple[int, NDArray[np.uint8]]:
    """The bits that a pixel needs, and the rows at that depth. The time to deflate goes with the bytes."""
    top = labels.max()
    if top <= 1:
        return 1, np.packbits(labels, axis=1)
    if top > 15:
        return 8, labels
    even = np.pad(labels, ((0, 0), (0, 1))) if labels.shape[1] % 2 else labels
    pairs = np.ascontiguousarray(even, np.uint8).view("<u2")
    return 4, (pairs * np.uint16(0x1001) >> 8).astype(np.uint8)  # the first pixel lands in the high half of the byte


def write_labels(path: Path, labels: Labels) -> None:
    path.write_bytes(encode_labels(labels))


def read_labels(source: Path | bytes) -> Labels:
    """Read what `write_labels` wrote. Masks from other tools go through `formats.mask_pictures`."""
    with opened(source) as image:
        if image.mode not in ("P", "L"):
            name = source if isinstance(source, Path) else "The mask"
            raise FewvosError(f"{name} has the mode {image.mode}, not a palette. Save it as an indexed PNG.")
        return np.array(image)
