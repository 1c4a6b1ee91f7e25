"""One small scene, and the files in which tools save it."""

import shutil
import zipfile

import numpy as np
from formats_support import HEIGHT, WIDTH, disc, put

from fewvos.formats import read_examples

TWO = disc().astype(np.uint8) + 2 * disc(66, 14, 9).astype(np.uint8)


THREE = TWO + 3 * disc(66, 45, 6).astype(np.uint8)


def square(left, top=10, side=20):
    return [[left, top], [left + side, top], [left + side, top + side], [left, top + side]]


def filled(left, top=10, side=20):
    mask = np.zeros((HEIGHT, WIDTH), bool)
    mask[top : top + side, left : left + side] = True
    return mask


def only(path, **options):
    examples = read_examples(path, **options)
    (example,) = examples.examples
    return examples.classes, example


def count_objects(example):
    return len(np.unique(example.objects[example.objects > 0]))


def zipped(folder, path, prefix=""):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in folder.rglob("*.*"):
            archive.write(file, prefix + file.relative_to(folder).as_posix())
    shutil.rmtree(folder)
    return path


def polygon(left, **attributes):
    points = ";".join(f"{x},{y}" for x, y in square(left))
    return f'<polygon points="{points}" {" ".join(f"{key}={str(value)!r}" for key, value in attributes.items())}/>'


def track(number, *shapes, task=1):
    return f'<track id="{number}" label="dog" task_id="{task}">{"".join(shapes)}</track>'


def coco(root, *annotations, names=("x.jpg",)):
    images = [{"id": n, "file_name": name, "width": WIDTH, "height": HEIGHT} for n, name in enumerate(names)]
    marks = [{"image_id": 0, "category_id": 1} | each for each in annotations]
    return put(root / "set.json", {"images": images, "annotations": marks, "categories": [{"id": 1, "name": "dog"}]})
