"""Writing a whole set of examples in the plain layout."""

import re
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.formats.documents import folded, one_line
from fewvos.formats.folder import list_examples, read_classes, save_example
from fewvos.media.labels import renumbering, spoken_after
from fewvos.records import MAX_CLASSES, ExampleSet

_LONGEST_NAME = 60  # characters, of up to 4 bytes each


def write_examples(folder: Path | str, examples: ExampleSet, *, model_labelled: bool = False) -> list[str]:
    """Add the examples to a folder with images/, masks/ and objects/, and return the names that they got there.

    No example is replaced: a name that is taken gets a number. Classes that the folder lacks are added after its own.
    """
    folder = Path(folder)
    own = read_classes(folder) if folder.is_dir() else ()
    classes = list(dict.fromkeys([*own, *examples.classes]))
    if len(classes) > MAX_CLASSES:
        raise FewvosError(f"{folder} would have over {MAX_CLASSES} classes. Choose another folder.")
    numbers = renumbering(examples.classes, classes)
    taken = set(map(folded, list_examples(folder)))
    names = []
    for example in examples.examples:
        stem = re.sub(r'[/\\:*?"<>|]', "-", one_line(example.name))[:_LONGEST_NAME].strip(". ") or "example"
        name = next(each for each in chain([stem], (f"{stem}-{n}" for n in count(2))) if folded(each) not in taken)
        taken.add(folded(name))
        spoken = example.speaks_for
        if spoken is None and len(classes) > len(examples.classes):
            spoken = frozenset(range(1, len(examples.classes) + 1))
        renamed = replace(
            example, name=name, labels=numbers[example.labels], speaks_for=spoken and spoken_after(numbers, spoken)
        )
        names.append(save_example(folder, classes, renamed, model_labelled=model_labelled))
    return names
