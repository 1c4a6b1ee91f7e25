"""Videos, and pieces of long ones, as work for a Ray cluster.

Workers read the videos and send back packed masks of a few kilobytes each. Only the run that holds the lock writes,
so a worker that is repeated, or outlives its run, can harm nothing.
"""

import threading
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import groupby, pairwise
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.media.video import Video, open_video
from fewvos.records import ExampleSet, Threshold
from fewvos.results.rows import StoredFrame, pack
from fewvos.runs.cluster import Cluster
from fewvos.runs.video_run import VideoRun
from fewvos.runs.workers import Frames
from fewvos.segmenter import Segmenter
from fewvos.segmenter.fit import Fit

PIECE_FRAMES = 256  # at least. A piece pays for a seek and its margins; a lost worker loses one piece.


@dataclass(frozen=True)
class _Piece:
    path: Path
    identity: str
    checksum: str
    start: int
    stop: int | None
    every: int
    threshold: Threshold


@dataclass(frozen=True)
class _PieceResult:
    frames: list[StoredFrame]
    fault: str | None  # what ended the piece early
    unreadable: dict[int, str] = field(default_factory=dict)


class RayWorkers:
    def __init__(
        self, cluster: Cluster, segmenter: Segmenter, precision: str | None = None, piece_frames: int = PIECE_FRAMES
    ) -> None:
        self._cluster = cluster
        self._fitted = replace(
            segmenter.fitted, examples=partial(ExampleSet, segmenter.classes, ())
        )  # not needed there
        self._piece_frames = piece_frames + -piece_frames % segmenter.chunking.length
        # One worker chooses the precision for all, since a video's masks must not depend on who made them.
        ((_, self.runtime),) = cluster.map(_runtime_name, [precision], cluster.device)

    def frames(
        self, runs: Iterator[VideoRun], cancel: threading.Event
    ) -> Generator[tuple[VideoRun, Frames], None, None]:
        owners: deque[VideoRun] = deque()  # of the pieces in flight

        def pieces() -> Iterator[_Piece]:
            for run in runs:
                for piece in self._pieces(run):
                    owners.append(run)
                    yield piece

        results = self._cluster.map(
            _segment_piece,
            pieces(),
            self._fitted,
            self.runtime,
            cancel=cancel,
            on_failure=lambda error: _PieceResult([], str(error)),
        )
        with closing(results):
            for run, group in groupby(results, lambda _: owners.popleft()):
                yield run, _in_order(run.video, (result for _, result in group))

    def _pieces(self, run: VideoRun) -> Iterator[_Piece]:
        """The last piece runs to the video's true end, whatever its header says."""
        settings, length = run.settings, self._piece_frames * run.settings.every
        cuts = range(run.start - run.start % length + length, run.expected_end or 0, length)
        for start, stop in pairwise([run.start, *cuts, run.stop]):
            assert start is not None
            yield _Piece(
                run.source.path, run.video.identity, run.video.checksum, start, stop, settings.every, settings.threshold
            )


def _in_order(video: Video, pieces: Iterator[_PieceResult]) -> Frames:
    for result in pieces:
        video.unreadable |= result.unreadable  # as if this process had read the frames
        yield from result.frames
        if result.fault:
            raise FewvosError(result.fault)


def _runtime_name(precision: str | None, device: str) -> str:
    from fewvos.backbones.runtime import Runtime

    return Runtime.choose(device, precision).name


def _segment_piece(piece: _Piece, fitted: Fit, runtime: str) -> _PieceResult:
    segmenter, frames = _segmenter(fitted, runtime), []
    unreadable: dict[int, str] = {}
    try:
        if piece.stop is None or piece.start < piece.stop:
            video = _video(piece.path, piece.identity, piece.checksum)
            video.unreadable = unreadable
            for prediction in segmenter.segment(
                video, start=piece.start, stop=piece.stop, every=piece.every, threshold=piece.threshold, track=False
            ):
                frames.append(pack(prediction))
    except FewvosError as error:
        return _PieceResult(frames, str(error), unreadable)
    return _PieceResult(frames, None, unreadable)


_loaded: dict[str, Segmenter] = {}  # in a worker: the latest fit, by fingerprint


def _segmenter(fitted: Fit, runtime: str) -> Segmenter:
    import cv2
    import torch

    from fewvos.backbones.runtime import Runtime

    if (fingerprint := fitted.fingerprint(runtime)) not in _loaded:
        _loaded.clear()
        cv2.setNumThreads(torch.get_num_threads())  # Ray has set PyTorch's to the worker's share of the cores
        _loaded[fingerprint] = Segmenter(fitted, Runtime.choose(*runtime.split("/")))
    return _loaded[fingerprint]


@lru_cache(maxsize=2)
def _video(path: Path, identity: str, checksum: str) -> Video:
    """Kept until it changes, since finding where a long video can be sought takes a pass through the file."""
    if not path.exists():
        raise FewvosError(f"A Ray worker cannot find {path}; mount the videos at the same path on every machine.")
    if (video := open_video(path)).identity != identity:
        raise FewvosError(f"{path} is another file on a Ray worker, or has changed; mount the same one everywhere.")
    return video
