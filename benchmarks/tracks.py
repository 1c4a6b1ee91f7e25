"""The episodes of a benchmark folder (episodes.json, examples/, videos/, truth/), and their scores by track."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewvos import ExampleSet, Segmenter
from fewvos.formats import read_examples
from fewvos.media.masks import read_labels
from fewvos.media.video import open_video
from fewvos.metrics import contour_accuracy, region_similarity
from fewvos.records import VOID, Labels, Picture

ALARM_AREA = 0.001  # the share of a frame that must be marked to count as a false alarm

Segment = Callable[[Sequence[Picture]], Iterable[Labels]]
Fit = Callable[[ExampleSet], Segment]


@dataclass(frozen=True)
class Episode:
    track: str
    examples: ExampleSet
    frames: list[Picture]
    truth: list[Labels]
    present: bool


def episodes(root: Path, tracks: Sequence[str] | None, frames: int | None = None) -> Iterable[Episode]:
    for entry in json.loads((root / "episodes.json").read_text(encoding="utf-8")):
        if not tracks or entry["track"] in tracks:
            pictures = [
                frame.image for frame in open_video(root / "videos" / f"{entry['video']}.mp4").frames(0, frames)
            ]
            truth = [read_labels(path) for path in sorted((root / "truth" / entry["video"]).glob("*.png"))[:frames]]
            examples = read_examples(root / "examples" / entry["examples"])
            yield Episode(entry["track"], examples, pictures, truth, entry["present"])


def fewvos_fit(**options: object) -> Fit:
    def fit(examples: ExampleSet) -> Segment:
        segmenter = Segmenter.fit(examples, **options)
        return lambda frames: (prediction.labels for prediction in segmenter.segment(frames))

    return fit


class Scores:
    """Means over frames, then over a class's episodes, then over a track's classes, in percent."""

    def __init__(self) -> None:
        self._values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def add(self, episode: Episode, masks: Sequence[Labels]) -> None:
        classes = episode.examples.classes
        for label, name in enumerate(classes, 1):
            pairs = [((ours == label) & (t != VOID), t == label) for ours, t in zip(masks, episode.truth, strict=True)]
            if not episode.present:
                self.note(f"{episode.track} alarms", name, [ours.mean() > ALARM_AREA for ours, _ in pairs])
                continue
            pairs = [pair for pair in pairs if len(classes) == 1 or pair[0].any() or pair[1].any()]
            self.note(f"{episode.track} J", name, [region_similarity(*pair) for pair in pairs])
            self.note(f"{episode.track} F", name, [contour_accuracy(*pair) for pair in pairs])
        if episode.present:
            steps = zip(masks, masks[1:], episode.truth, episode.truth[1:], strict=False)
            self.note(f"{episode.track} flips", "", [(a != b)[before == after].mean() for a, b, before, after in steps])

    def note(self, figure: str, name: str, values: Sequence[float]) -> None:
        if values:
            self._values[figure][name].append(float(np.mean(values)))

    def figures(self) -> dict[str, float]:
        return {
            figure: round(100 * float(np.mean([np.mean(values) for values in classes.values()])), 3)
            for figure, classes in self._values.items()
        }
