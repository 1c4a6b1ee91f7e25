"""File names that every system allows, whatever the names of videos, frames and examples hold."""

import re
from collections.abc import Iterable

from fewvos.text import folded

_MAX_SLUG_BYTES = 100  # so that a video's and a frame's together fit a file's name
_WINDOWS_DEVICE = re.compile(r"^(con|prn|aux|nul|com[\d¹²³]|lpt[\d¹²³]|conin\$|conout\$)(?= *(\.|$))", re.IGNORECASE)


def portable_name(name: str) -> str:
    """The nearest name of a file that Windows allows and XML can hold."""
    printable = "".join(each if each.isprintable() else "_" for each in name)
    return _WINDOWS_DEVICE.sub(r"\g<0>_", re.sub(r'[<>:"/\\|?*]|[. ]$', "_", printable))


def slug(name: str) -> str:
    """Also short, without spaces, and without "__", which parts a video's name from a frame's."""
    short = portable_name(name).encode()[-_MAX_SLUG_BYTES:].decode(errors="ignore")
    return portable_name(re.sub(r"[\s_]+", "_", short).strip("_.")) or "video"


class UniqueNames:
    """Numbers the names that were given before, whatever their case or Unicode form."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._last_number = dict.fromkeys(map(folded, taken), 1)

    def take(self, name: str) -> str:
        unique, key = name, folded(name)
        while folded(unique) in self._last_number:
            self._last_number[key] += 1
            unique = f"{name}-{self._last_number[key]}"
        self._last_number[folded(unique)] = 1
        return unique
