"""How well the vocabulary tells a class from its look-alikes, on true masks of many classes.

    python -m benchmarks accuracy naming ../shared [--cache FILE]

An episode draws a class's examples from some photographs or videos, and scores its objects in the others against the
other classes of its domain. An object is rejected where trust times log-odds is below zero.
"""

import argparse
import itertools
import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from pycocotools.coco import COCO

from fewvos.backbones.cutouts import cut_out
from fewvos.backbones.runtime import Runtime
from fewvos.backbones.siglip import load_image_tower, text_embedder
from fewvos.engine.vocabulary import fit_kind_classifier
from fewvos.formats import read_examples
from fewvos.media.images import read_picture
from fewvos.media.masks import read_labels
from fewvos.media.video import open_video
from fewvos.records import Picture

DOMAINS = {
    "animals": "person bird cat dog horse sheep elephant bear zebra giraffe camel goat rhino",
    "vehicles": "bicycle car motorcycle airplane bus train truck boat",
}
VIDEOS = {
    "bird": "blackswan mallard-fly",
    "car": "car-shadow drift-chicane drift-straight",
    "dog": "dog libby",
    "person": "hike parkour rollerblade tennis",
    **{name: name for name in ("bear", "boat", "bus", "camel", "goat", "rhino")},
}
MIN_AREA = 40 * 40
EPISODES = 10  # for each class and number of examples


class Sample(NamedTuple):
    domain: str
    name: str
    source: str  # its photograph or video


def domain_of(name: str) -> str:
    return next((domain for domain, names in DOMAINS.items() if name in names.split()), "things")


def objects(shared: Path) -> Iterator[tuple[Sample, Picture, np.ndarray]]:
    coco = COCO(shared / "bench/coco/instances.json")
    for number, category in coco.cats.items():
        name, found = category["name"], coco.loadAnns(coco.getAnnIds(catIds=[number], iscrowd=False))
        largest = {each["image_id"]: each for each in sorted(found, key=lambda each: each["area"])}
        chosen = [each for _, each in sorted(largest.items()) if each["area"] > MIN_AREA]
        for each in chosen[: 6 if domain_of(name) == "things" else 20]:
            picture = read_picture(shared / "bench/coco/images" / coco.imgs[each["image_id"]]["file_name"])
            yield Sample(domain_of(name), name, str(each["image_id"])), picture, coco.annToMask(each) > 0
    for name, videos in VIDEOS.items():
        for video in videos.split():
            truths = sorted((shared / "bench/truth" / video).glob("*.png"))
            for index in np.linspace(0.1 * len(truths), 0.9 * len(truths), 4).astype(int).tolist():
                picture = open_video(shared / f"bench/videos/{video}.mp4").frame_at(index).image
                yield Sample(domain_of(name), name, video), picture, read_labels(truths[index]) == 1
    for folder in sorted((shared / "field/examples").glob("*-5")):
        examples = read_examples(folder)
        for example, (label, name) in itertools.product(examples.examples, enumerate(examples.classes, 1)):
            yield Sample(f"field {folder.name}", name, example.name), example.image, example.labels == label


def embedded(shared: Path, cache: Path | None) -> tuple[list[Sample], torch.Tensor]:
    if cache and cache.exists():
        saved = np.load(cache)
        return [Sample(*row) for row in saved["samples"].tolist()], torch.from_numpy(saved["embeddings"])
    tower = load_image_tower(Runtime.choose())
    pairs = [(sample, tower(cut_out(picture, mask))) for sample, picture, mask in objects(shared) if mask.any()]
    samples, embeddings = [sample for sample, _ in pairs], torch.stack([embedding for _, embedding in pairs])
    if cache:
        np.savez(cache, samples=samples, embeddings=embeddings.numpy())
    return samples, embeddings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--cache", type=Path, help="an .npz file that keeps the embeddings between runs")
    arguments = parser.parse_args()
    samples, embeddings = embedded(arguments.shared, arguments.cache)
    domains, names, sources = np.array(samples).T
    embed_text, draw = text_embedder(Runtime.choose()), random.Random(0)

    rows, field = defaultdict(list), []
    for domain, name in sorted({sample[:2] for sample in samples}):
        own, others = (domains == domain) & (names == name), (domains == domain) & (names != name)
        places = sorted(set(sources[own]))
        if domain.startswith("field"):
            field.append(f"{name} {fit_kind_classifier(name, embeddings[own], embed_text).trust:.2f}")
            continue
        for shots, _ in itertools.product((1, 5), range(EPISODES if len(places) > 2 else 0)):
            shown = draw.sample(places, min(shots, len(places) - 1))
            examples = embeddings[[draw.choice(np.flatnonzero(own & (sources == place))) for place in shown]]
            for kind, given in (
                ("its name", name),
                ("class_1", "class_1"),
                ("a wrong name", draw.choice(names[others])),
            ):
                classifier = fit_kind_classifier(given, examples, embed_text)
                accepted = (classifier.trust * classifier.log_odds(embeddings) >= 0).numpy()
                rates = accepted[own & ~np.isin(sources, shown)].mean(), accepted[others].mean()
                rows[domain, kind, shots].append((classifier.trust, *rates))

    print("| Domain | Called | Examples | Trusted | Of the trusted: class accepted | look-alikes accepted |")
    print("|---" * 6 + "|")
    for key, row in sorted(rows.items()):
        trust, *rates = np.array(row).T
        figures = [(trust > 0.5).mean(), *(rate[trust > 0.5].mean() for rate in rates)]
        print("|", " | ".join([*map(str, key), *(f"{figure:.1%}" for figure in figures)]), "|")
    print(f"{len(samples)} objects. Trust in the field's classes: {', '.join(field)}")


if __name__ == "__main__":
    main()
