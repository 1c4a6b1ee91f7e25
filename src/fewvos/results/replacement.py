"""Putting new results in place of old ones, in steps after each of which a crash loses nothing."""

import filecmp
import logging
import os
import shutil
from pathlib import Path

from fewvos.files import DRAFT, rename
from fewvos.results import folder as layout
from fewvos.results.frame_files import claimed_rows, delete_files, keep_edited_rows, put_aside
from fewvos.results.manifest import Manifest

_DISCARDED = ".discarded"


def replacement_is_ready(folder: Path) -> bool:
    manifest = folder / layout.REPLACEMENT / layout.MANIFEST
    return manifest.is_file() and Manifest.load(manifest).complete


def settle(folder: Path) -> None:
    """Move a complete replacement into place. After a crash at any step, calling this again finishes the move.

    The old manifest goes first and the new one comes last, so no manifest ever stands beside another's masks.
    """
    if replacement_is_ready(folder):
        _discard(folder, layout.MANIFEST)
        for part in layout.PARTS:
            if (folder / layout.REPLACEMENT / part).exists():
                _discard(folder, part)
                rename(folder / layout.REPLACEMENT / part, folder / part)
        _discard(folder, layout.REPLACEMENT)
    if (discarded := folder / _DISCARDED).exists():
        for row in claimed_rows(discarded / layout.ROWS):
            delete_files(discarded, row)
        _give_back(discarded, folder)
        keep_edited_rows(folder, discarded)
        shutil.rmtree(discarded)


def drop_replacement(folder: Path) -> None:
    _discard(folder, layout.REPLACEMENT)
    settle(folder)


def _discard(folder: Path, part: str) -> None:
    """Renaming is one step, where deleting is one for each mask."""
    if os.path.lexists(folder / part):
        (folder / _DISCARDED).mkdir(exist_ok=True)
        rename(folder / part, folder / _DISCARDED / part)


def _give_back(discarded: Path, folder: Path) -> None:
    """What is left among the old files is the user's. It goes back to its place, or aside if that is taken."""
    moved = []
    for part in (discarded / name for name in layout.FRAME_PARTS):
        if part.is_symlink() or part.is_file():
            moved.append(put_aside(folder, part))
        for entry in sorted(part.iterdir()) if part.is_dir() else ():
            place = folder / part.name / entry.name
            if entry == discarded / layout.UNAMENDED or entry.name.startswith(DRAFT):
                continue
            if not os.path.lexists(place):
                entry.rename(place)
            elif not (entry.is_file() and filecmp.cmp(entry, place, shallow=False)):
                moved.append(put_aside(folder, entry))
    if moved:
        logging.getLogger("fewvos").warning(
            "%s had files that were not as fewvos wrote them (%d, such as %s); they are kept in %s.",
            *(folder, len(moved), moved[0].name, folder / layout.SET_ASIDE),
        )
