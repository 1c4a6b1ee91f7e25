"""J and false alarms on a benchmark's tracks, with one part of the engine taken out at a time."""

import json
from collections import defaultdict
from dataclasses import replace

import numpy as np

from benchmarks.accuracy.episodes import episodes, parser
from fewvos import Prediction, Segmenter

ALARM_AREA = 0.001  # the share of a frame that must be marked to count as a false alarm
VARIANTS = {
    "whole": {},
    "no-specialist": {"familiarity_threshold": 2.0},
    "no-blending": {"general_weight": 0.0},
    "no-names": {"names": False},
    "no-sam": {"outline_every": 0},
    "sam-on-key-frames": {"flow_agreement": 0.0},
    "sam-on-all-frames": {"flow_agreement": 1.01},
    "no-propagation": {"survey_every": 0},
    "no-smoothing": {"steady": False},
    "no-affinity": {"affinity_weight": 0.0},
}


def is_alarm(prediction: Prediction) -> bool:
    return (prediction.labels > 0).mean() > ALARM_AREA


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    options.add_argument("--name", help="call the one class so")
    given = options.parse_args()
    for variant in given.variants:
        by_class = defaultdict(list)
        for episode in episodes(given):
            examples = replace(episode.examples, classes=(given.name,)) if given.name else episode.examples
            found = Segmenter.fit(examples, preset=given.preset, settings=VARIANTS[variant]).segment(episode.video)
            is_absent = given.track in ("absent", "lookalike")
            figure = 100 * np.mean(list(map(is_alarm, found))) if is_absent else episode.j(found)
            by_class[episode.examples.classes].append(figure)
        print(json.dumps({variant: round(np.mean([np.mean(each) for each in by_class.values()]), 1)}), flush=True)
