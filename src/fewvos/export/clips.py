"""One video's results as every writer reads them: frame by frame, and on past a frame that cannot be read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from fewvos.errors import FewvosError
from fewvos.export.selection import Selection, dated_rows
from fewvos.export.units import Units
from fewvos.file_names import UniqueNames, portable_name, slug
from fewvos.media.images import write_picture
from fewvos.records import Picture, TrackedObject
from fewvos.results.reader import VideoResults
from fewvos.results.rows import Row

Split = Literal["train", "val"]


class Tally(NamedTuple):
    """One class in one frame."""

    objects: int
    area: int  # in pixels


@dataclass(frozen=True, eq=False)
class ClipFrame:
    row: Row
    stem: str  # safe for a file, and different for every frame of the video
    name: str  # the same for every frame of the export
    objects: Sequence[TrackedObject]  # labelled by the export's classes
    image: Picture | None  # None in an export without pictures

    def save_picture(self, path: Path) -> None:
        if self.image is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_picture(path, self.image)


@dataclass(eq=False)
class Clip:
    selection: Selection
    slug: str  # its name, made safe for a file and different for every video of the export
    split: Split
    units: Units
    classes: Sequence[str]  # the export's: its videos may come from different fits
    min_object_score: float
    on_frame: Callable[[], None]
    skipped: dict[int, str] = field(default_factory=dict)  # why each of these frames was left out
    thumbnail_error: str = ""

    @property
    def results(self) -> VideoResults:
        return self.selection.results

    @property
    def width(self) -> int:
        return self.results.manifest.width

    @property
    def height(self) -> int:
        return self.results.manifest.height

    @property
    def lacks_times(self) -> bool:
        return self.selection.last_index > 0 and not (self.units.is_timed or self.selection.first_captured)

    @property
    def status(self) -> str:
        manifest = self.results.manifest
        return "done" if manifest.complete else "failed" if manifest.error else "unfinished"

    @property
    def shortfall(self) -> str:
        """Why some of the video was not looked at, or is not exported; empty if nothing is missing."""
        manifest = self.results.manifest
        ending = "" if manifest.complete else manifest.error or "Its run has not finished."
        return f"{ending} {self.describe({**manifest.unreadable, **self.skipped})}".strip()

    @staticmethod
    def describe(bad_frames: Mapping[int, str]) -> str:
        if not bad_frames:
            return ""
        first, more = min(bad_frames), len(bad_frames) - 1
        return f"Frame {first} {f'and {more} more are' if more else 'is'} left out: {bad_frames[first]}"

    def rows(self) -> Iterator[Row]:
        for row in dated_rows(self.results):
            if row.index in self.selection.frames:
                yield row
                self.on_frame()

    def frames(self, *, pictures: bool = False) -> Iterator[ClipFrame]:
        video = self.results.open_source() if pictures else None
        stems, slugs = UniqueNames(), UniqueNames()
        for row in self.rows():
            try:
                objects, image = self.objects(row), video.frame_at(row.index).image if video else None
            except FewvosError as error:
                self.skipped[row.index] = str(error)
                continue
            stem = short = row.stem
            if self.selection.has_stems:
                stem, short = stems.take(portable_name(stem)), slugs.take(slug(stem))
            yield ClipFrame(row, stem, f"{self.slug}__{short}", objects, image)

    def tallies(self) -> Iterator[tuple[Row, dict[str, Tally]]]:
        """Each class's, without reading the masks where the rows say enough."""
        for row in self.rows():
            if row.count is not None and not self.min_object_score:
                yield row, {name: Tally(row.count[name], area) for name, area in row.area.items()}
                continue
            try:
                objects = self.objects(row)
            except FewvosError as error:
                self.skipped[row.index] = str(error)
                continue
            tallies = dict.fromkeys(row.area, Tally(0, 0))
            for each in objects:
                count, area = tallies[each.class_name]
                tallies[each.class_name] = Tally(count + 1, area + each.area)
            yield row, tallies

    def objects(self, row: Row) -> list[TrackedObject]:
        objects = [each for each in self.results.objects(row) if each.score >= self.min_object_score]
        if objects and objects[0].frame_shape != (self.height, self.width):
            raise FewvosError(f"{self.results.mask_path(row)} is not the size of its video. Segment the video again.")
        own = self.results.manifest.classes
        if tuple(self.classes[: len(own)]) == own:
            return objects
        return [replace(each, label=self.classes.index(each.class_name) + 1) for each in objects]


def by_split(clips: Sequence[Clip]) -> dict[Split, list[Clip]]:
    return {split: [clip for clip in clips if clip.split == split] for split in sorted({c.split for c in clips})}
