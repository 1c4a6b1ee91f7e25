"""From a path in any format to examples."""

import difflib
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
from PIL import Image

from fewvos.errors import FewvosError
from fewvos.formats.dataset import IGNORED, BoxesToMasks, Dataset, Entry, class_names, is_background
from fewvos.formats.documents import Location, one_line, reading
from fewvos.formats.sampling import choose, survey
from fewvos.formats.shapes import paint
from fewvos.media.images import read_picture
from fewvos.media.labels import renumbering, spoken_after
from fewvos.records import MAX_CLASSES, VOID, Example, ExampleSet

DEFAULT_LIMIT = 32  # pictures; a fit gains little from more, and each one costs an encoding
_PIXEL_BUDGET = 128_000_000  # for all the examples together: half a gigabyte
# Each takes a Location and returns the data sets that it finds there. The first to find any decides the format.
_READERS = (
    "mask_folders.read",
    "labelme.read",
    "yolo.read",
    "cvat.read",
    "voc.read",
    "coco.read",
    "ytvis.read",
    "label_studio.read",
    "mask_folders.read_beside",
)


def read_examples(
    path: Path | str,
    *,
    classes: Sequence[str] | None = None,
    limit: int | None = DEFAULT_LIMIT,
    boxes_to_masks: BoxesToMasks | None = None,
) -> ExampleSet:
    """Read annotated pictures, in the format that the path turns out to have.

    `classes` picks some and orders them; the others become background. Of more than `limit` pictures, a varied
    sample is taken, and every correction besides. Without `boxes_to_masks`, a box counts as filled.
    """
    path = Path(path)
    if limit is not None and limit < 1:
        raise FewvosError(f"The number of examples cannot be limited to {limit}. Give 1 or more.")
    datasets = _recognise(path)
    picked = list(filter(None, map(one_line, classes or ())))
    shown = {entry: names for dataset in datasets for entry, names in survey(dataset, picked, limit).items()}
    outlined = {name for names in shown.values() for name in names}
    if not outlined:
        where = next(iter(shown)).origin if len(shown) == 1 else path
        raise FewvosError(f"{where} has only empty masks: no class is outlined. Label at least one object.")
    declared = [name for dataset in datasets for name in dataset.classes if dataset.numbered or name in outlined]
    names = list(dict.fromkeys([*declared, *class_names(sorted(outlined))]))
    if picked:
        names = _pick(picked, [name for name in names if name in outlined], path)
    if len(names) > MAX_CLASSES:
        raise FewvosError(
            f"{path} has {len(names)} classes, over the limit of {MAX_CLASSES}. Pick some with --classes."
        )
    chosen = choose(shown, names, limit)
    # Files that list different classes were labelled apart: each says nothing about the classes of the others.
    listed = {
        entry: frozenset(dataset.classes) for dataset in datasets[len(datasets) == 1 :] for entry in dataset.entries
    }
    examples = []
    for entry in chosen:
        if entry.speaks_for is None and listed.get(entry):
            entry = replace(entry, speaks_for=listed[entry])
        example = decode_entry(entry, names, boxes_to_masks)
        if example.speaks_for != frozenset() or example.video is not None:
            examples.append(example if example.video else _within(example, _PIXEL_BUDGET // len(chosen)))
    if not any(((example.labels != 0) & (example.labels != VOID)).any() for example in examples):
        raise FewvosError(f"The shapes in {path} cover no pixel of their pictures. Check that they belong together.")
    labelled = sum(len(dataset.entries) for dataset in datasets)
    return ExampleSet(tuple(names), tuple(examples), labelled if len(chosen) < len(shown) else None)


def select_classes(examples: ExampleSet, names: Sequence[str]) -> ExampleSet:
    """Keep these classes, in this order. The others become background."""
    kept = _pick(list(filter(None, map(one_line, names))), examples.classes, "The set of examples")
    numbers = renumbering(examples.classes, kept)

    def renumbered(example: Example) -> Example:
        spoken = example.speaks_for and spoken_after(numbers, example.speaks_for)
        return replace(example, labels=numbers[example.labels], speaks_for=spoken)

    return replace(examples, classes=tuple(kept), examples=tuple(map(renumbered, examples.examples)))


def decode_entry(entry: Entry, classes: Sequence[str], boxes_to_masks: BoxesToMasks | None = None) -> Example:
    numbers = {name: number for number, name in enumerate(classes, start=1)}
    with reading(entry.origin):
        source = entry.picture()
        where = source if isinstance(source, Path) else f"the picture {entry.name!r}"
        picture = source if isinstance(source, np.ndarray) else read_picture(source, name=where)
        height, width = picture.shape[:2]
        if (size := entry.size()) and size != (width, height):
            raise FewvosError(
                f"{entry.origin} is for a picture of {size[0]}x{size[1]}, but {where} is {width}x{height}. "
                "Use the picture that was labelled, or give the mask its size."
            )
        shapes = entry.shapes()
        if not entry.layered:
            wanted = [s for s in shapes if s.name in numbers or s.name == IGNORED or is_background(s.name)]
            shapes = sorted(wanted, key=lambda shape: -shape.share)
        labels = paint(picture, shapes, numbers, boxes_to_masks)
    # A class that is only tagged or pointed at is somewhere among the unlabelled pixels.
    unoutlined = {shape.name for shape in shapes} - {shape.name for shape in shapes if shape.has_area}
    spoken = (set(classes) if entry.speaks_for is None else entry.speaks_for & set(classes)) - unoutlined
    speaks_for = frozenset(numbers[name] for name in spoken)
    everything = len(spoken) == len(classes) and entry.speaks_for is None
    if (objects := entry.objects()) is not None:
        if objects.shape != labels.shape:
            raise FewvosError(f"The objects of {entry.origin} are not the size of its mask. Make them one size.")
        objects = np.where((labels == 0) | (labels == VOID), 0, objects)
    return Example(picture, labels, entry.name, None if everything else speaks_for, entry.video, entry.frame, objects)


def _recognise(path: Path) -> list[Dataset]:
    with reading(path):
        if not path.exists():
            raise FewvosError(f"{path} does not exist. Check the path of the examples.")
    location = Location(path)
    for reader in _READERS:
        module, function = reader.split(".")
        if datasets := getattr(import_module(f"fewvos.formats.{module}"), function)(location):
            return datasets
    if path.suffix.lower() == ".zip":
        raise FewvosError(f"{path} is an archive. Unpack it, and give the folder.")
    raise FewvosError(
        f"{path} holds no masks or annotations. Give a folder with images/x.jpg and masks/x.png, "
        "or an export from LabelMe, CVAT or Label Studio, or in COCO's, VOC's or YOLO's format."
    )


def _pick(wanted: Sequence[str], present: Sequence[str], where: object) -> list[str]:
    picked = []
    for name in wanted:
        matches = [name] if name in present else [other for other in present if other.casefold() == name.casefold()]
        if len(matches) != 1:
            near = difflib.get_close_matches(name, present, n=12, cutoff=0)
            more = ", ..." if len(present) > len(near) else ""
            raise FewvosError(f"{where} has no example of the class {name!r}. Choose from: {', '.join(near)}{more}.")
        picked += matches
    return list(dict.fromkeys(picked))


def _within(example: Example, pixels: int) -> Example:
    """Scale down what would fill the memory, such as dozens of full-size photographs."""
    height, width = example.labels.shape
    if (scale := (pixels / (height * width)) ** 0.5) >= 1:
        return example
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    image = Image.fromarray(example.image).resize(size, Image.Resampling.BOX)
    labels = Image.fromarray(example.labels).resize(size, Image.Resampling.NEAREST)
    objects = example.objects
    if objects is not None:
        objects = np.array(Image.fromarray(objects).resize(size, Image.Resampling.NEAREST))
    return replace(example, image=np.array(image), labels=np.array(labels), objects=objects)
