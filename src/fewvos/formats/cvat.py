"""CVAT XML 1.1, for images and for video."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from html import escape
from pathlib import Path, PurePosixPath
from typing import TextIO
from xml.etree.ElementTree import Element

import numpy as np

from fewvos.formats import rle, shapes
from fewvos.formats.dataset import Dataset, Entry, Mask, Shape
from fewvos.formats.documents import Location, clean_name, head, one_line, read_xml, reading
from fewvos.formats.writing import Clip, Instance, Labelled, Target
from fewvos.media.images import check_size
from fewvos.media.paths import is_video, listing
from fewvos.media.video import Video, open_video
from fewvos.records import Picture


def read(location: Location) -> list[Dataset]:
    datasets = []
    for path in location.files(".xml"):
        if b"<annotations" in head(path) or (path == location.path and b"<annotation" not in head(path)):
            root = read_xml(path)
            with reading(path):
                names = [clean_name(name.text) for name in root.iterfind("meta//labels/label/name")]
                entries = [*_image_entries(root, path, location), *_track_entries(root, path, location)]
            datasets += [Dataset(entries, names)] if root.tag == "annotations" else []
    return datasets


def _image_entries(root: Element, path: Path, location: Location) -> Iterator[Entry]:
    video = cache(partial(_video_beside, root, path))
    # CVAT exports the pictures that nobody has labelled yet too, so one without marks proves nothing.
    for image in root.iterfind("image[@name]"):
        if marks := [(mark.attrib["label"], mark) for mark in image]:
            name, size = image.attrib["name"], (int(image.attrib["width"]), int(image.attrib["height"]))
            yield _entry(name, marks, size, path, partial(_picture, name, video, path, location))


def _track_entries(root: Element, path: Path, location: Location) -> Iterator[Entry]:
    """The frames on which somebody drew. The shapes between them are only interpolated."""
    by_frame = defaultdict(list)
    for track in root.iterfind("track"):
        for mark in track:
            if mark.get("outside") != "1":
                by_frame[int(mark.attrib["frame"])].append((track.attrib["label"], mark))
    if by_frame:
        width, height = (int(root.findtext(f"meta//original_size/{side}", "")) for side in ("width", "height"))
        video = cache(partial(_video_beside, root, path))
        for frame, marks in sorted(by_frame.items()):
            if any(mark.get("keyframe") != "0" for _, mark in marks):
                name = f"frame_{frame:06d}"
                yield _entry(name, marks, (width, height), path, partial(_picture, name, video, path, location))


def _entry(
    name: str,
    marks: list[tuple[str, Element]],
    size: tuple[int, int],
    path: Path,
    picture: Callable[[], Path | Picture],
) -> Entry:
    def layered() -> list[Shape]:
        ordered = sorted(marks, key=lambda pair: int(pair[1].get("z_order", 0)))
        return [_shape(clean_name(label), mark, size) for label, mark in ordered]

    return Entry(PurePosixPath(name).stem, path, picture, layered, lambda: size)


def _video_beside(root: Element, path: Path) -> Video | None:
    """CVAT exports a video's frames only when asked to, so the video itself serves as well."""
    source = PurePosixPath((root.findtext("meta//source") or "").replace("\\", "/")).name
    return next((open_video(file) for file in listing(path.parent)[0] if is_video(file) and file.name == source), None)


def _picture(name: str, video: Callable[[], Video | None], path: Path, location: Location) -> Path | Picture:
    number = name.removeprefix("frame_")
    if number.isdigit() and (source := video()):
        return source.frame_at(int(number)).image
    return location.picture(path, name)


def _shape(name: str, mark: Element, size: tuple[int, int]) -> Shape:
    def numbers(*keys: str) -> list[float]:
        return [float(mark.attrib[key]) for key in keys]

    degrees = float(mark.get("rotation", 0))
    match mark.tag:
        case "polygon":
            return shapes.polygon(name, mark.attrib["points"].strip("; ").replace(";", ",").split(","), size)
        case "box":
            corners = shapes.corners_of(*numbers("xtl", "ytl", "xbr", "ybr"))
            return shapes.box(name, shapes.turned(corners, corners.mean(axis=0), degrees), size)
        case "ellipse":
            return shapes.ellipse(name, numbers("cx", "cy"), numbers("rx", "ry"), size, degrees)
        case "mask":
            left, top, across, down = map(int, numbers("left", "top", "width", "height"))
            check_size(across, down, f"A mask of the class {name!r}")

            def draw(height: int, width: int) -> Mask:
                runs = [int(run) for run in mark.attrib["rle"].split(",")]
                return shapes.placed(rle.pixels_of(runs, across * down).reshape(down, across), left, top, height, width)

            return Shape(name, draw, share=across * down / (size[0] * size[1]))
    return Shape(name)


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
        from fewvos.formats.outlines import around_pixels  # loads OpenCV, which reading does not need

        points = ";".join(f"{x},{y}" for x, y in around_pixels(instance).tolist())
        tag, geometry = "polygon", f'points="{points}"'
    else:
        runs = ", ".join(map(str, rle.runs_of(np.ravel(instance.crop)).tolist()))
        tag, geometry = "mask", f'rle="{runs}" left="{left}" top="{top}" width="{width}" height="{height}"'
    return f'  <{tag} {attributes} occluded="0" {geometry} z_order="0"/>\n'


def _quoted(text: str) -> str:
    return f'"{escape(one_line(text))}"'
