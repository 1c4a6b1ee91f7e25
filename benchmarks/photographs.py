"""A second check: seeded episodes over other classes, on photographs that nothing shipped is made of."""

from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

import numpy as np
from pycocotools.coco import COCO
from tracks import ALARM_AREA, Fit, Scores

from fewvos import Example, ExampleSet
from fewvos.media.images import read_picture
from fewvos.metrics import region_similarity

LICENCES = (1, 2, 3)
TRACK_CLASSES = {"bear", "bicycle", "bird", "boat", "bus", "car", "dog", "motorcycle", "person"}
SHOWN_AREA = 0.02  # the share of a photograph that a class must cover to be asked for in it
QUERIES = 3  # with the class, and as many without, in each episode
SEEDS = (101, 102)


def photograph_scores(fit: Fit, folder: Path) -> dict[str, float]:
    coco, scores = COCO(folder / "instances.json"), Scores()
    pool = [number for number, image in coco.imgs.items() if image["license"] in LICENCES]

    @cache
    def example(number: int, category: int) -> Example:
        picture = read_picture(folder / "images" / coco.imgs[number]["file_name"])
        parts = [coco.annToMask(part) for part in coco.imgToAnns[number] if part["category_id"] == category]
        return Example(picture, np.max([np.zeros(picture.shape[:2], np.uint8), *parts], 0))

    showing, areas = defaultdict(list), defaultdict(Counter)
    for number in pool:
        for part in coco.imgToAnns[number]:
            areas[number][part["category_id"]] += (
                part["area"] / coco.imgs[number]["height"] / coco.imgs[number]["width"]
            )
        for category in (category for category, area in areas[number].items() if area > SHOWN_AREA):
            showing[category].append(number)

    for category, numbers in sorted(showing.items()):
        name = coco.cats[category]["name"]
        if name in TRACK_CLASSES or len(numbers) < 4:
            continue
        for seed, shots in ((seed, shots) for seed in SEEDS for shots in (1, 5)):
            random = np.random.default_rng([seed, category, shots])
            drawn, taken = random.permutation(numbers).tolist(), min(shots, len(numbers) - 1)
            lacking = random.choice([n for n in pool if category not in areas[n]], QUERIES, replace=False).tolist()
            segment = fit(ExampleSet((name,), tuple(example(number, category) for number in drawn[:taken])))
            for query in (example(number, category) for number in drawn[taken:][:QUERIES] + lacking):
                (labels,) = segment([query.image])
                if query.labels.any():
                    scores.note(
                        f"photographs {shots}-shot J", name, [region_similarity(labels == 1, query.labels == 1)]
                    )
                else:
                    scores.note(f"photographs {shots}-shot alarms", name, [(labels == 1).mean() > ALARM_AREA])
    return scores.figures()
