"""IDF1 of the tracker alone: on the field benchmark's true masks, spoilt in several ways, and on synthetic discs.

python -m benchmarks accuracy tracker [FIELD_FOLDER]
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from fewvos.media.masks import read_objects
from fewvos.records import Instance
from fewvos.results.components import regions
from fewvos.scoring.figures import METRICS
from fewvos.scoring.objects import Matching, object_sums
from fewvos.scoring.scorer import Sums
from fewvos.tracking import Tracker

RATE = 25


def idf1(frames, config=None):
    """`frames` are (seconds, [(true identity, instance)]). Missed objects are left out, so 100 can be reached."""
    tracker, matchings = Tracker(config=config), []
    for seconds, objects in frames:
        tracks = tracker.link([instance for _, instance in objects], seconds)
        pairs = [(identity, track) for (identity, _), track in zip(objects, tracks, strict=True)]
        matchings.append(Matching(len(pairs), len(pairs), pairs))
    part, whole = METRICS["IDF1"].ratio(sum(object_sums(matchings, tracked=True), Sums()))
    return 100 * part / whole


def frames_of(maps, every=1):
    return [
        (index / RATE, [(number, Instance(1, box, mask, 0.9)) for number, box, mask in regions(numbers)])
        for index, numbers in list(enumerate(maps))[::every]
    ]


def dropped(maps, random):
    """Each object is missed in a fifth of the frames."""
    return [np.where((random.random(numbers.max() + 1) < 0.2)[numbers], 0, numbers) for numbers in maps]


def hidden(maps, random):
    """A third of the objects vanish for ten frames each."""
    count = max(numbers.max() for numbers in maps) + 1
    first = np.where(np.arange(count) % 3 == 1, random.integers(3, len(maps) - 13, count), len(maps))
    return [np.where(((first <= now) & (now < first + 10))[numbers], 0, numbers) for now, numbers in enumerate(maps)]


def eroded(maps, random):
    """Each mask loses a rim of up to a fifth of its size, and now and then one half."""
    spoilt = [np.zeros_like(numbers) for numbers in maps]
    for numbers, result in zip(maps, spoilt, strict=True):
        for number, box, mask in regions(numbers):
            depth = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
            kept = depth > min(random.uniform(0, 0.2) * mask.sum() ** 0.5, 0.7 * depth.max())
            if random.random() < 0.15:
                kept[:, : kept.shape[1] // 2] = False
            result[box.slices][kept] = number
    return spoilt


def merged(maps, random):
    """For three frames in ten, near objects are one in pairs, which has the larger one's identity."""
    spoilt = []
    for now, numbers in enumerate(maps):
        table = np.arange(numbers.max() + 1)
        if 4 <= now % 10 < 7:
            free = {number: mask.sum() for number, _, mask in regions(numbers)}
            for number in sorted(free, key=free.get, reverse=True):
                near = cv2.dilate((numbers == number).view(np.uint8), np.ones((15, 15), np.uint8))
                if free.pop(number, 0) and (others := sorted(free.keys() & set(numbers[near > 0].tolist()))):
                    del free[(other := random.choice(others))]
                    table[other] = number
        spoilt.append(table[numbers])
    return spoilt


def discs(count, radius, speed, jitter, side=1000, length=40, life=1000):
    """Discs that bounce about a square, `speed` pixels a frame along a line plus a random step of `jitter`.

    After `life` frames a disc is gone, and another appears somewhere else.
    """
    random = np.random.default_rng(count)
    place, turn = random.uniform(0, side, (count, 2)), random.uniform(0, 2 * np.pi, count)
    radii = np.rint(radius * random.uniform(0.8, 1.25, count)).astype(int).tolist()
    maps = [np.zeros((side, side), np.int32) for _ in range(length)]
    identity = np.arange(1, count + 1)
    for now, numbers in enumerate(maps):
        reborn = (now + np.arange(count) * 7) % life == 0
        place[reborn], identity[reborn] = random.uniform(0, side, (reborn.sum(), 2)), identity[reborn] + count
        place += speed * np.column_stack([np.cos(turn), np.sin(turn)]) + random.normal(0, jitter, (count, 2))
        for number, (x, y) in enumerate(np.abs((place + side) % (2 * side) - side).astype(int).tolist()):
            cv2.circle(numbers, (x, y), radii[number], int(identity[number]), -1)
    return frames_of(maps)


def with_flow(frames, error=1.0):
    """Each object's true step since the frame before, with noise, as its motion."""
    random, last, result = np.random.default_rng(0), {}, []
    for seconds, objects in frames:
        steps = [np.subtract(each.centroid, last.get(number, each.centroid)) for number, each in objects]
        moved = [
            (number, replace(each, motion=tuple(step + random.normal(0, error, 2))))
            for (number, each), step in zip(objects, steps, strict=True)
        ]
        last = {number: each.centroid for number, each in objects}
        result.append((seconds, moved))
    return result


def field_cases(folder):
    for sequence in sorted((folder / "objects").iterdir()):
        maps = [read_objects(path) for path in sorted(sequence.glob("*.png"))]
        cases = {"as they are": frames_of(maps)}
        cases |= {
            spoil.__name__: frames_of(spoil(maps, np.random.default_rng(0)))
            for spoil in (dropped, hidden, eroded, merged)
        }
        yield sequence.name, cases | {f"every {every}": frames_of(maps, every) for every in (2, 3, 6)}


def synthetic_cases():
    jumping = discs(100, 10, 0, 20)
    return {
        "10 small, 5 diameters a frame": discs(10, 4, 40, 1),
        "60 small, 2 diameters a frame": discs(60, 4, 16, 1),
        "60 slow that come and go": discs(60, 8, 2, 1, life=15),
        "500 slow": discs(500, 8, 2, 1),
        "200 in time-lapse, random steps of a radius": discs(200, 10, 0, 7),
        "100 with random steps of 2.5 radii": jumping,
        "the same, with flow": with_flow(jumping),
    }


def main():
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).resolve().parents[3] / "shared" / "field")
    for name, cases in field_cases(folder):
        print(f"{name:16}", *(f"{case} {idf1(frames):5.1f} " for case, frames in cases.items()))
    for name, frames in synthetic_cases().items():
        began = time.process_time()
        print(f"{name:46} {idf1(frames):5.1f}  {1000 * (time.process_time() - began) / len(frames):.1f} ms a frame")


if __name__ == "__main__":
    main()
