"""CVAT XML 1.1, for images and for video.

The default is polygons in `<image>` elements, since FiftyOne, Datumaro and CVAT's import of projects each skip masks
or tracks.
"""

import tempfile
from collections import defaultdict
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import TextIO

import numpy as np

from fewvos.errors import FewvosError
from fewvos.export.clips import Clip
from fewvos.export.target import Target
from fewvos.export.writers import polygons
from fewvos.formats import rle
from fewvos.records import Instance


def write(target: Target, clips: Sequence[Clip]) -> None:
    """One file for each video, as CVAT has one task for each."""
    is_split = any(clip.split == "val" for clip in clips)
    for clip in clips:
        folder = Path(clip.split if is_split else "", clip.slug if len(clips) > 1 else "")
        pictures = target.root / folder / (target.pictures_beside if target.file_name else "images")
        as_tracks = target.shapes in ("polygons", "boxes") and not clip.selection.has_stems
        with target.open(str(folder), target.file_name or "annotations.xml") as file:
            file.write(_opening(clip, target, "interpolation" if as_tracks else "annotation"))
            (_write_tracks if as_tracks else _write_images)(file, clip, target, pictures)
            file.write("</annotations>\n")


def _opening(clip: Clip, target: Target, mode: str) -> str:
    labels = "".join(f"<label><name>{escape(name)}</name><attributes/></label>\n" for name in target.classes)
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>\n'
        f"<meta><task><name>{escape(clip.slug)}</name><mode>{mode}</mode>\n<labels>\n{labels}</labels>\n"
        f"<original_size><width>{clip.width}</width><height>{clip.height}</height></original_size></task></meta>\n"
    )


def _write_images(file: TextIO, clip: Clip, target: Target, pictures: Path) -> None:
    """CVAT finds these frames by name, in a task of the pictures and in one of the video alike."""
    for frame in clip.frames(pictures=target.pictures):
        index = frame.row.index
        name = f"{frame.stem}.jpg" if clip.selection.has_stems else _frame_name(index)
        frame.save_picture(pictures / name)
        file.write(f'<image id="{index}" name="{escape(name)}" width="{clip.width}" height="{clip.height}">\n')
        for each in frame.objects:
            attributes = f'label="{escape(target.classes[each.label - 1])}" source="auto" group_id="{each.track}"'
            file.writelines(_element(shape, attributes) for shape in _shapes(each, target, joined=False))
        file.write("</image>\n")


def _write_tracks(file: TextIO, clip: Clip, target: Target, pictures: Path) -> None:
    """CVAT finds these frames by their place in the task: among the exported pictures, or without them in the video.

    It shows a shape on every later frame until the track is marked as outside.
    """
    step = 1 if target.pictures else clip.selection.step
    offsets: dict[tuple[int, int], list[int]] = defaultdict(list)
    # A track's elements stand together, so they wait in a file until the video ends.
    with tempfile.TemporaryFile(dir=target.root) as waiting:

        def add(shapes: dict[tuple[int, int], str], number: int, outside: int) -> None:
            for track, shape in shapes.items():
                offsets[track].append(waiting.tell())
                waiting.write(_element(shape, f'frame="{number}" keyframe="1" outside="{outside}"').encode())

        before: dict[tuple[int, int], str] = {}
        last = 0
        for place, frame in enumerate(clip.frames(pictures=target.pictures)):
            number = place if target.pictures else frame.row.index
            frame.save_picture(pictures / _frame_name(number))
            now = {(each.track, each.label): _shapes(each, target, joined=True)[0] for each in frame.objects}
            is_gap = number - last > step
            add({track: shape for track, shape in before.items() if is_gap or track not in now}, last + 1, outside=1)
            add(now, number, outside=0)
            before, last = now, number
        if before and not target.pictures and _goes_on_after(clip, last):
            add(before, last + 1, outside=1)

        for (track, label), places in offsets.items():
            file.write(f'<track id="{track}" label="{escape(target.classes[label - 1])}" source="auto">\n')
            for place in places:
                waiting.seek(place)
                file.write(waiting.readline().decode())
            file.write("</track>\n")


def _goes_on_after(clip: Clip, index: int) -> bool:
    """CVAT refuses a mark on a frame that the video does not have."""
    manifest = clip.results.manifest
    if index < clip.selection.last_index:
        return True
    if manifest.stop is None and manifest.every == 1:
        return False
    try:
        return clip.results.open_source().count_frames() > index + 1
    except FewvosError:
        return manifest.stop is not None and index + manifest.every >= manifest.stop


def _frame_name(number: int) -> str:
    return f"frame_{number:06d}.jpg"


def _shapes(instance: Instance, target: Target, *, joined: bool) -> list[str]:
    """A tag and its geometry, for each of the object's parts or for all of them `joined`."""
    left, top, right, bottom = instance.box
    if target.shapes == "boxes":
        return [f'box xtl="{left}" ytl="{top}" xbr="{right}" ybr="{bottom}"']
    if target.shapes == "masks":
        runs = ", ".join(map(str, rle.runs_of(np.ravel(instance.box_mask)).tolist()))
        return [f'mask rle="{runs}" left="{left}" top="{top}" width="{right - left}" height="{bottom - top}"']
    rings = polygons.around_pixels(instance)
    rings = [polygons.join(rings, along_axes=True)] if joined else rings
    outlines = (";".join([f"{x},{y}" for x, y in ring.tolist()]) for ring in rings)
    return [f'polygon points="{points}"' for points in outlines]


def _element(shape: str, attributes: str) -> str:
    return f'  <{shape} {attributes} occluded="0" z_order="0"/>\n'
