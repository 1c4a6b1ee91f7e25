"""Few-shot tasks: drawn from a seed by each benchmark's rule, and saved, so that every method meets the same ones."""

import json
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import cycle, islice
from pathlib import Path
from random import Random

from fewvos.errors import FewvosError
from fewvos.files import replacing
from fewvos.formats.documents import read_json, reading
from fewvos.papers.datasets.clips import ClipDataset, LabelledClip
from fewvos.papers.datasets.mask_files import MaskFileClip

FORMAT_VERSION = 1
Shots = Sequence[tuple[LabelledClip, int]]  # clips and frames


@dataclass(frozen=True)
class Task:
    group: str  # its fold or track
    run: int
    classes: tuple[str, ...]
    query: str  # a clip
    frames: tuple[int, ...]
    support: tuple[tuple[str, int], ...] = ()  # clips and frames
    examples: str = ""  # a folder of examples, in place of `support`
    present: bool = True  # if not, the clip lacks the classes, whatever its masks show


@dataclass(frozen=True)
class TaskSampler:
    """One run over one group of classes. Each class has its own random stream, so choosing classes changes no task."""

    group: str
    classes: Sequence[str]
    run: int
    shots: int
    seed: int

    def random(self, purpose: str = "") -> Random:
        return Random(f"{self.seed} {self.group} {self.run} {purpose}")

    def task(self, name: str, query: LabelledClip, frames: Sequence[int], support: Shots) -> Task:
        shots = tuple((clip.name, frame) for clip, frame in support)
        return Task(self.group, self.run, (name,), query.name, tuple(frames), shots)


def sample_shots(random: Random, clips: Sequence[LabelledClip], name: str, count: int) -> Shots:
    """Up to `count` different frames of the class: one from each clip, and then more from each in turn."""
    unused = deque((clip, list(clip.class_frames[name])) for clip in random.sample(clips, min(count, len(clips))))
    shots: list[tuple[LabelledClip, int]] = []
    while unused and len(shots) < count:
        clip, frames = unused.popleft()
        shots.append((clip, frames.pop(random.randrange(len(frames)))))
        if frames:
            unused.append((clip, frames))
    return shots


def youtube_vis_tasks(data: ClipDataset, sampler: TaskSampler) -> Iterator[Task]:
    """One support set serves all other videos of its class, each cut to the frames where the class is annotated."""
    for name in sampler.classes:
        if len(videos := data.clips_by_class[name]) <= sampler.shots:
            raise _too_few(name, len(videos), sampler.shots)
        support = sample_shots(sampler.random(name), videos, name, sampler.shots)
        yield from (sampler.task(name, v, v.class_frames[name], support) for v in videos if v not in dict(support))


def photograph_tasks(data: ClipDataset, sampler: TaskSampler, count: int) -> Iterator[Task]:
    """A task is a photograph, one of its classes, and other photographs of that class."""
    usable = {name for name in sampler.classes if len(data.clips_by_class[name]) > sampler.shots}
    queries = [clip for clip in data.clips if usable & clip.class_frames.keys()]
    if not queries:
        name = max(sampler.classes, key=lambda name: len(data.clips_by_class[name]))
        raise _too_few(name, len(data.clips_by_class[name]), sampler.shots)
    random = sampler.random()
    for query in islice(cycle(random.sample(queries, len(queries))), count):
        name = random.choice(sorted(usable & query.class_frames.keys()))
        others = [clip for clip in data.clips_by_class[name] if clip is not query]
        yield sampler.task(name, query, [0], sample_shots(random, others, name, sampler.shots))


def minivspw_tasks(
    videos: Sequence[MaskFileClip], photographs: ClipDataset, sampler: TaskSampler, count: int
) -> Iterator[Task]:
    """A run is `count` consecutive frames of the fold's list, from where the run before it stopped, wrapping round."""
    random, skipped, left = sampler.random(), (sampler.run - 1) * count % sum(map(len, videos)), count
    for video in cycle(videos):
        frames, skipped = range(len(video))[skipped:][:left], max(skipped - len(video), 0)
        if not frames:
            continue
        if not (names := sorted(set(video.classes_in(0)) & set(sampler.classes))):
            raise FewvosError(
                f"{video.masks[0]} shows no class of fold {sampler.group}. Check the lists and the masks."
            )
        if len(shots := photographs.clips_by_class[name := random.choice(names)]) < sampler.shots:
            raise _too_few(name, len(shots), sampler.shots)
        yield sampler.task(name, video, frames, sample_shots(random, shots, name, sampler.shots))
        if not (left := left - len(frames)):
            return


def held_out_tasks(data: ClipDataset, sampler: TaskSampler) -> Iterator[Task]:
    """One support set serves all other pictures of its class. Of videos, at least half are kept to be scored."""
    for name in sampler.classes:
        random, clips = sampler.random(name), data.clips_by_class[name]
        max_support = len(clips) // 2 if data.has_videos else len(clips) - 1
        if max_support > 0:
            support = sample_shots(random, random.sample(clips, max_support), name, sampler.shots)
            yield from (
                sampler.task(name, clip, clip.class_frames[name], support)
                for clip in clips
                if clip not in dict(support)
            )


def video_tasks(data: ClipDataset, sampler: TaskSampler) -> Iterator[Task]:
    """Each video is a query, with examples from the class's other videos. A lone video gives its first frame."""
    for name in sampler.classes:
        random = sampler.random(name)
        for video in data.clips_by_class[name]:
            first = video.class_frames[name][0]
            if others := [clip for clip in data.clips_by_class[name] if clip is not video]:
                yield sampler.task(name, video, range(len(video)), sample_shots(random, others, name, sampler.shots))
            elif first + 1 < len(video):
                yield sampler.task(name, video, range(first + 1, len(video)), [(video, first)])


def save_tasks(path: Path, tasks: Sequence[Task]) -> None:
    with replacing(path) as draft:
        rows = ",\n".join(json.dumps(asdict(task)) for task in tasks)
        draft.write_text(f'{{"version": {FORMAT_VERSION}, "tasks": [\n{rows}\n]}}\n')


def load_tasks(path: Path) -> list[Task]:
    document = read_json(path)
    with reading(path):
        if document["version"] != FORMAT_VERSION:
            raise ValueError(f"its version is {document['version']!r}, and this fewvos reads {FORMAT_VERSION}")
        if not all(isinstance(row["present"], bool) for row in document["tasks"]):
            raise ValueError("present is neither true nor false")
        return [
            Task(
                str(row["group"]),
                int(row["run"]),
                tuple(row["classes"]),
                row["query"],
                tuple(map(int, row["frames"])),
                tuple((clip, int(frame)) for clip, frame in row["support"]),
                row["examples"],
                row["present"],
            )
            for row in document["tasks"]
        ]


def _too_few(name: str, found: int, shots: int) -> FewvosError:
    return FewvosError(
        f"Only {found} videos or photographs show {name!r}, too few for tasks of {shots} shots. "
        "Complete the data set, or lower --shots."
    )
