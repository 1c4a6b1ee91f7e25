"""J on the person videos with 5 and with 50 photographs of people as examples."""

import argparse
from dataclasses import replace
from pathlib import Path

from tracks import Scores, episodes, fewvos_fit

from fewvos.formats import read_examples

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path)
    bench = parser.parse_args().bench
    people = read_examples(bench / "coco" / "instances.json", classes=["person"], limit=200)
    shown = tuple(example for example in people.examples if (example.labels == 1).mean() > 0.02)
    videos = [episode for episode in episodes(bench, ["stills"]) if episode.examples.classes == ("person",)]
    for first, count in ((0, 5), (5, 5), (10, 5), (0, 50)):
        segment, scores = fewvos_fit()(replace(people, examples=shown[first : first + count])), Scores()
        for episode in videos:
            scores.add(episode, list(segment(episode.frames)))
        print(f"{count} examples: J {scores.figures()['stills J']:.1f}", flush=True)
