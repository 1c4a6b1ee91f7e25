"""Requests about one picture (a frame, an example or a photograph): its labels, SAM prompts and edits."""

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
from fewvos.ui import frames, previews
from fewvos.ui.catalog import VideoEntry, frame_name
from fewvos.ui.drawing import MAX_OBJECT_ID, Drawing, DrawnObject
from fewvos.ui.example_folder import StoredExample
from fewvos.ui.schemas import EditRequest, Prompt, Subject
from fewvos.ui.workspace import Workspace

_PREDICTED_ID_OFFSET = 30_000  # a predicted object's id is its track plus this, clear of the ids of drawn ones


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


def open_canvas(workspace: Workspace, subject: Subject) -> Canvas:
    if subject.video is not None:
        video, frame = workspace.catalog.video(subject.video), subject.frame
        example = workspace.store.on_video(video.identity).get(frame)
        name = example.name if example else frame_name(video, frame)
        picture = partial(frames.read_frame, video, frame)
        return Canvas((video.identity, frame), name, picture, example, video=video, frame=frame)
    name = subject.example or ""
    example = workspace.store.examples.get(name)
    file = workspace.paths.photo_files().get(name) or (example.picture if example else None)
    if not file:
        raise FewvosError(f"There is no example named {name!r}. It may be in the bin.")
    return Canvas((file, file.stat().st_mtime_ns), name, partial(read_picture, file), example, file)


def describe_labels(workspace: Workspace, canvas: Canvas) -> dict[str, Any]:
    """The drawing, and the predicted objects at any score. The page applies the thresholds and combines the two."""
    height, width = canvas.size
    model_labelled = bool(canvas.example and canvas.example.note.model_labelled)
    drawn = {"height": height, "width": width, "drawing": canvas.drawing.as_json(), "model_labelled": model_labelled}
    return drawn | _describe_predictions(workspace, canvas)


def _describe_predictions(workspace: Workspace, canvas: Canvas) -> dict[str, Any]:
    predictions = workspace.predictions
    for results in workspace.results(canvas.video) if canvas.video else ():
        if not (row := predictions.rows(results).get(canvas.frame)):
            continue
        workspace.paths.check_inside(results.mask_path(row))
        class_ids = {name: class_id for class_id, name in predictions.class_names(results).items()}
        rejected = workspace.corrections.rejected_tracks(results) if results.manifest.complete else {}
        objects = [each for each in results.original_objects(row) if each.class_name in class_ids]
        drawn = {each.id: each.class_id for each in canvas.drawing.objects}
        # A class that no example showed was not looked for, so accepting the frame must not call it absent.
        fitted_classes = {
            class_id for example in workspace.store.examples.values() for class_id in example.drawing.present
        }
        presence = {class_id: row.presence[name] for name, class_id in class_ids.items()}
        return {
            "predicted": [_prediction_json(each, class_ids, drawn) for each in objects if each.track not in rejected],
            "presence": {
                class_id: score for class_id, score in presence.items() if score or class_id in fitted_classes
            },
            "thresholds": predictions.thresholds(results),
        }
    return {"predicted": [], "presence": {}, "thresholds": {}}


def _prediction_json(predicted: TrackedObject, class_ids: dict[str, int], drawn: dict[int, int]) -> dict[str, Any]:
    """The id follows from the track, so two tabs that adopt the same prediction get one object."""
    object_id, class_id = _PREDICTED_ID_OFFSET + predicted.track % _PREDICTED_ID_OFFSET, class_ids[predicted.class_name]
    if drawn.get(object_id, class_id) != class_id:
        object_id = MAX_OBJECT_ID - predicted.track % (MAX_OBJECT_ID - 2 * _PREDICTED_ID_OFFSET)
    member = DrawnObject(object_id, class_id, "member", _spans_of(predicted))
    return vars(member) | {"score": predicted.score, "track": predicted.track}


def _spans_of(predicted: TrackedObject) -> Spans:
    rows, columns = np.nonzero(predicted.box_mask)
    return to_spans((rows + predicted.box.top) * predicted.frame_shape[1] + columns + predicted.box.left)


def render_thumbnail(workspace: Workspace, canvas: Canvas, with_masks: bool) -> bytes:
    if canvas.example:  # its saved picture is quicker to read than a frame deep in a video
        picture = previews.file_thumbnail(canvas.example.picture, canvas.example.picture_digest)
    else:
        picture = previews.frame_thumbnail(canvas.video, canvas.frame) if canvas.video else canvas.picture()
    if not with_masks:
        return previews.encode_jpeg(picture)
    objects = list(canvas.drawing.objects)
    if not canvas.example:
        found = _describe_predictions(workspace, canvas)
        confident = (each for each in found["predicted"] if each["score"] >= found["thresholds"][each["class_id"]])
        objects = [DrawnObject(each["id"], each["class_id"], "member", each["spans"]) for each in confident]
    return previews.encode_overlay(picture, objects, canvas.size)


def outline(workspace: Workspace, prompt: Prompt) -> dict[str, Any]:
    if not prompt.points and not prompt.box:
        raise FewvosError("There is nothing to outline. Click on the object, or drag a box around it.")
    canvas = open_canvas(workspace, prompt.subject)
    mask, candidates = workspace.outliner.outline(
        canvas.key, canvas.picture, prompt.points, box=prompt.box, choices=prompt.choices, part=prompt.part
    )
    return {"spans": mask_to_spans(mask), "candidates": candidates}


def apply_edit(workspace: Workspace, request: EditRequest) -> None:
    if request.folder != workspace.paths.key:
        raise FewvosError("This was drawn for another folder. Open that folder again to save it.")
    with workspace.store.locked():
        if request.id in workspace.recent_edits:
            return
        canvas, edit = open_canvas(workspace, request.subject), request.edit
        if canvas.video and canvas.frame >= canvas.video.frames:
            raise no_such_frame(canvas.video.source.path, canvas.frame)
        for each in (*edit.before.objects, *edit.after.objects, *edit.adopted):
            has_valid_id = each.id == each.class_id == 0 if each.kind == "void" else 0 < each.id <= MAX_OBJECT_ID
            if not has_valid_id or not spans_fit(each.spans, *canvas.size):
                raise FewvosError(
                    "The drawing does not fit its picture of {1}x{0}. Reload the page.".format(*canvas.size)
                )
        note = Note(video=canvas.video.identity, frame=canvas.frame) if canvas.video else Note()
        workspace.store.apply(edit, canvas.name, size=canvas.size, note=note, picture=canvas.file or canvas.picture)
        workspace.recent_edits.append(request.id)
    workspace.schedule_corrections()
    workspace.jobs.warm_up()
