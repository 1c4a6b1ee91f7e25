"""A benchmark: the tasks that a data set's protocol gives, and the pictures and masks as that protocol shows them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

from fewvos.errors import FewvosError
from fewvos.formats import read_examples
from fewvos.formats.documents import head, read_json
from fewvos.media.paths import files_under
from fewvos.papers.datasets import tasks as rules
from fewvos.papers.datasets.clips import MIN_PIXELS, ClipDataset, LabelledClip, fingerprint, match_names
from fewvos.papers.datasets.episode_list import read_episode_list
from fewvos.papers.datasets.mask_files import MaskFileClip
from fewvos.papers.datasets.pascal import read_pascal
from fewvos.papers.datasets.readers import open_dataset
from fewvos.papers.datasets.tasks import Task, TaskSampler
from fewvos.papers.datasets.vspw import LISTS_ADDRESS, read_minivspw
from fewvos.papers.networks.canvas import LETTERBOX, PASCAL_SQUARE, Canvas
from fewvos.records import ExampleSet, Labels, Picture

PAPERS_SIZES = {"youtube-vis": LETTERBOX, "pascal-5i": PASCAL_SQUARE, "minivspw": PASCAL_SQUARE}


@dataclass(frozen=True)
class Protocol:
    """How tasks are drawn and chosen. The defaults are the papers'."""

    shots: int | None = None  # 1 on MiniVSPW, else 5
    runs: int = 5
    seed: int = 2020
    tasks: int = 1000  # photographs, or frames of MiniVSPW, in a run
    groups: Sequence[str] = ()  # only these folds or tracks
    classes: Sequence[str] = ()
    every: int = 1
    window: int = 3  # W of VC_W
    size: str | None = None  # the canvas that is scored, in place of the benchmark's
    min_pixels: int = MIN_PIXELS
    split: str | None = None  # of a DAVIS-style folder
    pascal: Path | None = None  # where MiniVSPW's examples come from
    lists: Path | None = None
    episodes: Path | None = None  # saved tasks, in place of drawing them

    def samplers(self, groups: Mapping[str, Sequence[str]], shots: int = 5) -> list[TaskSampler]:
        return [
            TaskSampler(group, groups[group], run, self.shots or shots, self.seed)
            for group in _select(self.groups, groups, "fold")
            if groups[group]
            for run in range(1, self.runs + 1)
        ]


@dataclass(frozen=True, eq=False)
class Benchmark:
    kind: str
    path: Path
    tasks: Sequence[Task]
    clips: Mapping[str, LabelledClip]
    notes: Sequence[str] = ()
    size: str | None = None  # the canvas on which it is scored; None is each frame's own size
    as_published: bool = False  # whether the data and the tasks are such that the papers' figures apply
    _fingerprints: dict[str, str] = field(default_factory=dict)

    @property
    def is_published(self) -> bool:
        return self.kind in PAPERS_SIZES

    def examples(self, task: Task) -> ExampleSet:
        if task.examples:
            examples = read_examples(self._folder(task)).examples
        else:
            examples = tuple(self.clips[clip].example(frame, task.classes) for clip, frame in task.support)
        scored = (replace(e, image=self.scored_picture(e.image), labels=self.scored_labels(e.labels)) for e in examples)
        return ExampleSet(task.classes, tuple(scored))

    def scored_picture(self, picture: Picture) -> Picture:
        return self._scored(picture, Canvas.picture)

    def scored_labels(self, labels: Labels) -> Labels:
        return self._scored(labels, Canvas.labels)

    def _scored(self, pixels: Picture, to_canvas: Callable[[Canvas, Picture], Picture]) -> Picture:
        """A letterbox's bars are scored. Void padding is cut off again, so that no mask has to say where it is."""
        if self.size is None:
            return pixels
        canvas = Canvas.parse(self.size)
        return (
            to_canvas(canvas, pixels)
            if canvas.letterbox
            else to_canvas(canvas, pixels)[canvas.box(*pixels.shape[:2])].copy()
        )

    def fingerprints(self, task: Task) -> list[str]:
        """They change when a file that the task reads does."""
        names = [task.query, *dict(task.support), *([f"/{task.examples}"] if task.examples else [])]
        for name in names:
            if name not in self._fingerprints:
                files = self.clips[name].files if name in self.clips else files_under(self._folder(task))
                self._fingerprints[name] = fingerprint(files)
        return [self._fingerprints[name] for name in names]

    def _folder(self, task: Task) -> Path:
        return self.path.parent / "examples" / task.examples


