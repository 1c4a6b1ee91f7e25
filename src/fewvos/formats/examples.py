"""From a path in any format to examples."""

import difflib
import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.formats.dataset import BoxesToMasks, Dataset, Entry, MaskValues, class_names
from fewvos.formats.decoding import DamagedPictureError, decode_entry
from fewvos.formats.readers import open_datasets
from fewvos.formats.sampling import choose, scan
from fewvos.media.labels import renumbering, spoken_after, values_in
from fewvos.records import MAX_CLASSES, VOID, Example, ExampleSet
from fewvos.text import one_line

DEFAULT_LIMIT = 1000  # pictures
_PIXEL_BUDGET = 128_000_000  # for all the examples together: 512 MB, or 768 MB with objects


def read_examples(
    path: Path | str,
    *,
    classes: Sequence[str] | None = None,
    mask_values: MaskValues | None = None,
    limit: int | None = DEFAULT_LIMIT,
    boxes_to_masks: BoxesToMasks | None = None,
) -> ExampleSet:
    """Read annotated pictures from a folder, an annotation file or a zip archive, in whichever format it has.

    Args:
        path: The folder, the annotation file or the zip.
        classes: Keep only these, in this order. The others become background.
        mask_values: What the values of mask files are, where the files leave it open: "classes", the "objects" of
            one class, or "inverted" for black objects on white.
        limit: Of more pictures than this, a sample with every class is taken, and every correction besides.
        boxes_to_masks: Outlines the objects in boxes. Without it, a box counts as filled.

    Raises:
        FewvosError: If no class is outlined, a file is malformed, or the masks could mean two things.
    """
    path = Path(path)
    if limit is not None and limit < 1:
        raise FewvosError(f"The number of examples cannot be limited to {limit}. Give 1 or more.")
    picked = list(filter(None, map(one_line, classes or ())))
    with open_datasets(path, mask_values=mask_values) as datasets:
        shown = {entry: names for dataset in datasets for entry, names in scan(dataset, picked, limit).items()}
        outlined = {name for names in shown.values() for name in names}
        if not outlined:
            where = next(iter(shown)).origin if len(shown) == 1 else path
            raise FewvosError(f"{where} has only empty masks: no class is outlined. Label at least one object.")
        names = ordered_classes(datasets, outlined, path, picked)
        chosen = choose(shown, names, limit)
        examples, damaged = [], []
        for entry in speaking_for_own_classes(chosen, datasets, names):
            try:
                example = decode_entry(entry, names, boxes_to_masks)
            except DamagedPictureError as error:
                damaged.append(error)
                continue
            is_correction = example.video and not entry.is_lookalike and values_in(example.labels) != [VOID]
            if example.speaks_for != frozenset() or is_correction:
                examples.append(example if example.video else _within(example, _PIXEL_BUDGET // len(chosen)))
        if not any(set(values_in(example.labels)) - {0, VOID} for example in examples):
            if damaged:
                raise damaged[0]
            raise FewvosError(
                f"The shapes in {path} cover no pixel of their pictures. Check that they belong together."
            )
    for each in damaged:
        logging.getLogger("fewvos").warning("An example is left out: %s", each)
    listed = sum(len(dataset.entries) for dataset in datasets)
    is_whole = len(chosen) == len(shown) and (limit is None or all(len(d.entries) <= d.scan_limit for d in datasets))
    unlabelled = sum(dataset.unlabelled for dataset in datasets) + (listed - len(shown) if is_whole else 0)
    return ExampleSet(tuple(names), tuple(examples), None if is_whole else listed, unlabelled)


def select_classes(examples: ExampleSet, names: Sequence[str]) -> ExampleSet:
    """Keep these classes, in this order. The others become background."""
    kept = _pick(list(filter(None, map(one_line, names))), examples.classes, "The set of examples")
    numbers = renumbering(examples.classes, kept)

    def renumbered(example: Example) -> Example:
        labels, objects = numbers[example.labels], example.objects
        if objects is not None and objects.shape == labels.shape:
            objects = objects * (labels != 0)
        spoken = example.speaks_for and spoken_after(numbers, example.speaks_for)
        return replace(example, labels=labels, speaks_for=spoken, objects=objects)

    return replace(examples, classes=tuple(kept), examples=tuple(map(renumbered, examples.examples)))


def ordered_classes(
    datasets: Sequence[Dataset], outlined: set[str], path: Path, picked: Sequence[str] = ()
) -> list[str]:
    """The picked ones; or those that the files declare, in their order, and then the others by name."""
    declared = [name for dataset in datasets for name in dataset.classes if dataset.numbered or name in outlined]
    names = list(dict.fromkeys([*declared, *class_names(sorted(outlined))]))
    if picked:
        names = _pick(picked, [name for name in names if name in outlined], path)
    if len(names) > MAX_CLASSES:
        raise FewvosError(
            f"{path} has {len(names)} classes, over the limit of {MAX_CLASSES}. Pick some with --classes."
        )
    return names


def speaking_for_own_classes(
    entries: Iterable[Entry], datasets: Sequence[Dataset], names: Sequence[str]
) -> list[Entry]:
    """Files that list different classes were labelled apart: each says nothing about the classes of the others."""
    partial = [each for each in datasets if len(datasets) > 1 and each.classes and not set(names) <= set(each.classes)]
    listed = {entry: frozenset(each.classes) for each in partial for entry in each.entries if entry.speaks_for is None}
    return [replace(entry, speaks_for=listed[entry]) if entry in listed else entry for entry in entries]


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
    from fewvos.media.resizing import resized_example, scaled_shape

    scale = (pixels / example.labels.size) ** 0.5
    return example if scale >= 1 else resized_example(example, *scaled_shape(example.labels.shape, scale))
