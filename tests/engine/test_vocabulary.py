"""The names' own embeddings stand in for objects: each is what a perfect picture of its name is nearest to."""

import pytest
import torch
import torch.nn.functional as F

from fewvos.backbones.runtime import Runtime
from fewvos.backbones.siglip import text_embedder
from fewvos.engine.vocabulary import PROMPT, concept_from_name, fit_kind_classifier, load_vocabulary

VOCABULARY = load_vocabulary()
EMBED_TEXT = text_embedder(Runtime.choose())


def things(*names):
    return F.normalize(VOCABULARY.embeddings[[VOCABULARY.names.index(name) for name in names]], dim=1)


def no_text(phrases):
    raise AssertionError(f"the text tower was loaded for {phrases}")


def test_the_file_holds_what_the_text_tower_gives():
    names = ["beagle", "pedestrian", "x-ray"]
    assert ((EMBED_TEXT([PROMPT.format(name) for name in names]) * things(*names)).sum(1) > 0.998).all()


@pytest.mark.parametrize("name", ["dog", "Dogs", " dog_2", "beagle", "puppies", "Golden_Retriever"])
def test_a_name_stands_for_its_group_however_it_is_written(name):
    assert torch.equal(concept_from_name(name, no_text).membership, concept_from_name("dog", no_text).membership)


@pytest.mark.parametrize(("name", "named"), [("dog", True), ("class_1", False), ("B12", False), ("bear", False)])
def test_a_beagle_stands_for_all_dogs_under_any_name(name, named):
    classifier = fit_kind_classifier(name, things("beagle"), no_text)
    assert (classifier.named, classifier.trust) == (named, 1)
    assert classifier.log_ratio(things("pug", "borzoi")).min() > 3
    assert classifier.log_ratio(things("brown bear", "goat", "sedan")).max() < -3


def test_a_name_can_be_narrower_than_the_examples_family():
    swan = things("swan")
    assert fit_kind_classifier("duck", things("mallard"), no_text).log_ratio(swan) < 0
    assert fit_kind_classifier("class_1", things("mallard"), no_text).log_ratio(swan) > 0


def test_one_example_of_another_family_joins_the_class():
    classifier = fit_kind_classifier("dog", things("beagle", "pug", "whippet", "red fox"), no_text)
    assert classifier.log_ratio(things("arctic fox")) > 0


def test_a_foreign_name_is_understood():
    assert concept_from_name("Hund", EMBED_TEXT).membership[VOCABULARY.names.index("pug")] == 1


@pytest.mark.parametrize("name", ["polyp", "crack", "dog", ""])
def test_what_has_no_name_is_not_trusted(name):
    assert fit_kind_classifier(name, things("endoscopy image", "crack", "blood smear"), no_text).trust == 0
