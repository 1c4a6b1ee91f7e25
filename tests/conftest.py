"""Fixtures for all tests."""

import numpy as np
import pytest
from hypothesis import settings

from fewvos.records import Example, ExampleSet

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.fixture
def colour_examples():
    """Red, green and black stripes."""
    labels = np.repeat(np.uint8([[0] * 12 + [1] * 10 + [2] * 10]), 24, axis=0)
    image = np.uint8([[0, 0, 0], [255, 0, 0], [0, 255, 0]])[labels]
    return ExampleSet(("red", "green"), (Example(image, labels, "stripes"),))


@pytest.fixture
def simple_method(monkeypatch):
    """Segmenters made in this test use `NearestColour`, whatever method they name. Returns those that were made."""
    from simple_method import NearestColour

    made = []

    def create(choice, runtime):
        made.append(NearestColour(choice, runtime))
        return made[-1]

    monkeypatch.setattr("fewvos.segmenter.segmenter.create_method", create)
    return made


@pytest.fixture
def simple(simple_method, colour_examples):
    from fewvos import Segmenter

    return Segmenter.fit(colour_examples)


@pytest.fixture(scope="session")
def person():
    """The real engine, fitted on the demo's example."""
    from fewvos import Segmenter
    from fewvos.demo import demo_examples

    return Segmenter.fit(demo_examples(), preset="fast")


@pytest.fixture(scope="session")
def rough_person():
    """The same at a fraction of the cost, for tests that run whole videos and do not look at the outlines."""
    from fewvos import Segmenter
    from fewvos.demo import demo_examples

    settings = {"outline_every": 0, "patches": 256, "familiarity_threshold": 2, "names": False}  # DINOv2 alone
    return Segmenter.fit(demo_examples(), preset="fast", settings=settings)


@pytest.fixture(scope="session")
def person_file(rough_person, tmp_path_factory):
    path = tmp_path_factory.mktemp("fit") / "person.fewvos"
    rough_person.save(path)
    return path
