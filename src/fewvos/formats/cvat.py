"""CVAT XML 1.1, for images and for video, of a job, a task or a project."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import Element

from fewvos.errors import FewvosError
from fewvos.formats import rle, shapes
from fewvos.formats.dataset import Crop, Dataset, Entry, Shape
from fewvos.formats.decoding import size_of
from fewvos.formats.documents import Location, clean_name, folder_of, grouped, head, read_xml, reading
from fewvos.media.images import check_size
from fewvos.media.paths import is_video, listing
from fewvos.media.video import Video, open_video
from fewvos.records import Picture
from fewvos.text import folded

TrackedShape = tuple[Element, Element | None]  # a shape, and the track that it belongs to


@dataclass(frozen=True)
class _Task:
    """One video, or one list of pictures."""

    meta: Element
    path: Path
    location: Location
    size: tuple[int, int] | None  # of a video's frames
    subset: str = ""  # in a project, the folder of its pictures
    offset: int | None = 0  # a project numbers the frames of a subset's tasks on from one another
    is_alone: bool = True

    @property
    def source(self) -> str:
        return PurePosixPath((self.meta.findtext("source") or "").replace("\\", "/")).name

    @cached_property
    def video_file(self) -> Path | None:
        """CVAT exports a video's frames only when asked to, so the video itself serves. A job does not name it."""
        videos = [file for file in (*listing(self.path.parent)[0], *self.location.beside) if is_video(file)]
        if self.source or not self.is_alone:
            return next((file for file in videos if folded(file.name) == folded(self.source)), None)
        has_frames = any(file.stem.startswith("frame_") for file in self.location.pictures)
        return videos[0] if len(videos) == 1 and not (has_frames or self.is_of_pictures) else None

    @cached_property
    def video(self) -> Video | None:
        return open_video(self.video_file) if self.video_file else None

    @property
    def is_of_pictures(self) -> bool:
        return self.meta.findtext("mode") == "annotation"

    @cached_property
    def group(self) -> str | None:
        """The video's name, or the task's."""
        if self.source or self.video_file:
            return Path(self.video_file or self.source).stem
        if self.is_alone:
            return self.meta.findtext("name") if self.size else None
        return self.meta.findtext("name") or f"task {self.meta.findtext('id')}"

    def frame_number(self, name: str) -> int | None:
        """The place of `frame_000120` in the task's own video."""
        number = name.removeprefix("frame_").partition(".")[0]
        is_frame = name.startswith("frame_") and number.isdecimal() and self.offset is not None
        return int(number) - (self.offset or 0) if is_frame else None

    def picture(self, name: str) -> Path | Picture:
        index = self.frame_number(name)
        if index is not None and self.video:
            return self.video.frame_at(index).image
        if index is not None and not self.location.pictures_named(PurePosixPath(name).stem):
            if self.is_of_pictures:
                return self._listed(index)
            raise FewvosError(
                f"{self.path} labels the frames of a video that is not there. "
                f"Put {self.source or 'that one video'} beside it, or export it again with 'Save images'."
            )
        return self.location.picture(self.path, str(PurePosixPath(self.subset, name)))

    @cached_property
    def _sorted_pictures(self) -> list[Path]:
        return sorted((file for file in self.location.pictures if self.subset in ("", *file.parts)), key=str)

    def _listed(self, index: int) -> Path:
        """Tracks give a picture only by its place in the task, which CVAT sorts by name."""
        pictures = self._sorted_pictures
        place = (index - int(self.meta.findtext("start_frame") or 0)) // _step(self.meta)
        if not 0 <= place < len(pictures) or int(self.meta.findtext("size") or len(pictures)) != len(pictures):
            raise FewvosError(
                f"{self.path} numbers its pictures without naming them, and the {len(pictures)} beside it are not "
                "exactly the task's. Export it as 'CVAT for images'."
            )
        return pictures[place]


def read(location: Location) -> list[Dataset]:
    datasets = []
    for path in location.files(".xml"):
        if b"<annotations" in head(path) or (path == location.path and b"<annotation" not in head(path)):
            root = read_xml(path)
            if root.tag == "annotations":
                with reading(path):
                    datasets.append(_dataset(root, path, location))
    return datasets


