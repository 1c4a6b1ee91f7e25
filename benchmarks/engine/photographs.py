"""J and false alarms on cluttered photographs that nothing shipped is made of, in classes that no track uses."""

import argparse
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

import numpy as np
from pycocotools.coco import COCO

from benchmarks.engine.ablation import is_alarm
from benchmarks.engine.crops import judged, print_calibration
from fewvos import Example, ExampleSet, Segmenter
from fewvos.media.images import read_picture
from fewvos.metrics import region_similarity

LICENCES = (1, 2, 3)
TRACK_CLASSES = {"bear", "bicycle", "bird", "boat", "bus", "car", "dog", "motorcycle", "person"}
SHOWN_AREA = 0.02  # the share of a photograph that a class must cover to be asked for in it
QUERIES = 3  # with the class, and as many without, in each episode


def main(folder: Path, preset: str, seed: int) -> None:
    coco, scores, objects = COCO(folder / "instances.json"), defaultdict(list), []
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
        for shots in (1, 5):
            random = np.random.default_rng([seed, category, shots])
            drawn, taken = random.permutation(numbers).tolist(), min(shots, len(numbers) - 1)
            lacking = random.choice([n for n in pool if category not in areas[n]], QUERIES, replace=False).tolist()
            examples = ExampleSet((name,), tuple(example(number, category) for number in drawn[:taken]))
            segmenter = Segmenter.fit(examples, preset=preset)
            for query in (example(number, category) for number in drawn[taken:][:QUERIES] + lacking):
                (found,) = segmenter.segment([query.image])
                objects += judged(found, query.labels)
                if query.labels.any():
                    scores[f"J, {shots}-shot"].append(region_similarity(found.labels == 1, query.labels == 1))
                else:
                    scores[f"False alarms, {shots}-shot"].append(is_alarm(found))
    for figure, values in scores.items():
        print(f"{figure}: {100 * np.mean(values):.1f} over {len(values)} photographs")
    print_calibration(objects)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with instances.json and images/")
    parser.add_argument("--preset", default="balanced")
    parser.add_argument("--seed", type=int, default=101)
    main(**vars(parser.parse_args()))
