"""The frames most worth labelling next, over many videos: k-medoids of their DINOv2 embeddings.

While labels are few, typical frames teach more than doubtful ones. So each suggestion is the centre of a cluster of
frames that look alike, both as a whole and where something was found.
"""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from fewvos.errors import FewvosError
from fewvos.formats import write_examples
from fewvos.records import Example, ExampleSet, Labels, Picture
from fewvos.results.components import object_map
from fewvos.results.reader import VideoResults, find_results
from fewvos.results.rows import Row
from fewvos.scoring.signatures import find_copies, signature

if TYPE_CHECKING:
    from fewvos.backbones.dinov2 import Dinov2

Vector = NDArray[np.float32]

MAX_CANDIDATES = 200  # the frames that are embedded, so that hours of video cost no more than a minute of it
_PATCHES = 400
_EMPTY_SHARE = 0.2  # of the candidates, the most that go to frames in which nothing was found
_BACKGROUND_WEIGHT = 0.01  # of an unmarked patch in the embedding of what was found
_SWEEPS = 3


class ResultFrame(NamedTuple):
    results: VideoResults
    row: Row


class RepresentativeFrame(NamedTuple):
    results: VideoResults
    row: Row
    share: float  # of the frames that were compared, those that look more like this one than like any other label


def suggest(
    results: str | os.PathLike[str],
    *,
    count: int = 10,
    weights: str | os.PathLike[str] | None = None,
    device: str | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[RepresentativeFrame]:
    """Choose the frames most worth labelling next, the one that stands for most of the footage first.

    Args:
        results: The `--out` folder of `fewvos segment`, or one video's folder in it. The videos must still be there.
        count: The most frames to choose. Examples and corrected frames are never chosen.
        weights: A folder that holds the pretrained networks.
        device: "cpu", "cuda", "cuda:N" or "mps". The default is the fastest.
        on_progress: Gets the frames done, and their total.

    Returns:
        Each frame's `results` and `row`, and the `share` of the footage that it stands for.

    Raises:
        FewvosError: If there are no results, or none of their videos can be read.
    """
    videos = find_results(results, on_damaged=_note_passed_over)
    if not (candidates := sample_frames(videos, max(MAX_CANDIDATES, 3 * count))):
        raise FewvosError(f"{results} holds no results; give the --out folder of `fewvos segment`.")

    from fewvos.backbones.dinov2 import load_dinov2
    from fewvos.backbones.runtime import Runtime

    backbone = load_dinov2(Runtime.choose(device), folder=os.fspath(weights) if weights else None)
    frames, embeddings, signatures = [], [], []
    for frame, picture, labels in _decoded(candidates):
        frames.append(frame)
        embeddings.append(frame_embedding(backbone, picture, labels))
        signatures.append(signature(picture))
        on_progress(len(frames), len(candidates))
    if not frames:
        raise FewvosError(f"No frame of {results} can be read. Put its videos back, or segment them again.")
    examples = list({each for video in videos for each in video.manifest.example_signatures})
    labelled = {place for copies in find_copies(examples, signatures) for place in copies}
    labelled |= {place for place, frame in enumerate(frames) if frame.row.corrected}
    shares = medoids(np.stack(embeddings), count, fixed=sorted(labelled))
    return [RepresentativeFrame(*frames[place], share) for place, share in shares.items()]


def write_prelabelled(folder: Path, frames: Iterable[RepresentativeFrame]) -> list[str]:
    """Add the frames to a plain examples folder with their predicted masks, and return the names that they got."""
    names = []
    for (results, row), picture, labels in _decoded(ResultFrame(each.results, each.row) for each in frames):
        objects = object_map(results.objects(row), labels.shape).astype(np.uint16)
        example = Example(picture, labels, f"{results.name}__{row.stem}", objects=objects, group=results.name)
        names += write_examples(folder, ExampleSet(results.manifest.classes, (example,)), model_labelled=True)
    return names


def sample_frames(videos: Sequence[VideoResults], limit: int) -> list[ResultFrame]:
    """Up to `limit` frames, evenly through those that show something, and a few of the empty ones."""
    marked, scores, weights = [], [], []
    for video in videos:
        rows = [(any(row.area.values()), max(row.presence.values())) for row in video.iter_rows()]
        marked += [found for found, _ in rows]
        scores += [score for _, score in rows]
        weights += [len(rows) ** -0.5 for _ in rows]  # a long video has more to show, but not in proportion
    shown, weight = np.array(marked, bool), np.array(weights)
    places = _spaced(weight * shown, round(limit * (1 - _EMPTY_SHARE)))
    room = max(round(len(places) * _EMPTY_SHARE / (1 - _EMPTY_SHARE)), limit // 4 - len(places))
    places |= _spaced(weight * ~shown * (np.array(scores) + 0.05) ** 2, room)  # the likeliest misses
    everything = (ResultFrame(video, row) for video in videos for row in video.iter_rows())
    return [frame for place, frame in enumerate(everything) if place in places]


def _spaced(weights: NDArray[np.floating], count: int) -> set[int]:
    """Systematic sampling: the places at equal steps of the cumulative weight."""
    if np.count_nonzero(weights) <= count:
        return set(np.flatnonzero(weights).tolist())
    return set(np.searchsorted(weights.cumsum(), (np.arange(count) + 0.5) / count * weights.sum()).tolist())


def _decoded(frames: Iterable[ResultFrame]) -> Iterator[tuple[ResultFrame, Picture, Labels]]:
    """Each frame with its picture and its mask. What cannot be read is passed over, with one note for each video."""
    current, video, noted = None, None, set()
    for frame in frames:
        try:
            if frame.results is not current:
                current, video = frame.results, None
                video = current.open_source()
            if video:
                yield frame, video.frame_at(frame.row.index).image, frame.results.labels(frame.row)
        except FewvosError as error:
            if frame.results.name not in noted:
                _note_passed_over(frame.results.name, error)
            noted.add(frame.results.name)


def _note_passed_over(name: str, error: FewvosError) -> None:
    logging.getLogger("fewvos").warning("Frames of %s are passed over: %s", name, error)


def frame_embedding(backbone: "Dinov2", picture: Picture, labels: Labels) -> Vector:
    """[2C]: the mean direction of all the patches' features, and that of the marked patches'."""
    from fewvos.media.resizing import grid_for

    rows, columns = grid_for(picture.shape[0], picture.shape[1], _PATCHES)
    features = _unit(backbone.tokens(picture, (rows, columns)).flatten(0, 1).cpu().numpy())  # [patches, C]
    marked = cv2.resize((labels > 0).astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA).ravel()
    return _unit(np.stack([features.sum(0), (marked + _BACKGROUND_WEIGHT) @ features])).ravel()


def _unit(vectors: Vector) -> Vector:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def medoids(points: Vector, count: int, *, fixed: Sequence[int] = ()) -> dict[int, float]:
    """Places of up to `count` of the points [N, C] that, with the `fixed` ones, leave all the nearest to one of them.

    They are built up greedily and then swapped, as in PAM. Each comes with its share of the points, the largest first.
    """
    from scipy.spatial.distance import cdist

    distances = cdist(points, points)

    def best_beside(others: list[int]) -> int:
        nearest = distances[:, [*fixed, *others]].min(1, initial=np.inf)
        costs = np.minimum(distances, nearest[:, None]).sum(0)
        costs[[*fixed, *others]] = np.inf
        return int(costs.argmin())

    chosen: list[int] = []
    for _ in range(min(count, len(points) - len(fixed))):
        chosen.append(best_beside(chosen))
    for _ in range(_SWEEPS * len(chosen)):
        chosen = [*chosen[1:], best_beside(chosen[1:])]
    sizes = np.bincount(distances[:, [*fixed, *chosen]].argmin(1), minlength=len(fixed) + len(chosen))[len(fixed) :]
    # A medoid without points is a copy of another, and would teach nothing.
    return {chosen[place]: float(sizes[place] / len(points)) for place in np.argsort(-sizes) if sizes[place]}
