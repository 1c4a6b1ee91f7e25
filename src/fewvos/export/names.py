"""File names for videos and frames, whatever their own names hold."""

import re

_LONGEST_SLUG = 100  # bytes, so that a video's and a frame's together fit a file's name
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)  # no file on Windows can be named so


def file_stem(name: str) -> str:
    """The name, less only what some file system refuses or XML cannot hold."""
    stem = "".join(each if each.isprintable() and each not in '<>:"/\\|?*' else "_" for each in name)
    return f"x-{stem}" if _DEVICE.fullmatch(stem) else stem


def slug(name: str) -> str:
    """Also short, without spaces, and without "__", which parts a video's name from a frame's."""
    short = file_stem(name).encode()[-_LONGEST_SLUG:].decode(errors="ignore")
    return file_stem(re.sub(r"[\s_]+", "_", short).strip("_.")) or "video"


class UniqueNames:
    """Numbers the names that were given before, in any case of letters."""

    def __init__(self) -> None:
        self._last_number: dict[str, int] = {}

    def take(self, name: str) -> str:
        unique, key = name, name.casefold()
        while unique.casefold() in self._last_number:
            self._last_number[key] += 1
            unique = f"{name}-{self._last_number[key]}"
        self._last_number[unique.casefold()] = 1
        return unique
