"""A list of ready-made episodes, beside the folders examples/<set>/, videos/<name>.mp4 and truth/<name>/."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from fewvos.errors import FewvosError
from fewvos.formats.documents import reading
from fewvos.formats.folder import read_classes
from fewvos.media.masks import read_labels
from fewvos.media.paths import is_picture, is_video, listing
from fewvos.media.video import open_video
from fewvos.papers.datasets.clips import LabelledClip, first_existing
from fewvos.papers.datasets.tasks import Task
from fewvos.records import VOID, Labels, Picture


class ListedVideo(LabelledClip):
    """Its masks hold the numbers of whichever classes an episode's examples have."""

    def __init__(self, root: Path, name: str) -> None:
        files, folders = listing(first_existing("the videos", root / "videos"))
        sources = [file for file in files if is_video(file) and file.stem == name]
        sources += [folder for folder in folders if folder.name == name]
        if len(sources) != 1:
            raise FewvosError(f"{root / 'videos'} has {len(sources)} videos named {name!r}. Keep exactly one there.")
        truth = first_existing("a mask for each frame", root / "truth" / name)
        self.masks = [file for file in listing(truth)[0] if is_picture(file)]
        self.video = open_video(sources[0])
        if len(self.masks) != (count := self.video.count_frames()):
            raise FewvosError(f"{truth} has {len(self.masks)} masks for {count} frames. Give each frame one.")
        super().__init__(name, sources * count)

    @cached_property
    def class_frames(self) -> Mapping[str, Sequence[int]]:
        return {}

    @property
    def files(self) -> Iterable[Path]:
        return [self.video.path, *self.masks]

    def picture(self, frame: int) -> Picture:
        return self.video.frame_at(frame).image

    def labels(self, frame: int, classes: Sequence[str]) -> Labels:
        labels = read_labels(self.masks[frame])
        if labels.max() == VOID and not labels[labels != VOID].any() and not self._has_numbers:
            raise FewvosError(f"{self.masks[frame]} holds only 0 and 255, which is void. Paint the class with 1.")
        return labels

    @cached_property
    def _has_numbers(self) -> bool:
        return any(((labels != 0) & (labels != VOID)).any() for labels in map(read_labels, self.masks))


def read_episode_list(path: Path, episodes: Any) -> tuple[list[Task], list[LabelledClip]]:
    """Each episode has `examples` and `video`, and may have a `track` to be grouped by, and `present`."""
    root, tasks = path.parent, []
    videos: dict[str, LabelledClip] = {}
    classes: dict[str, tuple[str, ...]] = {}
    with reading(path):
        for episode in episodes:
            video, examples, present = str(episode["video"]), str(episode["examples"]), episode.get("present", True)
            if not isinstance(present, bool):
                raise ValueError(f"present is {present!r}, not true or false")
            if any(name in ("", "..") or Path(name).name != name for name in (video, examples)):
                raise ValueError(f"{video!r} or {examples!r} is a path, not a name")
            if video not in videos:
                videos[video] = ListedVideo(root, video)
            if examples not in classes:
                classes[examples] = read_classes(first_existing("images/ and masks/", root / "examples" / examples))
            if not classes[examples]:
                raise FewvosError(f"{root / 'examples' / examples} has no class. Put images/ and masks/ there.")
            group, frames = str(episode.get("track") or "all"), tuple(range(len(videos[video])))
            tasks.append(Task(group, 1, classes[examples], video, frames, examples=examples, present=present))
    return tasks, list(videos.values())
