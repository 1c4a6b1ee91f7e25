"""Examples from plain photographs, in a folder for each class that bears its name."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from fewvos.backbones.runtime import Runtime
from fewvos.backbones.siglip import text_embedder
from fewvos.engine.vocabulary import Concept, concept_from_name, load_vocabulary
from fewvos.errors import FewvosError
from fewvos.find.labelling import Labeller
from fewvos.find.sampling import evenly
from fewvos.formats import select_classes
from fewvos.media.images import read_picture
from fewvos.media.paths import is_picture, listing
from fewvos.media.resizing import resized
from fewvos.records import MAX_CLASSES, Example, ExampleSet, Picture

PER_CLASS = 12  # photographs; labelling one takes about a second
MAX_SIDE = 1024
# A folder so named is a day's pictures, or part of a data set whose annotations are missing: an error to report.
_NOT_A_CLASS = re.compile(r"\d|image|img|frame|photo|picture|mask|label|annot|data|^(train|val|valid|test)$", re.I)


def read_photographs(
    path: Path, *, runtime: Runtime, classes: Sequence[str] | None = None, weights: str | None = None
) -> ExampleSet | None:
    """Examples from `dog/*.jpg`, `goat/*.jpg`... under `path`, or from one such folder. None if it is anything else.

    Each class is outlined in up to `PER_CLASS` of its photographs. Those in which it is not found are left out.
    """
    if not (folders := _class_folders(path)):
        return None
    names = select_classes(ExampleSet(tuple(folders), ()), classes).classes if classes else tuple(folders)
    if len(names) > MAX_CLASSES:
        raise FewvosError(
            f"{path} has {len(names)} classes, over the limit of {MAX_CLASSES}. Pick some with --classes."
        )
    labeller, embed_text = Labeller(runtime, weights), text_embedder(runtime, weights)
    concepts = {label: concept_from_name(name, embed_text) for label, name in enumerate(names, 1)}
    found = (_outlined(folders[name], name, label, labeller, concepts) for label, name in enumerate(names, 1))
    return ExampleSet(names, tuple(chain.from_iterable(found)))


def _class_folders(path: Path) -> dict[str, list[Path]]:
    if not path.is_dir():
        return {}
    files, folders = listing(path)
    if loose := list(filter(is_picture, files)):
        name = path.resolve().name
        is_class = not folders and not _NOT_A_CLASS.search(name) and load_vocabulary().members(name) is not None
        return {name: loose} if is_class else {}
    found = {folder.name: list(filter(is_picture, listing(folder)[0])) for folder in folders}
    return found if all(found.values()) and not any(map(_NOT_A_CLASS.search, found)) else {}


def _outlined(
    files: list[Path], name: str, label: int, labeller: Labeller, concepts: Mapping[int, Concept]
) -> list[Example]:
    examples, missed = [], []
    for file in evenly(files, PER_CLASS):
        picture = _shrunk(read_picture(file))
        example, scores = labeller.label(picture, labeller.scan(picture), concepts)
        if label in scores:
            examples.append(replace(example, name=f"{name}/{file.stem}"))
        else:
            missed.append(file.name)
    if not examples:
        raise FewvosError(
            f"{files[0].parent} holds no masks, and no {name!r} was found in its pictures. Name the folder for "
            "what they show, such as dog, or outline it in a few of them with `fewvos ui`."
        )
    left_out = f" It was not found in {', '.join(missed)}." if missed else ""
    logging.getLogger("fewvos").warning(
        "%s has no masks; the models outlined it in %d of %d photographs.%s", name, len(examples), len(files), left_out
    )
    return examples


def _shrunk(picture: Picture) -> Picture:
    scale = min(MAX_SIDE / max(picture.shape[:2]), 1)
    return resized(picture, max(round(picture.shape[0] * scale), 1), max(round(picture.shape[1] * scale), 1))
