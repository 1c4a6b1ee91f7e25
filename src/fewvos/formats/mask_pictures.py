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
from fewvos.media.masks import label_planes

Colour: TypeAlias = tuple[int, int, int]
Value: TypeAlias = int | Colour  # an index or a grey level, or a colour

BLACK, WHITE = (0, 0, 0), (255, 255, 255)
STRAY_SHARE = 0.05  # of the painted area, at most
SMALL_NUMBERS = 32  # grey values under this are class numbers: nobody paints in them, since they look black
_SOLID_SHARE = 0.25  # of a painted value's pixels, at least so many lie amid their like; of a soft edge's, almost none
_JPEG_TOLERANCE = 48  # how far JPEG's ringing strays from a flat tone, away from its edge
_JPEG_STRAYS = 0.01
_STRAY_PIXELS = 32
_PIECES_SAMPLED = 16  # values
_MAIN_PIECE, _SMALLEST_OBJECT, _WHOLE_SHARE = 0.9, 4, 0.7  # of a value's pixels; pixels; of the values


@dataclass(frozen=True, eq=False)
class MaskPicture:
    codes: NDArray[np.uint8] | NDArray[np.uint16]  # [H, W]; 16 bits only for over 256 values
    values: dict[int, Value]  # what each code that occurs stands for


