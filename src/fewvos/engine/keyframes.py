"""Which frames of a video the networks look at, offline and live. No other module knows the difference.

Every choice depends on frame numbers and on the frames in reach, so a part of a video gets the masks of the whole.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from fewvos.engine.config import Config
from fewvos.engine.flow import Flow, flow_between, is_other_scene, is_unchanged
from fewvos.engine.types import EncodedFrame, FrameCache
from fewvos.engine.workers import Map
from fewvos.methods.protocol import Chunking

CHUNK = 32
MARGIN = 8  # frames on each side of a chunk that are segmented too, for smoothing and tracklets
MEMORY = 16  # frames to each side of a key frame from which labels are propagated

Source = tuple[int, Sequence[Flow]]  # a frame's place in the window, and the flows that lead from it to another


def chunking(live: bool) -> Chunking:
    """Each frame in reach is compared with its chunk's first frame, which must be in reach too."""
    return Chunking(1, before=2 * CHUNK - 1) if live else Chunking(CHUNK, CHUNK, MARGIN + MEMORY + 1)


def originals(frames: Sequence[EncodedFrame], config: Config, cache: FrameCache) -> list[EncodedFrame]:
    """For each frame, the one whose result it gets: its chunk's first if nothing has changed since, or else itself."""
    firsts = {frame.index: frame for frame in frames if frame.index % CHUNK == 0}

    def original(frame: EncodedFrame) -> EncodedFrame:
        first = firsts.get(frame.index - frame.index % CHUNK, frame)
        unchanged = first is not frame and cache.get(frame, "unchanged", lambda: is_unchanged(frame, first, config))
        return first if unchanged else frame

    return [original(frame) for frame in frames]


@dataclass(frozen=True)
class Window:
    """Consecutive frames that are segmented together. Places count from its first frame."""

    frames: Sequence[EncodedFrame]
    context: Sequence[EncodedFrame]  # these and the frames around them, which may serve as memory
    config: Config
    cache: FrameCache
    each: Map  # not to be called from within a task of its own, which would wait for ever
    live: bool
    forward: Sequence[Flow]  # `forward[n]` leads from frame n to frame n + 1
    backward: Sequence[Flow]  # and this the other way; empty if live
    cuts: Sequence[bool]  # whether each frame shows another scene than the frame before it

    @classmethod
    def around(
        cls, index: int, frames: Sequence[EncodedFrame], config: Config, cache: FrameCache, each: Map, live: bool
    ) -> "Window":
        """The window that the frame of this number is segmented in."""
        if live:  # it slides, so it starts at a key frame; and a live frame has no others to share the cores with
            start, end, each = (index - MARGIN) // MARGIN * MARGIN, index, map
        else:
            start, end = index // CHUNK * CHUNK - MARGIN, (index // CHUNK + 1) * CHUNK + MARGIN
        context = [frame for frame in frames if start - MEMORY <= frame.index <= end + (0 if live else MEMORY)]
        own = [frame for frame in context if start <= frame.index <= end]

        def flow(source: EncodedFrame, target: EncodedFrame) -> Flow:
            return cache.get(target, ("flow", source.index), lambda: flow_between(source, target, config))

        def back(source: EncodedFrame, target: EncodedFrame, onward: Flow) -> Flow:
            return onward if onward.cut else replace(flow(source, target), cut=False, lost=onward.lost)

        forward = list(each(flow, own[:-1], own[1:]))
        backward = [] if live else list(each(back, own[1:], own[:-1], forward))
        cuts = [False] + [step.cut and is_other_scene(*own[n : n + 2]) for n, step in enumerate(forward)]
        return cls(own, context, config, cache, each, live, forward, backward, cuts)

    def part(self, places: Sequence[int]) -> "Window":
        frames, steps = slice(places[0], places[-1] + 1), slice(places[0], places[-1])
        flows = {"forward": self.forward[steps], "backward": self.backward[steps]}
        return replace(self, frames=self.frames[frames], cuts=self.cuts[frames], **flows)  # type: ignore[arg-type]

    def key_frames(self, every: int) -> list[int]:
        """Every n-th frame, the window's ends, and the frames beside a step at which flow fails."""

        def is_key(n: int) -> bool:
            beside = self.forward[max(n - 1, 0) : n if self.live else n + 1]
            if n == 0 or (n == len(self.frames) - 1 and not self.live) or any(flow.failed for flow in beside):
                return True
            return self.frames[n].index // every != self.frames[n - 1].index // every

        return [n for n in range(len(self.frames)) if is_key(n)]

    def bisected(self, keys: Sequence[int], disagree: Callable[[int, int], bool]) -> list[int]:
        """Add key frames between those that do not tell what happened, until they do."""
        added = () if self.live else self.each(partial(_bisection, disagree), keys[:-1], keys[1:])
        return sorted(itertools.chain(keys, *added))

    def memory_frames(self, frame: EncodedFrame | None = None) -> list[EncodedFrame]:
        """All of them, or those whose labels are propagated to one key frame."""
        every = self.config.survey_every
        due = [each for each in self.context if every and each.index % every == 0]
        if frame is None:
            return [
                each for each in due if self.frames[0].index - MEMORY <= each.index <= self.frames[-1].index + MEMORY
            ]
        last = frame.index + (0 if self.live else MEMORY)
        return [each for each in due if frame.index - MEMORY <= each.index <= last and each is not frame]

    def sources(self, n: int, known: Sequence[int]) -> list[Source]:
        """The nearest known frame before frame n and, unless live, the nearest after it. The nearer comes first."""
        left = max(place for place in known if place <= n)
        found: list[Source] = [(left, self.forward[left:n])]
        if not self.live and left < n:
            right = min(place for place in known if place > n)
            found.append((right, self.backward[n:right][::-1]))
        return sorted(found, key=lambda source: len(source[1]))

    def gaps(self, keys: Sequence[int]) -> list[list[int]]:
        """After each key frame, the frames that SAM follows, in that order.

        Offline the middle comes first: what flow drags along from one side, the other does not confirm.
        """

        def middle_first(places: list[int]) -> Iterator[int]:
            if places:
                middle = (len(places) - 1) // 2
                yield from (places[middle], *middle_first(places[:middle]), *middle_first(places[middle + 1 :]))

        every = self.config.outline_every
        gaps = (range(left + 1, right) for left, right in itertools.pairwise([*keys, len(self.frames)]))
        due = [[n for n in gap if every and self.frames[n].index % every == 0] for gap in gaps]
        return due if self.live else [list(middle_first(places)) for places in due]

    def sweeps(self, wanted: Sequence[int]) -> list[tuple[range, Sequence[Flow]]]:
        """The passes that smooth the wanted frames, as places and the flows between them: onward and, offline, back."""
        sweeps = [(range(max(wanted) + 1), self.forward[: max(wanted)])]
        if not self.live:
            sweeps.append((range(len(self.frames) - 1, min(wanted) - 1, -1), self.backward[min(wanted) :][::-1]))
        return list(sweeps)


def _bisection(disagree: Callable[[int, int], bool], left: int, right: int) -> list[int]:
    """Not a nested function: one that calls itself is a reference cycle, which would keep its window's frames."""
    if right - left < 2 or not disagree(left, right):
        return []
    middle = (left + right) // 2
    return [*_bisection(disagree, left, middle), middle, *_bisection(disagree, middle, right)]
