"""The picture that the page names, be it a frame, an example or a new photograph: showing, outlining and saving."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from fewvos.annotate.outlining import with_object
from fewvos.errors import FewvosError
from fewvos.formats.notes import Note
from fewvos.media.images import opened, read_picture
from fewvos.media.labels import renumbering, spoken_after
from fewvos.media.source import no_such_frame
from fewvos.records import VOID, Labels, Picture
from fewvos.ui import frames
from fewvos.ui.drawings import Drawing, Drawings
from fewvos.ui.library import Clip
from fewvos.ui.messages import Prompt, Strokes, Subject
from fewvos.ui.places import file_stem
from fewvos.ui.rle import from_runs, to_runs
from fewvos.ui.uploads import waiting_photos
from fewvos.ui.workspace import Workspace


@dataclass(frozen=True)
class Sheet:
    key: Hashable  # equal keys mean equal pictures
    name: str  # of its example, whether or not there is one yet
    height: int
    width: int
    picture: Callable[[], Picture]
    drawing: Drawing | None
    clip: Clip | None = None
    frame: int = 0


def sheet_of(workspace: Workspace, subject: Subject) -> Sheet:
    drawings = workspace.drawings
    if subject.video is not None:
        clip, frame = workspace.library.clip(subject.video), subject.frame
        drawing = drawings.on_frame(clip.identity, frame)
        name = drawing.name if drawing else f"{file_stem(clip.source.path.stem)}-{clip.identity[:8]}-{frame:05d}"
        size = clip.height, clip.width
        return Sheet((clip.identity, frame), name, *size, lambda: frames.frame_of(clip, frame), drawing, clip, frame)
    name, drawing = subject.example or "", drawings.all.get(subject.example or "")
    if photo := waiting_photos(workspace.places).get(name):
        with opened(photo) as image:
            key = name, photo.stat().st_mtime_ns
            return Sheet(key, name, image.height, image.width, lambda: read_picture(photo), drawing)
    if not drawing:
        raise FewvosError(f"There is no example named {name!r}. It may have been removed.")
    return Sheet((name, drawing.size), name, *drawing.size, lambda: drawings.example(name).image, drawing)


def labels_of(workspace: Workspace, sheet: Sheet) -> dict[str, Any]:
    """What was drawn on it, or else what was predicted, or else nothing."""
    answer = {"height": sheet.height, "width": sheet.width, "presence": {}, "speaks_for": []}
    if sheet.drawing:
        runs, spoken = to_runs(workspace.drawings.labels(sheet.name)), sorted(sheet.drawing.note.speaks_for or ())
        return answer | {"source": "drawn", "runs": runs, "speaks_for": spoken}
    for results in workspace.results(sheet.clip) if sheet.clip else ():
        if found := workspace.predictions.frame(results, sheet.frame):
            labels, presence = found
            # A class that no example showed was not looked for, so a correction must not call it absent.
            taught = {label for drawing in workspace.drawings.all.values() for label in drawing.shows}
            spoken = [label for label, score in presence.items() if score or label in taught]
            if spoken:
                return answer | {
                    "source": "predicted",
                    "runs": to_runs(labels),
                    "presence": presence,
                    "speaks_for": spoken,
                }
    return answer | {"source": "none", "runs": [0, sheet.height * sheet.width]}


def thumbnail_of(workspace: Workspace, sheet: Sheet, with_masks: bool) -> bytes:
    labels = from_runs(labels_of(workspace, sheet)["runs"], sheet.height, sheet.width) if with_masks else None
    if sheet.drawing:  # its saved picture is quicker to read than a frame deep in a video
        picture = _small_example(workspace.drawings, sheet.name, sheet.key)
    else:
        picture = frames.small_frame(sheet.clip, sheet.frame) if sheet.clip else sheet.picture()
    return frames.thumbnail(picture, None if labels is None else _marked(labels))


@lru_cache(maxsize=64)
def _small_example(drawings: Drawings, name: str, key: Hashable) -> Picture:
    """Its thumbnail is asked for anew after every stroke."""
    return frames.shrunk(drawings.example(name).image, frames.THUMBNAIL_SIDE)


def _marked(labels: Labels) -> Labels:
    """A picture with only look-alikes is void but for them: show them, in the void's grey."""
    return (
        np.where(labels, 0, VOID).astype(np.uint8)
        if labels.max() == VOID and not labels[labels != VOID].any()
        else labels
    )


def outline(workspace: Workspace, prompt: Prompt) -> dict[str, Any]:
    if not prompt.points and not prompt.box:
        raise FewvosError("There is nothing to outline. Click on the object, or drag a box around it.")
    sheet = sheet_of(workspace, prompt.subject)
    labels = from_runs(prompt.runs, sheet.height, sheet.width)
    mask, shapes = workspace.outliner.outline(sheet.key, sheet.picture, prompt.points, prompt.box, prompt.choices)
    return {"runs": to_runs(with_object(labels, mask, prompt.label, prompt.effect, prompt.points)), "shapes": shapes}


def save(workspace: Workspace, strokes: Strokes) -> None:
    if strokes.folder != workspace.places.key:
        raise FewvosError("This was drawn for another folder. Open that folder again to save it.")
    sheet, drawings = sheet_of(workspace, strokes.subject), workspace.drawings
    if strokes.runs is None:
        if sheet.drawing:
            remove(workspace, sheet.drawing, keep_copy=False)
        return
    if sheet.clip and sheet.frame >= sheet.clip.frames:
        raise no_such_frame(sheet.clip.source.path, sheet.frame)
    labels = from_runs(strokes.runs, sheet.height, sheet.width)
    used = {*strokes.runs[::2], *strokes.speaks_for} - {0, VOID}
    if not used or max(used) > len(strokes.classes):
        raise FewvosError("The drawing does not say which classes it shows. Reload the page.")
    # A class that another tab has renamed or removed meanwhile comes back, rather than the drawing being lost.
    if lacking := [
        strokes.classes[label - 1] for label in sorted(used) if strokes.classes[label - 1] not in drawings.classes
    ]:
        drawings.name_classes([*drawings.classes, *lacking])
    table = renumbering(strokes.classes, drawings.classes)
    place = (
        sheet.drawing.note if sheet.drawing else Note(None, sheet.clip.identity, sheet.frame) if sheet.clip else Note()
    )
    drawings.save(sheet.name, sheet.picture, table[labels], Note(spoken_after(table, used), place.video, place.frame))
    if sheet.clip:
        workspace.note_change(sheet.clip.identity, sheet.frame)
    workspace.jobs.warm_up()


def remove(workspace: Workspace, drawing: Drawing, *, keep_copy: bool) -> None:
    workspace.drawings.remove(drawing.name, keep_copy=keep_copy)
    if drawing.note.video is not None and drawing.note.frame is not None:
        workspace.note_change(drawing.note.video, drawing.note.frame)
        workspace.stamp_changed()  # at once, since the page now shows the results in its place
