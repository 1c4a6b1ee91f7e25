"""Does labelling the suggested frames gain more J on the other frames than labelling as many random ones?

A label is the frame's true mask. Each episode is fitted once plain, once with the suggested frames, and once for
each random draw.

    python -m benchmarks accuracy suggestions ../shared/field
    python -m benchmarks accuracy suggestions ../shared/bench --track stills [--page]
"""

import tempfile
import zlib
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.accuracy.episodes import Episode, episodes, parser
from fewvos import Example, Prediction, Segmenter, find_results, segment_videos
from fewvos.annotate.representative_frames import suggest
from fewvos.annotate.uncertain_frames import suggest_frames


def suggested(segmenter: Segmenter, episode: Episode, count: int, *, page: bool) -> list[int]:
    with tempfile.TemporaryDirectory() as folder:
        segment_videos(segmenter, episode.video.path, folder)
        if not page:
            return [frame.row.index for frame in suggest(folder, count=count)]
        (results,) = find_results(folder)
        return [each.frame for each in suggest_frames(results.rows, results.labels, results.manifest.threshold, count)]


def gain(episode: Episode, before: list[Prediction], frames: list[int], *, preset: str, page: bool) -> float:
    """The page stores labels as corrections, which also name their frame."""
    added = [Example(episode.video.frame_at(index).image, episode.truth[index]) for index in frames]
    if page:
        added = [replace(each, video=episode.video.identity, frame=n) for each, n in zip(added, frames, strict=True)]
    segmenter = Segmenter.fit(replace(episode.examples, examples=(*episode.examples.examples, *added)), preset=preset)
    return episode.j(segmenter.segment(episode.video), without=frames) - episode.j(before, without=frames)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--count", type=int, default=3, help="frames to label")
    arguments.add_argument("--draws", type=int, default=5, help="of random frames")
    arguments.add_argument("--page", action="store_true", help="measure the page's suggestions, not the command's")
    given = arguments.parse_args()

    print("| Video | J before | Suggested | Their gain | Random frames gain | Range |\n" + "|---" * 6 + "|")
    figures = []
    for episode in episodes(given):
        segmenter = Segmenter.fit(episode.examples, preset=given.preset)
        before = list(segmenter.segment(episode.video))
        gain_of = partial(gain, episode, before, preset=given.preset, page=given.page)
        frames = suggested(segmenter, episode, given.count, page=given.page)
        generator = np.random.default_rng(zlib.crc32(episode.name.encode()))
        draws = [generator.choice(len(before), given.count, replace=False).tolist() for _ in range(given.draws)]
        by_chance = list(map(gain_of, draws))
        figures.append((episode.j(before), gain_of(frames), np.mean(by_chance)))
        print(
            "| {} | {:.1f} | {frames} | {:+.2f} | {:+.2f} |".format(episode.name, *figures[-1], frames=frames),
            f"{min(by_chance):+.1f} to {max(by_chance):+.1f} |",
            flush=True,
        )
    print("| Mean | {:.1f} | | {:+.2f} | {:+.2f} | |".format(*np.mean(figures, axis=0)))


if __name__ == "__main__":
    main()
