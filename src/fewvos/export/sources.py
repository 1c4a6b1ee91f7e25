"""What the source's own files add to its results."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from fewvos.media.images import capture_time
from fewvos.media.paths import is_picture, listing
from fewvos.results.reader import VideoResults
from fewvos.results.rows import Row


def picture_files(source: Path) -> dict[str, Path]:
    """By stem: a folder's frames, or a photograph itself. A video has none."""
    return {file.stem: file for file in (listing(source)[0] if source.is_dir() else [source]) if is_picture(file)}


def dated_rows(results: VideoResults) -> Iterator[Row]:
    """The rows, with each photograph's capture time. Results of version 1 lack it, so it is read from the file."""
    files = None
    for row in results.iter_rows():
        if row.checksums is None and files is None:
            files = picture_files(results.source)
        file = files.get(row.stem) if files else None
        yield replace(row, captured=capture_time(file)) if file else row
