"""The picture that the page names, be it a frame, an example or a new photograph: showing, outlining and editing."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from fewvos.errors import FewvosError
from fewvos.formats.notes import Note
from fewvos.formats.spans import Spans, mask_to_spans, spans_fit, to_spans
from fewvos.media.images import picture_size, read_picture
from fewvos.media.source import no_such_frame
from fewvos.records import Picture, TrackedObject
from fewvos.ui import frames, thumbnails
from fewvos.ui.drawing import Drawing, DrawnObject
from fewvos.ui.example_folder import StoredExample
from fewvos.ui.label_maps import MAX_OBJECT_ID
from fewvos.ui.library import VideoEntry, frame_name
from fewvos.ui.schemas import EditRequest, Prompt, Subject
from fewvos.ui.workspace import Workspace

_PREDICTED_IDS = 30_000  # a predicted object's id is this much above its track, and so apart from the page's own


@dataclass(frozen=True)
class Canvas:
    key: Hashable  # equal keys mean equal pictures
    name: str  # of its example, whether or not there is one yet
    picture: Callable[[], Picture]
    example: StoredExample | None
    file: Path | None = None
    video: VideoEntry | None = None
    frame: int = 0

    @cached_property
    def size(self) -> tuple[int, int]:
        """Height and width. The pictures of a folder may differ in size."""
        if self.example:
            return self.example.size
        if self.video and not self.video.is_folder:
            return self.video.height, self.video.width
        height, width = picture_size(self.file)[::-1] if self.file else self.picture().shape[:2]
        return height, width

    @property
    def drawing(self) -> Drawing:
        return self.example.drawing if self.example else Drawing()


def canvas_of(workspace: Workspace, subject: Subject) -> Canvas:
    if subject.video is not None:
        video, frame = workspace.library.video(subject.video), subject.frame
        example = workspace.store.on_video(video.identity).get(frame)
        name = example.name if example else frame_name(video, frame)
        picture = partial(frames.frame_of, video, frame)
        return Canvas((video.identity, frame), name, picture, example, video=video, frame=frame)
    name = subject.example or ""
    example = workspace.store.examples.get(name)
    file = workspace.paths.photo_files().get(name) or (example.picture if example else None)
    if not file:
        raise FewvosError(f"There is no example named {name!r}. It may be in the bin.")
    return Canvas((file, file.stat().st_mtime_ns), name, partial(read_picture, file), example, file)


def labels_of(workspace: Workspace, canvas: Canvas) -> dict[str, Any]:
    """What was drawn on it, and what was predicted at any score. The page lays one over the other."""
    height, width = canvas.size
    return {"height": height, "width": width, "drawing": canvas.drawing.as_json()} | _predicted(workspace, canvas)


def _predicted(workspace: Workspace, canvas: Canvas) -> dict[str, Any]:
    predictions = workspace.predictions
    for results in workspace.results(canvas.video) if canvas.video else ():
        if not (row := predictions.rows(results).get(canvas.frame)):
            continue
        workspace.paths.inside(results.mask_path(row))
        class_ids = {name: class_id for class_id, name in predictions.class_names(results).items()}
        rejected = workspace.amendments.rejected_tracks(results) if results.manifest.complete else {}
        objects = [each for each in results.original_objects(row) if each.class_name in class_ids]
        drawn = {each.id: each.class_id for each in canvas.drawing.objects}
        # A class that no example showed was not looked for, so accepting the frame must not call it absent.
        taught = {class_id for example in workspace.store.examples.values() for class_id in example.drawing.shown}
        presence = {class_id: row.presence[name] for name, class_id in class_ids.items()}
        return {
            "predicted": [_as_json(each, class_ids, drawn) for each in objects if each.track not in rejected],
            "presence": {class_id: score for class_id, score in presence.items() if score or class_id in taught},
            "thresholds": predictions.thresholds(results),
        }
    return {"predicted": [], "presence": {}, "thresholds": {}}


def _as_json(predicted: TrackedObject, class_ids: dict[str, int], drawn: dict[int, int]) -> dict[str, Any]:
    """Its id is the same in every tab, so that two of them adopt it as one object."""
    object_id, class_id = _PREDICTED_IDS + predicted.track % _PREDICTED_IDS, class_ids[predicted.class_name]
    if drawn.get(object_id, class_id) != class_id:
        object_id = MAX_OBJECT_ID - predicted.track % (MAX_OBJECT_ID - 2 * _PREDICTED_IDS)
    member = DrawnObject(object_id, class_id, "member", _spans_of(predicted))
    return vars(member) | {"score": predicted.score, "track": predicted.track}


def _spans_of(predicted: TrackedObject) -> Spans:
    rows, columns = np.nonzero(predicted.box_mask)
    return to_spans((rows + predicted.box.top) * predicted.frame_shape[1] + columns + predicted.box.left)


def thumbnail_of(workspace: Workspace, canvas: Canvas, with_masks: bool) -> bytes:
    if canvas.example:  # its saved picture is quicker to read than a frame deep in a video
        picture = thumbnails.small_picture(canvas.example.picture, canvas.example.picture_digest)
    else:
        picture = frames.small_frame(canvas.video, canvas.frame) if canvas.video else canvas.picture()
    if not with_masks:
        return frames.as_jpeg(picture, frames.THUMBNAIL_SIDE)
    objects = list(canvas.drawing.objects)
    if not canvas.example:
        found = _predicted(workspace, canvas)
        confident = (each for each in found["predicted"] if each["score"] >= found["thresholds"][each["class_id"]])
        objects = [DrawnObject(each["id"], each["class_id"], "member", each["spans"]) for each in confident]
    return thumbnails.with_objects(picture, objects, canvas.size)


def outline(workspace: Workspace, prompt: Prompt) -> dict[str, Any]:
    if not prompt.points and not prompt.box:
        raise FewvosError("There is nothing to outline. Click on the object, or drag a box around it.")
    canvas = canvas_of(workspace, prompt.subject)
    mask, shapes = workspace.outliner.outline(
        canvas.key, canvas.picture, prompt.points, box=prompt.box, choices=prompt.choices, part=prompt.part
    )
    return {"spans": mask_to_spans(mask), "shapes": shapes}


def apply_edit(workspace: Workspace, request: EditRequest) -> None:
    if request.folder != workspace.paths.key:
        raise FewvosError("This was drawn for another folder. Open that folder again to save it.")
    with workspace.store.held():
        if request.id in workspace.recent_edits:
            return
        canvas, edit = canvas_of(workspace, request.subject), request.edit
        if canvas.video and canvas.frame >= canvas.video.frames:
            raise no_such_frame(canvas.video.source.path, canvas.frame)
        for each in (*edit.before.objects, *edit.after.objects, *edit.adopted):
            numbered = each.id == each.class_id == 0 if each.kind == "void" else 0 < each.id <= MAX_OBJECT_ID
            if not numbered or not spans_fit(each.spans, *canvas.size):
                raise FewvosError(
                    "The drawing does not fit its picture of {1}x{0}. Reload the page.".format(*canvas.size)
                )
        note = Note(video=canvas.video.identity, frame=canvas.frame) if canvas.video else Note()
        workspace.store.apply(edit, canvas.name, size=canvas.size, note=note, picture=canvas.file or canvas.picture)
        workspace.recent_edits.append(request.id)
    workspace.amend_soon()
    workspace.jobs.warm_up()