def _dataset(root: Element, path: Path, location: Location) -> Dataset:
    names = [clean_name(name.text) for name in root.iterfind("meta//labels/label/name")]
    tasks = dict(_tasks(root, path, location))

    def task_id(element: Element) -> str | None:
        return next(iter(tasks)) if len(tasks) == 1 else element.attrib["task_id"]

    # CVAT exports the pictures that nobody has labelled yet too, so one without marks proves nothing.
    images = root.findall("image[@name]")
    entries = [
        _entry(tasks[task_id(image)], image.attrib["name"], [(mark, None) for mark in image], _size(image.get))
        for image in images
        if len(image)
    ]
    unlabelled = len(images) - len(entries)
    marks = [(mark, track) for track in root.iterfind("track") for mark in track if mark.get("outside") != "1"]
    by_frame = grouped(marks, lambda pair: (task_id(pair[1]), int(pair[0].attrib["frame"])))
    for (key, frame), drawn in sorted(by_frame.items()):
        if any(mark.get("keyframe") != "0" for mark, _ in drawn):  # between key frames, shapes are only interpolated
            entries.append(_entry(tasks[key], f"frame_{frame:06d}", list(drawn), tasks[key].size))
    return Dataset(entries, names, unlabelled=unlabelled)


def _tasks(root: Element, path: Path, location: Location) -> Iterator[tuple[str | None, _Task]]:
    listed = root.findall("meta/project/tasks/task")
    if not listed:
        meta = Element("task")  # a job keeps some of its facts beside its own element
        meta.extend([*root.iterfind("meta/task/*"), *root.iterfind("meta/job/*"), *root.iterfind("meta/*")])
        yield None, _Task(meta, path, location, _frame_size(meta))
    offsets: dict[str, int | None] = {}
    for meta in listed:
        subset = meta.findtext("subset") or "default"
        offset = offsets.get(subset, 0)
        yield meta.findtext("id"), _Task(meta, path, location, _frame_size(meta), subset, offset, len(listed) == 1)
        length, start = meta.findtext("size"), int(meta.findtext("start_frame") or 0)
        offsets[subset] = offset + start + _step(meta) * int(length) if length and offset is not None else None


def _step(meta: Element) -> int:
    return int((meta.findtext("frame_filter") or "").partition("step=")[2] or 1)


def _frame_size(meta: Element) -> tuple[int, int] | None:
    return _size(lambda side: meta.findtext(f"original_size/{side}"))


def _size(side: Callable[[str], str | None]) -> tuple[int, int] | None:
    width, height = side("width"), side("height")
    return (int(width), int(height)) if width and height else None


def _entry(task: _Task, name: str, marks: list[TrackedShape], size: tuple[int, int] | None) -> Entry:
    picture = partial(task.picture, name)

    def layered() -> list[Shape]:
        known = size or size_of(picture())
        ordered = sorted(marks, key=lambda pair: int(pair[0].get("z_order", 0)))
        return [replace(_shape(mark, track, known), instance=_instance(mark, track)) for mark, track in ordered]

    stem, index = PurePosixPath(name).stem, task.frame_number(name)
    group = (folder_of(name) if task.is_alone else None) or task.group
    return Entry(
        stem if task.is_alone else f"{group}/{stem}",
        task.path,
        picture,
        layered,
        lambda: size,
        group=group,
        index=index,
    )


def _instance(mark: Element, track: Element | None) -> str | None:
    """Shapes or tracks that were grouped are the parts of one object."""
    owner = mark if track is None else track
    if (group := owner.get("group_id", "0")) != "0":
        return f"group {group}"
    return None if track is None else f"track {track.attrib['id']}"


def _shape(mark: Element, track: Element | None, size: tuple[int, int]) -> Shape:
    def numbers(*keys: str) -> list[float]:
        return [float(mark.attrib[key]) for key in keys]

    name = clean_name((mark if track is None else track).attrib["label"])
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

            def draw(height: int, width: int) -> Crop:
                runs = [int(run) for run in mark.attrib["rle"].split(",")]
                return Crop(rle.pixels_of(runs, across * down).reshape(down, across), left, top)

            return Shape(name, draw, share=across * down / (size[0] * size[1]))
        case "points" | "polyline" | "cuboid" | "skeleton" | "tag":
            return Shape(name)
    raise ValueError(f"<{mark.tag}> is no shape of CVAT's")
