"""The engine on footage of the examples' own kind: synthetic micrographs, and the field benchmark."""

from concurrent.futures import CancelledError

import cv2
import numpy as np
import pytest
from support import SHARED, needs_shared, scaled

from fewvos import Example, ExampleSet, Segmenter
from fewvos.media.masks import read_labels
from fewvos.metrics import region_similarity

QUICK = {"preset": "fast", "settings": {"specialist_pixels": 65_000, "views": 20, "steps": 200}}


def micrograph(centres, seed):
    """Grainy cells of radius 14, and fibres that are just as bright. Returns the picture and the cells' numbers."""
    random = np.random.default_rng(seed)
    objects, light = np.zeros((256, 256), np.uint16), np.full((256, 256), 30, np.float32)
    for _ in range(3):
        cv2.line(light, *random.integers(0, 256, (2, 2)).tolist(), 150, 3)
    for number, centre in enumerate(centres, 1):
        cv2.circle(objects, centre, 14, number, -1)
        cv2.circle(light, centre, 14, 110, -1)
        cv2.circle(light, centre, 10, 160, -1)
    grey = (cv2.GaussianBlur(light, (0, 0), 1) + random.normal(0, 8, light.shape)).clip(0, 255).astype(np.uint8)
    return np.dstack([grey] * 3), objects


def scattered(seed):
    """Four pairs of touching cells."""
    corners = np.random.default_rng(seed).integers(20, 80, (4, 2)) + 128 * np.argwhere(np.ones((2, 2)))
    return [(int(x + dx), int(y + dy)) for x, y in corners for dx, dy in ((0, 0), (22, 14))]


def cell_examples(count=3):
    pictures = (micrograph(scattered(seed), seed) for seed in range(count))
    examples = (Example(image, np.uint8(objects > 0), objects=objects) for image, objects in pictures)
    return ExampleSet(("class_1",), tuple(examples))


@pytest.fixture(scope="module")
def cells():
    return Segmenter.fit(cell_examples(), **QUICK)


@pytest.fixture(scope="module")
def time_lapse():
    return [micrograph([(x + n // 2, y + n // 3) for x, y in scattered(9)], 100 + n) for n in range(36)]


def test_touching_cells_are_outlined_counted_and_tracked_across_chunks(cells, time_lapse):
    predictions = list(cells.segment(image for image, _ in time_lapse))
    overlaps = [
        region_similarity(p.labels == 1, truth > 0) for p, (_, truth) in zip(predictions, time_lapse, strict=True)
    ]
    assert np.mean(overlaps) > 0.85
    assert np.median([len(each.objects) for each in predictions]) == 8
    first, last = ({each.track for each in predictions[n].objects} for n in (0, -1))
    assert len(first & last) >= 7


def test_part_of_a_video_and_a_saved_fit_give_the_same_objects(cells, time_lapse, tmp_path):
    cells.save(tmp_path / "cells.fewvos")
    frames = [image for image, _ in time_lapse]
    whole, part = cells.segment(frames), Segmenter.load(tmp_path / "cells.fewvos").segment(frames, start=33)
    for ours, theirs in zip(part, list(whole)[33:], strict=True):
        assert np.array_equal(ours.labels, theirs.labels)
        assert [(each.box, each.score) for each in ours.objects] == [(each.box, each.score) for each in theirs.objects]


def test_a_picture_of_the_same_kind_without_the_class_raises_no_alarm(cells):
    assert not any(next(cells.segment([micrograph([], seed)[0]])).objects for seed in range(20, 24))


@pytest.mark.parametrize("shape", [(3, 2), (64, 3000)])
def test_examples_of_any_shape(shape):
    image, objects = micrograph(scattered(0), 0)
    example = Example(
        scaled(image, *shape[::-1]), np.uint8(scaled(objects, *shape[::-1]) > 0) | np.eye(*shape, dtype=np.uint8)
    )
    segmenter = Segmenter.fit(
        ExampleSet(("class_1",), (example,) * 2), preset="fast", settings={"views": 5, "steps": 10}
    )
    assert any(name.startswith("decoders") for name in segmenter.fitted.state)
    assert next(segmenter.segment([example.image])).labels.shape == shape


def test_a_fit_is_seeded_shows_progress_and_can_be_stopped():
    def fit(seed, on_progress=lambda share: None):
        settings = {"specialist_pixels": 50_000, "views": 5, "steps": 10, "seed": seed}
        state = Segmenter.fit(cell_examples(2), preset="fast", settings=settings, on_progress=on_progress).fitted.state
        return np.concatenate([tensor.flatten() for name, tensor in state.items() if name.startswith("decoder")])

    def stop(share):
        raise CancelledError

    shares = []
    first = fit(1, shares.append)
    assert not np.array_equal(first, fit(2))
    with pytest.raises(CancelledError):
        fit(3, stop)
    assert np.array_equal(first, fit(1))
    assert shares == sorted(shares) and len(set(shares)) > 5 and shares[-1] == 1


@needs_shared
def test_the_accuracy_floor_of_the_default_preset_on_real_scans():
    root = SHARED / "field"
    predictions = Segmenter.fit(root / "examples/lungs-5").segment(root / "videos/lungs", stop=8)
    pairs = [(each.labels, read_labels(root / f"truth/lungs/{each.stem}.png")) for each in predictions]
    assert np.mean([region_similarity(ours > 0, truth > 0) for ours, truth in pairs]) > 0.8
