"""Still pictures, read upright and as 8-bit RGB."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from PIL.ImageFile import ImageFile

from fewvos.errors import FewvosError
from fewvos.records import Picture

MAX_PIXELS = 120_000_000  # above a 108-megapixel phone photograph
_DECODERS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "AVIF", "JPEG2000", "PPM", "GIF")  # EPS would start Ghostscript
_CLIPPED_PERCENT = 0.1  # at each end, so that a few dead or hot pixels do not take the whole range
_NARROW_RANGE = 64  # of 256: what a sensor of 14 bits or fewer fills
_JPEG_QUALITY = 95

# Pillow warns from 89 megapixels, which is under the limit that `check_size` keeps.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def check_size(width: int, height: int, name: object) -> None:
    if width * height > MAX_PIXELS:
        raise FewvosError(f"{name} is {width}x{height}, over the limit of {MAX_PIXELS:,} pixels. Scale it down.")


@contextmanager
def opened(source: Path | bytes, name: object = None) -> Iterator[ImageFile]:
    """Open a picture without decoding it. A failure to decode it within the block becomes a FewvosError too."""
    name = name or (source if isinstance(source, Path) else "The picture")
    try:
        with Image.open(source if isinstance(source, Path) else io.BytesIO(source), formats=_DECODERS) as image:
            check_size(*image.size, name)
            yield image
    except Image.DecompressionBombError as error:
        raise FewvosError(f"{name} is over the limit of {MAX_PIXELS:,} pixels. Scale it down.") from error
    except UnidentifiedImageError as error:
        raise FewvosError(f"{name} is not a picture that can be read. Save it as JPEG or PNG.") from error
    except (OSError, SyntaxError, ValueError, EOFError, struct.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise FewvosError(f"{name} cannot be read ({cause}). Replace it with a whole copy.") from error


def upright_size(image: Image.Image) -> tuple[int, int]:
    """The (width, height) after EXIF rotation."""
    # Pillow itself reports a TIFF's size after rotation.
    sideways = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    return (image.height, image.width) if sideways else image.size


def read_picture(source: Path | str | bytes, *, name: object = None, page: int = 0) -> Picture:
    """Decode a file, or a file's bytes, which messages then call `name`."""
    with opened(Path(source) if isinstance(source, str) else source, name) as image:
        if page:
            image.seek(page)
        is_deep_colour = not page and image.mode == "RGB" and any(";16" in str(tile.args) for tile in image.tile)
        ImageOps.exif_transpose(image, in_place=True)
        if is_deep_colour and np.ptp(np.asarray(image)) < _NARROW_RANGE:  # Pillow has kept only the top 8 of 16 bits
            import cv2

            data = source if isinstance(source, bytes) else Path(source).read_bytes()
            deep = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
            if deep is not None:
                return stretched(deep[..., ::-1])
        if image.mode.startswith(("I", "F")):
            return stretched(np.asarray(image))
        if image.mode == "P":
            return np.array(image.convert("RGBA").convert("RGB"))  # the direct way warns about transparency
        return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def stretched(deep: NDArray[Any]) -> Picture:
    """Spread the used range of a picture [H, W] or [H, W, 3] over 8 bits: thermal and medical data fill few of 16."""
    values = np.nan_to_num(deep.astype(np.float32), posinf=0, neginf=0)
    low, high = np.percentile(values[::2, ::2], [_CLIPPED_PERCENT, 100 - _CLIPPED_PERCENT])
    if high <= low:
        low, high = values.min(), values.max()
    scaled = np.clip((values - float(low)) * (255 / (float(high - low) or 1)) + 0.5, 0, 255).astype(np.uint8)
    return np.stack([scaled] * 3, axis=-1) if scaled.ndim == 2 else np.ascontiguousarray(scaled)


def write_picture(path: Path, picture: Picture) -> None:
    """Save as the suffix says."""
    Image.fromarray(picture).save(path, quality=_JPEG_QUALITY, compress_level=1)
