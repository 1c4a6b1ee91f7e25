"""The engine with one part taken out at a time, on every frame of the tracks, and on the photographs."""

import argparse
import json
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

from photographs import photograph_scores
from tracks import Scores, episodes, fewvos_fit

ENGINE = "fewvos.engine"

# Each variant: the options of the fit, and what is replaced inside the engine.
VARIANTS = {
    "fast": ({"preset": "fast"}, None),
    "balanced": ({}, None),
    "best": ({"preset": "best"}, None),
    "live": ({"live": True}, None),
    "frame-by-frame": ({"settings": {"key_every": 1, "survey_every": 0, "steady": False}}, None),
    "no-consensus": ({"settings": {"survey_every": 0}}, None),
    "no-extra-keys": ({}, ("schedule.LOST", 0)),
    "no-second-look": ({}, ("verdicts.SURE", 0)),
    "no-steadying": ({"settings": {"steady": False}}, None),
    "no-sam": ({"settings": {"outline_every": 0}}, None),
    "sam-on-keys-only": ({"settings": {"outline_every": 4}}, None),
    "no-crops": ({}, ("regions.MARGIN", 100)),
    "no-generic-patches": ({}, ("classifier.TOO_LIKE", -1e9)),
    "no-sifting": ({}, ("presence.WEAKER", 0)),
    "no-spreading": ({}, ("classifier.KIN_SAY", 0)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path)
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    parser.add_argument("--tracks", nargs="+")
    parser.add_argument("--photographs", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.variants:
        options, replaced = VARIANTS[name]
        fit, scores = fewvos_fit(**options), Scores()
        with patch(f"{ENGINE}.{replaced[0]}", replaced[1]) if replaced else nullcontext():
            for episode in episodes(arguments.bench, arguments.tracks):
                scores.add(episode, list(fit(episode.examples)(episode.frames)))
            print(json.dumps({name: scores.figures()}), flush=True)
            if arguments.photographs:
                print(json.dumps({name: photograph_scores(fit, arguments.bench / "coco")}), flush=True)


if __name__ == "__main__":
    main()
