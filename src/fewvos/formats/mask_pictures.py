"""A mask file in any mode that a tool may save, reduced to its few distinct values."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from fewvos.errors import FewvosError
from fewvos.media.images import opened
from fewvos.media.labels import values_in

Colour: TypeAlias = tuple[int, int, int]
Value: TypeAlias = int | Colour  # an index or a grey level, or a colour

SMALL_NUMBERS = 32  # grey values under this are class numbers: nobody paints in them, since they look black
_SOLID_SHARE = 0.25  # of a painted value's pixels, at least so many lie amid their like; of a soft edge's, almost none
_JPEG_TOLERANCE = 48  # how far JPEG's ringing strays from a flat tone, away from its edge
_JPEG_STRAYS = 0.01


@dataclass(frozen=True, eq=False)
class MaskPicture:
    codes: NDArray[np.uint8]  # [H, W]
    values: dict[int, Value]  # what each code that occurs stands for


def read_mask(path: Path, named: int = 0) -> MaskPicture:
    """`named` is how many classes have names: values up to it are class numbers, however thinly they are drawn."""
    image: Image.Image
    with opened(path) as image:
        is_jpeg = image.format in ("JPEG", "MPO")
        ImageOps.exif_transpose(image, in_place=True)
        if is_jpeg:
            return _two_tones(np.asarray(image.convert("RGB")), path)
        if image.mode == "P" and not _is_grey_ramp(image):
            return _coded(np.asarray(image), path)
        if image.mode == "P":
            image = image.convert("RGBA").convert("LA")
        if image.mode in ("1", "L"):
            return _grey(np.asarray(image.convert("L")), path, named)
        if image.mode.startswith(("I", "F")):
            deep = np.asarray(image)
            scale = (
                255 / deep.max()
                if deep.max() == 65_535 or (image.mode == "F" and deep.max() > 0 and deep.max() <= 1)
                else 1
            )
            return _grey(np.rint(deep * scale).astype(np.int64), path, named)
        rgba = np.array(image.convert("RGBA"))
    rgb, alpha = rgba[..., :3], rgba[..., 3]
    if alpha.min() <= alpha.max() // 2:  # the painted part is the opaque one
        painted = alpha > alpha.max() // 2
        colours = np.unique(_packed(rgb)[painted])
        if not colours.any() or len(colours) > 255:  # a black brush, or a cut-out of the photograph
            return _coded(painted, path)
        rgb[~painted] = 0
    if image.mode == "LA":
        return _grey(rgb[..., 0], path, named)
    return _coloured(rgb, path, named)


def _is_grey_ramp(image: Image.Image) -> bool:
    """An optimiser stores a soft grey mask with a palette, whose indices then mean nothing."""
    used = np.flatnonzero(image.histogram())
    palette = np.resize(np.array(image.getpalette() or [0], np.uint8), (256, 3))[used]
    return len(used) > 8 and len(np.unique(palette, axis=0)) > 8 and bool((palette == palette[:, :1]).all())


def _coded(pixels: NDArray[Any], path: Path) -> MaskPicture:
    if pixels.dtype in (np.uint8, np.bool_):
        codes = pixels.astype(np.uint8)
        return MaskPicture(codes, {code: code for code in values_in(codes)})
    values = _distinct(pixels)
    if len(values) > 256:
        raise FewvosError(f"{path} has {len(values):,} different values, so it is not a mask. Give each class one.")
    return MaskPicture(np.searchsorted(values, pixels).astype(np.uint8), dict(enumerate(values.tolist())))


def _grey(levels: NDArray[Any], path: Path, named: int) -> MaskPicture:
    mask = _coded(levels, path)
    values = [value for value in mask.values.values() if isinstance(value, int)]
    if len(values) < 3 or all(value == 255 or value <= max(named, SMALL_NUMBERS) for value in values):
        return mask
    solid, top = _solid(levels), values[-1]
    between = [value for value in values[1:-1] if value > SMALL_NUMBERS and value not in solid]
    if not between or (len(between) < 3 and len(solid) > 2):
        return mask
    if _flat(levels).mean() < _SOLID_SHARE:
        raise FewvosError(f"{path} looks like a photograph, not a mask. Give each class one flat value.")
    inner = solid[(solid > SMALL_NUMBERS) & (solid < top - SMALL_NUMBERS)]
    if not len(inner):
        return _coded(levels > top / 2, path)
    return _coded(solid[np.abs(np.arange(top + 1)[:, None] - solid).argmin(axis=1)][levels], path)


def _coloured(rgb: NDArray[np.uint8], path: Path, named: int) -> MaskPicture:
    packed = _packed(rgb)
    colours = _distinct(packed)
    channels = _unpacked(colours)
    if (channels == channels[:, :1]).all():
        grey = _grey(rgb[..., 0], path, named)
        return MaskPicture(
            grey.codes, {code: (v, v, v) if isinstance(v, int) else v for code, v in grey.values.items()}
        )
    kept = colours
    if len(colours) > 2:
        solid = _solid(packed)
        if len(colours) > 256 and (_flat(packed).mean() < _SOLID_SHARE or not 2 <= len(solid) <= 256):
            raise FewvosError(f"{path} has {len(colours):,} colours, so it is not a mask. Give each class one colour.")
        if len(solid) >= 2 and (len(colours) > 256 or _are_blends(np.setdiff1d(colours, solid), solid)):
            kept = solid
    tones = _unpacked(kept)
    nearest = np.stack([((channels - tone) ** 2).sum(axis=1) for tone in tones]).argmin(axis=0).astype(np.uint8)
    values: dict[int, Value] = {code: (red, green, blue) for code, (red, green, blue) in enumerate(tones.tolist())}
    return MaskPicture(nearest[np.searchsorted(colours, packed)], values)


def _are_blends(others: NDArray[Any], solid: NDArray[Any]) -> bool:
    """Whether the colours that fill no area are soft edges, and not thin classes: most lie between two solid ones."""
    if len(others) < 3:
        return False
    points, tones = _unpacked(others).astype(np.float32), _unpacked(solid).astype(np.float32)
    to_tones = np.linalg.norm(points[:, None] - tones, axis=2)
    apart = np.linalg.norm(tones[:, None] - tones, axis=2)
    detours = [(row[:, None] + row - apart).min() for row in to_tones]
    return bool(np.median(detours) < 1)


def _two_tones(rgb: NDArray[np.uint8], path: Path) -> MaskPicture:
    """JPEG smears values, so only a dark background with one tone on it can be told apart again."""
    brightness = rgb.max(axis=2)
    if brightness.max() == 0:
        return _coded(brightness, path)
    tone = np.median(rgb[brightness > brightness.max() // 2], axis=0).astype(np.float32)
    # Colour is stored at half size, so the edge is placed by luma.
    luma = np.array([0.299, 0.587, 0.114], np.float32)
    painted = rgb @ luma > tone @ luma / 2
    amid = np.pad(_flat(np.pad(_flat(painted), 1)), 1)
    amid &= np.pad(_flat(painted), 1)
    strays = amid & (np.abs(rgb - painted[..., None] * tone).max(axis=2) > _JPEG_TOLERANCE)
    if brightness.max() < _JPEG_TOLERANCE or strays.sum() > _JPEG_STRAYS * painted.sum():
        raise FewvosError(
            f"{path} is a JPEG that is not one bright tone on black, and JPEG smears values too much "
            "to tell classes apart. Save the mask as PNG from the tool that drew it."
        )
    return _coded(painted, path)


def _flat(pixels: NDArray[Any]) -> NDArray[np.bool_]:
    """[H - 2, W - 2]: whether a pixel equals its four neighbours."""
    centre = pixels[1:-1, 1:-1]
    across = (centre == pixels[1:-1, :-2]) & (centre == pixels[1:-1, 2:])
    return across & (centre == pixels[:-2, 1:-1]) & (centre == pixels[2:, 1:-1])


def _solid(pixels: NDArray[Any]) -> NDArray[np.int64]:
    """The values that fill areas."""
    values, counts = np.unique(pixels, return_counts=True)
    flat, flat_counts = np.unique(pixels[1:-1, 1:-1][_flat(pixels)], return_counts=True)
    return flat[flat_counts >= _SOLID_SHARE * counts[np.searchsorted(values, flat)]].astype(np.int64)


def _distinct(pixels: NDArray[Any]) -> NDArray[Any]:
    line = pixels.ravel()
    return np.unique(line[np.append(True, line[1:] != line[:-1])])  # one pixel of each run is enough to sort


def _packed(rgb: NDArray[np.uint8]) -> NDArray[np.int32]:
    red, green, blue = (rgb[..., channel].astype(np.int32) for channel in range(3))
    return red << 16 | green << 8 | blue


def _unpacked(colours: NDArray[Any]) -> NDArray[np.int32]:
    return (colours[:, None] >> np.array([16, 8, 0]) & 255).astype(np.int32)
