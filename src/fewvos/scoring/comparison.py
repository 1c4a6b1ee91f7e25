"""One video's results against its labelled frames."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from fewvos.errors import FewvosError
from fewvos.formats.decoding import Masks
from fewvos.formats.truth import TruthFrame
from fewvos.media.resizing import resized, resized_mask
from fewvos.media.sheets import Cell, cell_shape, labelled_picture
from fewvos.media.video import Video
from fewvos.records import VOID, Labels, Picture
from fewvos.results.components import connected_objects, object_map
from fewvos.results.reader import VideoResults
from fewvos.results.rows import Row
from fewvos.scoring.objects import Matching, match_objects, object_sums
from fewvos.scoring.pairing import assign_rows
from fewvos.scoring.scorer import Sums, class_masks, in_video, score_frame
from fewvos.scoring.signatures import find_copies, signature

EXAMPLE, NO_RESULT = "used as examples", "that match no segmented frame"  # why frames are left out
_WRONG, _MISSED = (255, 140, 0), (70, 160, 255)  # apart for colour-blind readers too


@dataclass
class ScoredFrame:
    row: Row
    truth: TruthFrame
    sums: dict[str, Sums]
    j: float  # the mean over the classes that either mask shows


class Comparison:
    """Scores one video, and gathers what it had to leave out or assume."""

    def __init__(self, results: VideoResults, renumbering: Labels, classes: Sequence[str]) -> None:
        """`renumbering` [256] takes the truth's labels to the results'. Only the `classes` classes are scored."""
        self.results, self._renumbering = results, renumbering
        self._labels = {name: label for label, name in enumerate(results.manifest.classes, 1) if name in classes}
        self.frames: list[ScoredFrame] = []  # in the video's order
        self.left_out: dict[str, list[str]] = defaultdict(list)  # the frames' names, by reason
        self.notes: list[str] = []
        self._source: Video | None = None
        with suppress(FewvosError):  # masks can be scored without their video
            self._source = results.open_source()

    def score(self, frames: Sequence[TruthFrame], on_frame: Callable[[], None]) -> None:
        matchings: list[dict[str, Matching]] = []
        continuity = _Continuity()
        for row, frame in self._without_examples(self._paired(frames)):
            try:
                masks = frame.read()
                sums, matching = self._compare(row, masks)
            except FewvosError as error:
                self.left_out[str(error)].append(frame.name)
            else:
                continuity.add(masks)
                matchings.append(matching)
                self.frames.append(ScoredFrame(row, frame, sums, fmean([s.j for s in sums.values() if s.union] or [1])))
            on_frame()
        for scored, counted in zip(self.frames, in_video([each.sums for each in self.frames]), strict=True):
            scored.sums = counted
        for name in self._labels:
            places = [place for place, by_class in enumerate(matchings) if name in by_class]
            objects = object_sums([matchings[place][name] for place in places], tracked=continuity.has_tracks)
            for place, added in zip(places, objects, strict=True):
                self.frames[place].sums[name] += added

    def _picture(self, row: Row, frame: TruthFrame) -> Picture | None:
        """The video's frame or, if that is gone, the truth's own picture."""
        with suppress(FewvosError):
            if self._source:
                return self._source.frame_at(row.index).image
        return frame.picture()

    def sheet_row(self, frame: ScoredFrame) -> list[Cell]:
        """The frame with its result, with its truth, and with their difference."""
        labels, truth = self.results.labels(frame.row), self._true_labels(frame.truth.read())
        shape, picture = cell_shape(labels.shape), self._picture(frame.row, frame.truth)
        picture = np.full((*shape, 3), 96, np.uint8) if picture is None else resized(picture, *shape)
        labels, truth, classes = (
            resized_mask(labels, *shape),
            resized_mask(truth, *shape),
            self.results.manifest.classes,
        )
        difference, differs = picture // 2, (labels != truth) & (truth != VOID)
        difference[differs & (labels != 0)], difference[differs & (labels == 0)] = _WRONG, _MISSED
        title = f"J {100 * frame.j:.0f}   frame {frame.row.stem} of {self.results.name}"
        return [
            Cell(labelled_picture(picture, labels, classes), title),
            Cell(labelled_picture(picture, truth, classes), "Truth"),
            Cell(difference, "Orange: marked wrongly. Blue: missed."),
        ]

    def _true_labels(self, masks: Masks) -> Labels:
        return self._renumbering[masks.labels]

    def _compare(self, row: Row, masks: Masks) -> tuple[dict[str, Sums], dict[str, Matching]]:
        labels, truth = self.results.labels(row), self._true_labels(masks)
        if truth.shape != labels.shape:
            theirs, ours = (f"{each.shape[1]}x{each.shape[0]}" for each in (truth, labels))
            raise FewvosError(f"labelled at {theirs}, but segmented at {ours}")
        numbers: NDArray[np.integer] | None = masks.objects
        if numbers is None:
            numbers = object_map(connected_objects(truth, [1.0] * len(self.results.manifest.classes)), truth.shape)
            if numbers.any():
                self._note("The truth has no objects, so its connected parts are counted: touching objects are one.")
        objects, sums, matchings = self.results.objects(row), {}, {}
        for name, label in self._labels.items():
            if masks.speaks_for is None or label in self._renumbering[list(masks.speaks_for)]:
                predicted, true = class_masks(labels, truth, label)
                sums[name] = score_frame(predicted, true, alone=len(self._labels) == 1)
                void = (truth == VOID) | (true & (numbers == 0))  # a crowd that was not told apart
                matchings[name] = match_objects((o for o in objects if o.label == label), numbers * true, void)
        return sums, matchings

    def _paired(self, frames: Sequence[TruthFrame]) -> list[tuple[Row, TruthFrame]]:
        rows, from_one = assign_rows(frames, self.results, self._source)
        if from_one:
            self._note("The truth numbers its frames from 1, so its frame 1 is scored as frame 0.")
        pairs: dict[int, tuple[Row, TruthFrame]] = {}
        for row, frame in zip(rows, frames, strict=True):
            if row is None:
                self.left_out[NO_RESULT].append(frame.name)
            elif (other := pairs.setdefault(row.index, (row, frame))[1]) is not frame:
                raise FewvosError(
                    f"{other.name} and {frame.name} are both labels for frame {row.index} of {self.results.name}. "
                    "Put each video's labels in a folder with its name."
                )
        return [pairs[index] for index in sorted(pairs)]

    def _without_examples(self, pairs: Sequence[tuple[Row, TruthFrame]]) -> list[tuple[Row, TruthFrame]]:
        examples = self.results.manifest.example_signatures
        pictures = ((row.index, self._picture(row, frame)) for row, frame in (pairs if examples else ()))
        signatures = {index: signature(picture) for index, picture in pictures if picture is not None}
        if len(signatures) < len(pairs):
            cause = "its video cannot be read" if examples else "its results do not record their examples"
            self._note(f"Where {cause}, a labelled frame that was also an example cannot be left out.")
        indices = list(signatures)
        taught = {indices[place] for copies in find_copies(examples, list(signatures.values())) for place in copies}
        taught |= {row.index for row, _ in pairs if row.corrected}
        if taught:
            self.left_out[EXAMPLE] += [frame.name for row, frame in pairs if row.index in taught]
        return [(row, frame) for row, frame in pairs if row.index not in taught]

    def _note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


class _Continuity:
    """Whether the truth's object numbers are tracks. Maps that number each picture afresh look the same on disk."""

    def __init__(self) -> None:
        self._previous: NDArray[np.integer] | None = None
        self._stated, self._shared, self._kept = True, 0, 0

    def add(self, masks: Masks) -> None:
        numbers, previous = masks.objects, self._previous
        self._stated &= masks.tracked or not masks.labels.any()
        if numbers is not None and previous is not None and numbers.shape == previous.shape:
            shared = (numbers > 0) & (previous > 0)
            self._shared += int(np.count_nonzero(shared))
            self._kept += int(np.count_nonzero(shared & (numbers == previous)))
        self._previous = numbers

    @property
    def has_tracks(self) -> bool:
        """Most pixels that lie on an object in two frames in a row must keep their number."""
        return self._stated and 2 * self._kept > self._shared
