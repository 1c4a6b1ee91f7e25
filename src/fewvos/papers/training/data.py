"""The base classes of one or more data sets, split into clips to train on and clips to validate on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.papers.datasets.clips import MIN_PIXELS, ClipDataset, LabelledClip, match_names
from fewvos.papers.datasets.readers import open_dataset
from fewvos.records import MAX_CLASSES

HELD_OUT = 10  # the last tenth of each class's clips


@dataclass(frozen=True, eq=False)
class TrainingData:
    classes: tuple[str, ...]  # the base classes
    left_out: tuple[str, ...]
    training: ClipDataset
    validation: ClipDataset
    notes: tuple[str, ...] = ()  # how the data sets differ from the published ones


def open_training_data(
    paths: Sequence[Path],
    *,
    fold: int | None = None,
    leave_out: Sequence[str] = (),
    split: str | None = None,
    lists: Path | None = None,
    min_pixels: int = MIN_PIXELS,
) -> TrainingData:
    """Validation sees only base classes too, so the novel ones never decide which checkpoint is best."""
    parts = [open_dataset(path, split=split, lists=lists, min_pixels=min_pixels, training=True) for path in paths]
    folded = [part for part in parts if part.folds]
    if folded and fold is None and not leave_out:
        raise FewvosError(f"{folded[0].kind} has four folds. Say whose classes to leave out, with --fold N.")
    if fold is not None and not folded:
        raise FewvosError("Only YouTube-VIS and PASCAL have folds. Name the classes with --leave-out instead.")
    everything = ClipDataset(
        "training",
        tuple(dict.fromkeys(name for part in parts for name in part.classes)),
        [clip for part in parts for clip in part.clips],
    )
    novel = [name for part in folded if fold for name in part.folds[fold - 1]]
    left_out = tuple(dict.fromkeys([*novel, *match_names(leave_out, everything.classes, "class")]))
    if len(everything.classes) > MAX_CLASSES:
        raise FewvosError(
            f"The data has {len(everything.classes)} classes, over the limit of {MAX_CLASSES}. Use fewer."
        )
    base = {name: clips for name, clips in everything.clips_by_class.items() if clips and name not in left_out}
    if not base:
        raise FewvosError(f"No class is left to train on in {paths[0]}. Leave fewer out, or lower --min-pixels.")
    held = {clip for clips in base.values() for clip in clips[len(clips) - len(clips) // HELD_OUT :]}

    def subset(validating: bool) -> ClipDataset:
        clips: list[LabelledClip] = [
            c for c in everything.clips if (c in held) == validating and base.keys() & c.class_frames.keys()
        ]
        return ClipDataset("training", everything.classes, clips)

    return TrainingData(tuple(base), left_out, subset(False), subset(True), tuple(n for p in parts for n in p.notes))
