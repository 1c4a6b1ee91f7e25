"""CVAT XML 1.1, for images and for video."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from typing import TextIO

import numpy as np

from fewvos.export.writers import rle
from fewvos.export.writers.base import Clip, Instance, Labelled, Target
from fewvos.formats.documents import one_line


def write(target: Target, clips: Sequence[Clip]) -> None:
    """One file for each video, as CVAT has one task for each."""
    is_split = any(clip.split == "val" for clip in clips)
    for clip in clips:
        folder = Path(clip.split if is_split else "", clip.slug if len(clips) > 1 else "")
        pictures = target.root / folder / (target.pictures_beside if target.file_name else "images")
        with target.open(str(folder), target.file_name or "annotations.xml") as file:
            file.write(_opening(clip, target))
            frames = _with_pictures(clip, pictures)
            # CVAT cannot interpolate masks, so they stand in images, where the group's number is the track's.
            if target.shapes == "masks" or clip.has_stems:
                _write_images(file, frames, clip, target)
            else:
                _write_tracks(file, frames, target)
            file.write("</annotations>\n")


def _opening(clip: Clip, target: Target) -> str:
    labels = "".join(f"<label><name>{escape(name)}</name><attributes/></label>\n" for name in target.classes)
    mode = "annotation" if target.shapes == "masks" or clip.has_stems else "interpolation"
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>\n'
        f"<meta><task><name>{escape(clip.slug)}</name><mode>{mode}</mode>\n<labels>\n{labels}</labels>\n"
        f"<original_size><width>{clip.width}</width><height>{clip.height}</height></original_size></task></meta>\n"
    )


def _with_pictures(clip: Clip, folder: Path) -> Iterator[tuple[Labelled, str]]:
    for frame in clip.frames:
        stem = frame.stem or f"frame_{frame.index:06d}"
        frame.save_picture(folder / f"{stem}.jpg")
        yield frame, f"{stem}.jpg"


def _write_images(file: TextIO, frames: Iterator[tuple[Labelled, str]], clip: Clip, target: Target) -> None:
    for frame, name in frames:
        file.write(f'<image id="{frame.index}" name={_quoted(name)} width="{clip.width}" height="{clip.height}">\n')
        for instance in frame.instances:
            label = _quoted(target.classes[instance.label - 1])
            file.write(_element(instance, target, f'label={label} source="auto" group_id="{instance.track}"'))
        file.write("</image>\n")


def _write_tracks(file: TextIO, frames: Iterator[tuple[Labelled, str]], target: Target) -> None:
    """A track's elements stand together, so they wait in a file until the video ends."""
    offsets: dict[tuple[int, int], list[int]] = defaultdict(list)
    with tempfile.TemporaryFile(dir=target.root) as waiting:
        before: dict[int, Instance] = {}
        for frame, _ in frames:
            now = {instance.track: instance for instance in frame.instances}
            for track, instance in (before | now).items():  # a track that has gone is marked once as outside
                offsets[track, instance.label].append(waiting.tell())
                attributes = f'frame="{frame.index}" keyframe="1" outside="{int(track not in now)}"'
                waiting.write(_element(instance, target, attributes).encode())
            before = now
        for (track, label), places in offsets.items():
            file.write(f'<track id="{track}" label={_quoted(target.classes[label - 1])} source="auto">\n')
            for place in places:
                waiting.seek(place)
                file.write(waiting.readline().decode())
            file.write("</track>\n")


def _element(instance: Instance, target: Target, attributes: str) -> str:
    left, top, width, height = instance.box
    if target.shapes == "boxes":
        tag, geometry = "box", f'xtl="{left}" ytl="{top}" xbr="{left + width}" ybr="{top + height}"'
    elif target.shapes == "polygons":
        from fewvos.export.writers.polygons import around_pixels  # loads OpenCV, which reading does not need

        points = ";".join(f"{x},{y}" for x, y in around_pixels(instance).tolist())
        tag, geometry = "polygon", f'points="{points}"'
    else:
        runs = ", ".join(map(str, rle.runs_of(np.ravel(instance.crop)).tolist()))
        tag, geometry = "mask", f'rle="{runs}" left="{left}" top="{top}" width="{width}" height="{height}"'
    return f'  <{tag} {attributes} occluded="0" {geometry} z_order="0"/>\n'


def _quoted(text: str) -> str:
    return f'"{escape(one_line(text))}"'
