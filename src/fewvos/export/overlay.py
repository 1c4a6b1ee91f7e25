"""A video with its masks drawn on, and a key to their colours."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from fewvos.export.clips import Selection, labels_reader, open_source
from fewvos.media.drawing import draw_key, overlay
from fewvos.media.mp4 import write_mp4
from fewvos.records import Frame
from fewvos.results.reader import VideoResults


def write_overlay(
    path: Path, results: VideoResults, classes: Sequence[str], selection: Selection, on_frame: Callable[[], None]
) -> None:
    video, read = open_source(results), labels_reader(results, classes)
    step = float(results.manifest.every * selection.every / results.manifest.rate)

    def frames() -> Iterator[Frame]:
        for place, row in enumerate(selection.rows(results)):
            frame = video.frame_at(row.index)
            image = overlay(frame.image, read(row))
            draw_key(image, {classes.index(name) + 1: name for name, area in row.area.items() if area})
            # Confident frames follow one another, with no still picture for the time between them.
            yield replace(frame, image=image, seconds=frame.seconds if selection.min_score is None else place * step)
            on_frame()

    write_mp4(path, frames())
