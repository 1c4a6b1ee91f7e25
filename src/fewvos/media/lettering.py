"""Names written onto pictures, in whatever script they are."""

from functools import cache, lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from fewvos.records import Picture

Colour = tuple[int, int, int]
Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

# Pillow's own font has little beyond ASCII. These come with Linux, macOS and Windows.
_SYSTEM_FONTS = (
    *("DejaVuSans.ttf", "NotoSansCJK-Regular.ttc", "wqy-zenhei.ttc"),
    *("Arial Unicode.ttf", "arial.ttf", "msyh.ttc", "malgun.ttf"),
)
_NO_LETTER = "\uffff"
_LONGEST = 80  # characters


def draw_text(picture: Picture, text: str, left: int, top: int, size: int, *, ink: Colour, paper: Colour) -> int:
    """Write one line on a patch of `paper`, cut off at the picture's edges. Returns the patch's height."""
    patch = _patch(text[:_LONGEST], size, ink, paper)
    place = picture[top : top + patch.shape[0], left : left + patch.shape[1]]
    place[:] = patch[: place.shape[0], : place.shape[1]]
    return len(patch)


@lru_cache(maxsize=512)
def _patch(text: str, size: int, ink: Colour, paper: Colour) -> Picture:
    fonts = [ImageFont.load_default(size), *(() if text.isascii() else _system_fonts(size))]
    font = max(fonts, key=lambda font: sum(_has(font, character) for character in text))
    # A letter that no font has is spelt by its number, so that two names never look the same.
    text = "".join(character if _has(font, character) else f"<{ord(character):04X}>" for character in text)
    margin = size // 4
    patch = Image.new("RGB", (round(font.getlength(text)) + 2 * margin, size + 2 * margin), paper)
    ImageDraw.Draw(patch).text((margin, patch.height / 2), text, ink, font, anchor="lm")
    return np.asarray(patch)


@cache
def _system_fonts(size: int) -> list[Font]:
    fonts: list[Font] = []
    for name in _SYSTEM_FONTS:
        try:
            fonts.append(ImageFont.truetype(name, size))
        except OSError:
            continue
    return fonts


def _has(font: Font, character: str) -> bool:
    if character.isascii() or not character.isprintable():
        return character.isprintable()
    return bytes(font.getmask(character)) != bytes(font.getmask(_NO_LETTER))
