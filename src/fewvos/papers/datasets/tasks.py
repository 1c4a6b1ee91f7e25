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
from fewvos.papers.datasets.clips import Collection, LabelledClip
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
class Draw:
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


def draw_shots(random: Random, clips: Sequence[LabelledClip], name: str, count: int) -> Shots:
    """Up to `count` different frames of the class: one from each clip, and then more from each in turn."""
    unused = deque((clip, list(clip.shown[name])) for clip in random.sample(clips, min(count, len(clips))))
    shots: list[tuple[LabelledClip, int]] = []
    while unused and len(shots) < count:
        clip, frames = unused.popleft()
        shots.append((clip, frames.pop(random.randrange(len(frames)))))
        if frames:
            unused.append((clip, frames))
    return shots


def youtube_vis_tasks(data: Collection, draw: Draw) -> Iterator[Task]:
    """One support set serves all other videos of its class, each cut to the frames where the class is annotated."""
    for name in draw.classes:
        if len(videos := data.showing[name]) <= draw.shots:
            raise _too_few(name, len(videos), draw.shots)
        support = draw_shots(draw.random(name), videos, name, draw.shots)
        yield from (draw.task(name, v, v.shown[name], support) for v in videos if v not in dict(support))


def photograph_tasks(data: Collection, draw: Draw, count: int) -> Iterator[Task]:
    """A task is a photograph, one of its classes, and other photographs of that class."""
    usable = {name for name in draw.classes if len(data.showing[name]) > draw.shots}
    queries = [clip for clip in data.clips if usable & clip.shown.keys()]
    if not queries:
        name = max(draw.classes, key=lambda name: len(data.showing[name]))
        raise _too_few(name, len(data.showing[name]), draw.shots)
    random = draw.random()
    for query in islice(cycle(random.sample(queries, len(queries))), count):
        name = random.choice(sorted(usable & query.shown.keys()))
        others = [clip for clip in data.showing[name] if clip is not query]
        yield draw.task(name, query, [0], draw_shots(random, others, name, draw.shots))


def minivspw_tasks(videos: Sequence[MaskFileClip], photographs: Collection, draw: Draw, count: int) -> Iterator[Task]:
    """A run is `count` consecutive frames of the fold's list, from where the run before it stopped, wrapping round."""
    random, skipped, left = draw.random(), (draw.run - 1) * count % sum(map(len, videos)), count
    for video in cycle(videos):
        frames, skipped = range(len(video))[skipped:][:left], max(skipped - len(video), 0)
        if not frames:
            continue
        if not (names := sorted(set(video.classes_in(0)) & set(draw.classes))):
            raise FewvosError(f"{video.masks[0]} shows no class of fold {draw.group}. Check the lists and the masks.")
        if len(shots := photographs.showing[name := random.choice(names)]) < draw.shots:
            raise _too_few(name, len(shots), draw.shots)
        yield draw.task(name, video, frames, draw_shots(random, shots, name, draw.shots))
        if not (left := left - len(frames)):
            return


def held_out_tasks(data: Collection, draw: Draw) -> Iterator[Task]:
    """One support set serves all other pictures of its class. Of videos, at least half are kept to be scored."""
    for name in draw.classes:
        random, clips = draw.random(name), data.showing[name]
        most = len(clips) // 2 if data.has_videos else len(clips) - 1
        if most > 0:
            support = draw_shots(random, random.sample(clips, most), name, draw.shots)
            yield from (draw.task(name, clip, clip.shown[name], support) for clip in clips if clip not in dict(support))


def video_tasks(data: Collection, draw: Draw) -> Iterator[Task]:
    """Each video is a query, with examples from the class's other videos. A lone video gives its first frame."""
    for name in draw.classes:
        random = draw.random(name)
        for video in data.showing[name]:
            first = video.shown[name][0]
            if others := [clip for clip in data.showing[name] if clip is not video]:
                yield draw.task(name, video, range(len(video)), draw_shots(random, others, name, draw.shots))
            elif first + 1 < len(video):
                yield draw.task(name, video, range(first + 1, len(video)), [(video, first)])


def save_tasks(path: Path, tasks: Sequence[Task]) -> None:
    with replacing(path) as draft:
        rows = ",\n".join(json.dumps(asdict(task)) for task in tasks)
        draft.write_text(f'{{"version": {FORMAT_VERSION}, "tasks": [\n{rows}\n]}}\n')


def load_tasks(path: Path) -> list[Task]:
    document = read_json(path)
    with reading(path):
        if document["version"] != FORMAT_VERSION:
            raise ValueError(f"its version is {document['version']!r}, and this fewvos reads {FORMAT_VERSION}")
        return [
            Task(
                str(row["group"]),
                int(row["run"]),
                tuple(row["classes"]),
                row["query"],
                tuple(map(int, row["frames"])),
                tuple((clip, int(frame)) for clip, frame in row["support"]),
                row["examples"],
                {True: True, False: False}[row["present"]],
            )
            for row in document["tasks"]
        ]


def _too_few(name: str, found: int, shots: int) -> FewvosError:
    return FewvosError(
        f"Only {found} videos or photographs show {name!r}, too few for tasks of {shots} shots. "
        "Complete the data set, or lower --shots."
    )
