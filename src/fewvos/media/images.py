"""Still pictures, read upright and as 8-bit RGB."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from PIL.ImageFile import ImageFile

from fewvos.errors import FewvosError, cause_of
from fewvos.media.contrast import RawImage, as_picture
from fewvos.media.dates import exif_date
from fewvos.media.paths import EXPORT_TAG, read_head
from fewvos.records import Picture

if TYPE_CHECKING:
    from fewvos.media.tiff import Tiff

MAX_PIXELS = 120_000_000  # above a 108-megapixel phone photograph
_DECODERS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "AVIF", "JPEG2000", "PPM", "GIF")  # EPS would start Ghostscript
_TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_DAMAGED = (OSError, SyntaxError, ValueError, EOFError, RuntimeError, struct.error)
_JPEG_QUALITY = 95

# Pillow warns from 89 megapixels, which is under the limit that `check_size` keeps.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module="PIL.TiffImagePlugin")  # about odd EXIF tags


def check_size(width: int, height: int, name: object) -> None:
    if width * height > MAX_PIXELS:
        raise FewvosError(f"{name} is {width}x{height}, over the limit of {MAX_PIXELS:,} pixels. Scale it down.")


@contextmanager
def opened(source: Path | bytes, name: object = None) -> Iterator[ImageFile]:
    """Open a picture without decoding it. A failure to decode it within the block becomes a FewvosError too."""
    name, decoders = _name(source, name), list(_DECODERS)
    if read_head(source)[4:8] == b"ftyp":
        from pi_heif import register_heif_opener

        register_heif_opener()
        decoders.append("HEIF")
    file = source if isinstance(source, Path) else io.BytesIO(source)
    with explaining_damage(name), Image.open(file, formats=decoders) as image:
        check_size(*image.size, name)
        yield image


@contextmanager
def explaining_damage(name: object) -> Iterator[None]:
    """Turn Pillow's errors into a FewvosError."""
    try:
        yield
    except Image.DecompressionBombError as error:
        raise FewvosError(f"{name} is over the limit of {MAX_PIXELS:,} pixels. Scale it down.") from error
    except UnidentifiedImageError as error:
        raise FewvosError(f"{name} is not a picture that can be read. Save it as JPEG or PNG.") from error
    except _DAMAGED as error:
        raise FewvosError(f"{name} cannot be read ({cause_of(error)}). Replace it with a whole copy.") from error


def is_tiff(source: Path | bytes) -> bool:
    return read_head(source).startswith(_TIFF_MAGIC)


def open_tiff(source: Path | bytes, name: object = None) -> "Tiff":
    from fewvos.media.tiff import Tiff  # loads tifffile

    tiff = Tiff(source, _name(source, name))
    check_size(tiff.width, tiff.height, _name(source, name))
    return tiff


def upright_size(image: Image.Image) -> tuple[int, int]:
    """The (width, height) after EXIF rotation."""
    # Pillow itself reports a TIFF's size after rotation.
    sideways = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    return (image.height, image.width) if sideways else image.size


def picture_size(source: Path | bytes) -> tuple[int, int]:
    """The upright (width, height), without decoding."""
    if is_tiff(source):
        with closing(open_tiff(source)) as tiff:
            return tiff.width, tiff.height
    with opened(source) as image:
        return upright_size(image)


def count_pages(source: Path) -> int:
    """The frames of a stack or an animation; 1 for a plain picture."""
    if is_tiff(source):
        with closing(open_tiff(source)) as tiff:
            return tiff.frames
    with opened(source) as image:
        # A phone's photograph may hold a depth map or a preview as a second page.
        return 1 if image.format in ("MPO", "HEIF") else getattr(image, "n_frames", 1)


def capture_time(source: Path) -> datetime | None:
    """When a photograph was taken, by its EXIF tags."""
    with suppress(FewvosError), opened(source) as image:
        if image.format == "TIFF" or "exif" in image.info:  # Pillow would decode a PNG to look for more
            exif = image.getexif()
            tags = dict(exif) | exif.get_ifd(ExifTags.IFD.Exif)
            if image.format != "TIFF" or ExifTags.Base.DateTimeOriginal in tags:  # else it says when it was saved
                return exif_date({ExifTags.TAGS.get(tag, ""): value for tag, value in tags.items()})
    return None


def read_picture(source: Path | str | bytes, *, name: object = None, page: int = 0) -> Picture:
    """Decode a file, or a file's bytes, which messages then call `name`. `page` is a TIFF stack's frame."""
    source = Path(source) if isinstance(source, str) else source
    if is_tiff(source):
        with closing(open_tiff(source, name)) as tiff:
            return tiff.picture(page)
    return as_picture(read_raw(source, name))


def read_raw(source: Path | bytes, name: object = None) -> RawImage:
    """The first page, upright, at the depth that it is stored at."""
    if is_tiff(source):
        with closing(open_tiff(source, name)) as tiff:
            return tiff.read(0)
    with opened(source, name) as image:
        if image.mode == "RGB" and any(";16" in str(tile.args) for tile in image.tile):  # Pillow keeps only 8 bits
            import cv2

            data = source if isinstance(source, bytes) else source.read_bytes()
            deep = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
            if deep is not None:
                return RawImage(deep[..., ::-1])
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F")):
            return RawImage(np.asarray(image)[..., None])
        if image.mode == "P":
            return RawImage(np.array(image.convert("RGBA").convert("RGB")))  # the direct way warns about transparency
        return RawImage(np.array(image if image.mode == "RGB" else image.convert("RGB")))


def write_picture(path: Path, picture: Picture, *, tagged: bool = False) -> None:
    """Save as the suffix says. A search for footage passes over a `tagged` JPEG or PNG."""
    tags: dict[str, Any] = {}
    if tagged:
        tags["exif"] = Image.Exif()
        tags["exif"][ExifTags.Base.Software] = EXPORT_TAG
    Image.fromarray(picture).save(path, quality=_JPEG_QUALITY, compress_level=1, **tags)


def _name(source: Path | bytes, name: object) -> object:
    return name or (source if isinstance(source, Path) else "The picture")