def open_benchmark(path: Path, protocol: Protocol) -> Benchmark:
    if (path / "episodes.json").is_file() and (path / "truth").is_dir():
        path /= "episodes.json"
    if episodes := _episode_list(path):
        listed, videos = read_episode_list(path, episodes)
        benchmark = Benchmark("episodes", path, listed, _by_name(videos))
    elif protocol.pascal or (path / "label_num_dic_final.json").exists() or any(path.glob("data/*/origin")):
        benchmark = _minivspw(path, protocol)
    else:
        data = open_dataset(path, split=protocol.split, lists=protocol.lists, min_pixels=protocol.min_pixels)
        benchmark = _sampled(path, data, protocol)
    tasks = _saved_tasks(protocol.episodes, benchmark) if protocol.episodes else benchmark.tasks
    groups = _select(protocol.groups, dict.fromkeys(task.group for task in tasks), "fold or track")
    tasks = [task for task in tasks if task.group in groups]
    classes = set(_select(protocol.classes, dict.fromkeys(name for task in tasks for name in task.classes), "class"))
    tasks = [replace(task, frames=task.frames[:: protocol.every]) for task in tasks if classes & set(task.classes)]
    if not tasks:
        raise FewvosError(f"{path} gives no task. It needs a class that is labelled in two pictures or videos.")
    if size := protocol.size or PAPERS_SIZES.get(benchmark.kind):
        Canvas.parse(size)
    unchanged = (protocol.every, protocol.tasks, size) == (1, Protocol.tasks, PAPERS_SIZES.get(benchmark.kind))
    whole = not (benchmark.notes or protocol.classes or protocol.episodes)
    return replace(benchmark, tasks=tasks, size=size, as_published=benchmark.is_published and unchanged and whole)


def _episode_list(path: Path) -> list[Any]:
    """Empty unless the file is one. Label Studio's export is a JSON list too."""
    if not (path.is_file() and head(path).lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").startswith(b"[")):
        return []
    listed = read_json(path)
    return listed if any(isinstance(each, dict) and "examples" in each for each in listed) else []


def _sampled(path: Path, data: ClipDataset, protocol: Protocol) -> Benchmark:
    tasks: list[Task] = []
    notes = list(data.notes)
    samplers = [] if protocol.episodes else protocol.samplers(_folds(data) or {"all": data.classes})
    for sampler in samplers:
        if data.kind == "youtube-vis":
            tasks += rules.youtube_vis_tasks(data, sampler)
        elif data.kind == "pictures":
            tasks += rules.held_out_tasks(data, sampler)
        elif data.kind == "davis":
            tasks += rules.video_tasks(data, sampler)
        else:
            tasks += rules.photograph_tasks(data, sampler, protocol.tasks)
    met = {name for task in tasks for name in task.classes}
    if unmet := list(dict.fromkeys(name for sampler in samplers for name in sampler.classes if name not in met)):
        notes.append(f"No task was drawn for these classes, which too few pictures show: {', '.join(unmet)}.")
    if data.kind == "davis" and any(task.query in dict(task.support) for task in tasks):
        notes.append("A class with only one video takes its first frame there as the one example.")
    if short := [
        task for task in tasks if len(task.support) < samplers[0].shots and task.query not in dict(task.support)
    ]:
        notes.append(
            f"{len(short):,} of {len(tasks):,} tasks have fewer than {samplers[0].shots} examples, "
            "since no more are labelled outside what they score."
        )
    return Benchmark(data.kind, path, tasks, _by_name(data.clips), notes)


def _minivspw(path: Path, protocol: Protocol) -> Benchmark:
    if not (protocol.pascal and protocol.lists):
        raise FewvosError(f"MiniVSPW needs --pascal FOLDER for its examples, and --lists FOLDER with {LISTS_ADDRESS}.")
    photographs = read_pascal(protocol.pascal, "val")
    samplers = protocol.samplers(_folds(photographs), shots=1)
    folds = {
        group: read_minivspw(path, protocol.lists, int(group)) for group in dict.fromkeys(d.group for d in samplers)
    }
    tasks = [
        task
        for sampler in samplers
        for task in rules.minivspw_tasks(
            cast(Sequence[MaskFileClip], folds[sampler.group].clips), photographs, sampler, protocol.tasks
        )
    ]
    parts = (photographs, *folds.values())
    clips = _by_name(clip for part in parts for clip in part.clips)
    return Benchmark("minivspw", path, tasks, clips, [note for part in parts for note in part.notes])


def _saved_tasks(path: Path, benchmark: Benchmark) -> list[Task]:
    tasks, folders = rules.load_tasks(path), {"", *(task.examples for task in benchmark.tasks)}
    for task in tasks:
        if task.examples not in folders or not (task.frames and task.classes and (task.support or task.examples)):
            raise FewvosError(f"{path} has a task on {task.query!r} that is not whole. Use a file that was saved here.")
        for name, frame in (*task.support, *((task.query, frame) for frame in task.frames)):
            if name not in benchmark.clips or not 0 <= frame < len(benchmark.clips[name]):
                raise FewvosError(f"{path} names frame {frame} of {name!r}, which {benchmark.path} lacks. Use its own.")
    return tasks


def _folds(data: ClipDataset) -> dict[str, Sequence[str]]:
    return {str(number): classes for number, classes in enumerate(data.folds, 1)}


def _by_name(clips: Iterable[LabelledClip]) -> dict[str, LabelledClip]:
    return {clip.name: clip for clip in clips}


def _select(wanted: Sequence[str], present: Iterable[str], what: str) -> list[str]:
    return match_names(wanted, present, what) if wanted else list(present)
