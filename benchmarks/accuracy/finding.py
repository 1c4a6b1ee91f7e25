"""How good the examples are that a search by name proposes in each episode's own video.

    python -m benchmarks accuracy finding ../shared/bench --track stills --segment
    python -m benchmarks accuracy finding ../shared/bench --track absent
    python -m benchmarks accuracy finding ../shared/bench --photographs

Figures are means over a class's episodes, then over the classes.
"""

import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

from benchmarks.accuracy.episodes import Episode, episodes, parser
from fewvos import ExampleSet, Segmenter, find_examples
from fewvos.media.images import write_picture
from fewvos.metrics import region_similarity
from fewvos.scoring.scorer import class_masks


def measure(episode: Episode, preset: str | None) -> dict[str, float]:
    """In percent. J is measured only with a preset."""
    names = episode.examples.classes
    proposals = find_examples(names, [episode.video.path])
    overlaps = [
        region_similarity(*class_masks(each.example.labels, episode.truth[each.frame], 1)) for each in proposals
    ]
    figures = {"proposals": len(proposals), "their IoU": 100 * mean(overlaps or [0])}
    if preset and proposals:
        segmenter = Segmenter.fit(ExampleSet(names, tuple(each.example for each in proposals)), preset=preset)
        figures["J"] = episode.j(segmenter.segment(episode.video.path))
    return ({"J": 0} if preset else {}) | figures


def measure_photographs(episode: Episode, preset: str) -> dict[str, float]:
    """J from the episode's own examples without their masks."""
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, episode.examples.classes[0])).mkdir()
        for example in episode.examples.examples:
            write_picture(folder / f"{example.name}.png", example.image)
        return {"J": episode.j(Segmenter.fit(scratch, preset=preset).segment(episode.video.path))}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--segment", action="store_true", help="also segment the video with the examples")
    arguments.add_argument("--photographs", action="store_true", help="outline the examples' pictures instead")
    arguments.set_defaults(track="stills")
    given = arguments.parse_args()
    by_class = defaultdict(list)
    for episode in episodes(given):
        name = episode.examples.classes[0]
        if given.photographs:
            figures = measure_photographs(episode, given.preset)
        else:
            figures = measure(episode, given.preset if given.segment else None)
        by_class[name].append(figures)
        print(f"{name} in {episode.name}:", {key: round(value, 1) for key, value in figures.items()}, flush=True)
    for key in figures:
        print(f"{key}: {mean(mean(each[key] for each in rows) for rows in by_class.values()):.1f}")


if __name__ == "__main__":
    main()