def read_mask(path: Path, named: int = 0) -> MaskPicture:
    """`named` is how many classes have names: values up to it are class numbers, however thinly they are drawn."""
    if (plane := next(label_planes(path), None)) is not None:
        return from_stored_values(plane, path, named)
    image: Image.Image
    with opened(path) as image:
        is_jpeg = image.format in ("JPEG", "MPO")
        ImageOps.exif_transpose(image, in_place=True)
        if is_jpeg:
            return _two_tones(np.asarray(image.convert("RGB")), path)
        if image.mode == "P" and _indices_are_labels(image):
            return _coded(np.asarray(image), path)
        if image.mode in ("1", "L") or image.mode.startswith(("I", "F")):
            return from_stored_values(np.asarray(image.convert("L") if image.mode == "1" else image), path, named)
        rgba = np.array(image.convert("RGBA"))
    rgb, alpha = rgba[..., :3], rgba[..., 3]
    painted = alpha > (_highest(alpha) // 2 if alpha.min() < 255 else 0)
    if np.count_nonzero(~painted) > few_pixels(alpha.size):  # the painted part is the opaque one
        colours = _packed(rgb)[painted]
        is_black_brush = np.count_nonzero(colours) <= min(few_pixels(alpha.size), len(colours) // 2)
        if is_black_brush or len(np.unique(colours)) > 255:  # or a cut-out of the photograph
            return _coded(painted, path)
    rgb[~painted] = 0
    return _grey(rgb[..., 0], path, named) if image.mode == "LA" else _coloured(rgb, path, named)


def from_stored_values(plane: NDArray[Any], path: Path, named: int = 0) -> MaskPicture:
    """Of any type of number. Probabilities and the full range of 16 bits are grey levels; all else is labels."""
    if plane.dtype == np.uint8:
        return _grey(plane, path, named)
    plane = np.nan_to_num(plane, posinf=0, neginf=0) if plane.dtype.kind == "f" else plane
    top = _highest(plane)
    is_fraction = plane.dtype.kind == "f" and bool((plane % 1).any())
    if top == 65_535 or (is_fraction and top <= 255):
        levels = plane * (255 / top if top <= 1 or top == 65_535 else 1)
        return _grey(np.rint(levels.clip(0, 255)).astype(np.uint8), path, named)
    return _coded(np.rint(plane).astype(np.int64) if plane.dtype.kind == "f" else plane, path)


def few_pixels(area: int) -> int:
    """How many pixels of a picture of this area may be slips of the brush."""
    return min(max(_STRAY_PIXELS, area // 10_000), area // 100)


def on_border(pixels: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


def is_one_piece_each(mask: MaskPicture) -> bool:
    """Whether most values each cover one connected region, as objects do, and classes and soft edges do not."""
    import cv2

    codes = [code for code, value in mask.values.items() if value not in (0, BLACK)]
    sample = codes[:: -(-len(codes) // _PIECES_SAMPLED)] if codes else []
    whole = 0
    for code in sample:
        region = (mask.codes == code).view(np.uint8)
        left, top, width, height = cv2.boundingRect(region)
        stats = cv2.connectedComponentsWithStats(region[top : top + height, left : left + width], connectivity=4)[2]
        areas = stats[1:, cv2.CC_STAT_AREA]
        whole += areas.max() >= max(_MAIN_PIECE * areas.sum(), _SMALLEST_OBJECT)
    return whole > _WHOLE_SHARE * len(sample)


def _highest(levels: NDArray[Any]) -> Any:
    """The highest level, not counting a few stray pixels above a much larger painted area."""
    painted, few = levels[levels > 0], few_pixels(levels.size)
    few = min(few, int(len(painted) * STRAY_SHARE))
    return np.partition(painted, -1 - few)[-1 - few].item() if len(painted) else 0


def _indices_are_labels(image: Image.Image) -> bool:
    """Not where an optimiser or a drawing program chose the palette: then only the colours on screen mean anything."""
    used = np.flatnonzero(image.histogram())
    swatch = image.resize((256, 1))
    swatch.putdata(range(256))
    shown = np.asarray(swatch.convert("RGBA"))[0]
    if len(np.unique(shown[used], axis=0)) > 8 and (shown[used, :3] == shown[used, :1]).all():
        return False  # soft edges
    ground = np.bincount(on_border(np.asarray(image))).argmax()
    is_blank = (shown[:, 3] == 0) | ~shown[:, :3].any(axis=1)
    if ground == 0 or (shown[ground] == shown[0]).all():
        return True
    is_drawn_on_white = len(used) == 2 and used[0] == 0 and (shown[ground] == 255).all()
    return not (is_drawn_on_white or (is_blank[ground] and not is_blank[0]))


def _coded(pixels: NDArray[Any], path: Path) -> MaskPicture:
    if pixels.dtype in (np.uint8, np.bool_):
        codes = pixels.astype(np.uint8)
        return MaskPicture(codes, {code: code for code in values_in(codes)})
    values = _distinct(pixels)
    if len(values) > 65_536 or (len(values) > 256 and (pixels[:, 1:] == pixels[:, :-1]).mean() < _SOLID_SHARE):
        raise FewvosError(f"{path} has {len(values):,} different values, so it is not a mask. Give each class one.")
    places = np.searchsorted(values, pixels)
    narrow = places.astype(np.uint16) if len(values) > 256 else places.astype(np.uint8)
    return MaskPicture(narrow, dict(enumerate(values.tolist())))


def _black_and_white(painted: NDArray[np.bool_], path: Path) -> MaskPicture:
    return _coded(painted * np.uint8(255), path)


def _grey(levels: NDArray[np.uint8], path: Path, named: int) -> MaskPicture:
    mask = _coded(levels, path)
    values = [value for value in mask.values.values() if isinstance(value, int)]
    if len(values) < 3 or all(value == 255 or value <= max(named, SMALL_NUMBERS) for value in values):
        return mask
    solid, top = _solid(levels), _highest(levels)
    between = [value for value in values[1:-1] if value > SMALL_NUMBERS and value not in solid]
    if not between or (len(between) < 3 and len(solid) > 2) or top <= SMALL_NUMBERS:
        return mask
    if _flat(levels).mean() < _SOLID_SHARE:
        raise FewvosError(f"{path} looks like a photograph, not a mask. Give each class one flat value.")
    if len(values) > SMALL_NUMBERS and is_one_piece_each(mask):
        return mask
    inner = solid[(solid > SMALL_NUMBERS) & (solid < top - SMALL_NUMBERS)]
    if not len(inner):
        return _black_and_white(levels > top / 2, path)
    return _coded(solid[np.abs(np.arange(256)[:, None] - solid).argmin(axis=1)].astype(np.uint8)[levels], path)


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
    return _black_and_white(painted, path)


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
