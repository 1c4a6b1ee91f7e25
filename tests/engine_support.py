"""Scenes pasted together from real footage, and the engine fitted on them."""

from functools import cache

import cv2
import numpy as np
from support import BUNNY, pictures, scaled

from fewvos import Example, ExampleSet, Segmenter
from fewvos.demo import demo_examples

MAN = demo_examples().examples[0]


@cache
def meadow():
    """A corner of the cartoon that has no figure in it."""
    return scaled(pictures(BUNNY, 0, 1)[0][:360, 640:], 480, 270)


def pasted(*places, background=None):
    """The man, cut out, at each (left, top, height). Returns the picture and its mask."""
    picture = (meadow() if background is None else background).copy()
    truth = np.zeros(picture.shape[:2], bool)
    x, y, width, height = cv2.boundingRect(MAN.labels)
    for left, top, tall in places:
        wide = width * tall // height
        image, mask = (scaled(part[y : y + height, x : x + width], wide, tall) for part in (MAN.image, MAN.labels))
        picture[top : top + tall, left : left + wide][mask == 1] = image[mask == 1]
        truth[top : top + tall, left : left + wide] |= mask == 1
    return picture, truth


def fitted(*examples, classes=("person",), preset="fast", **options):
    examples = tuple(each if isinstance(each, Example) else Example(each[0], np.uint8(each[1])) for each in examples)
    return Segmenter.fit(ExampleSet(classes, examples), preset=preset, **options)


def masks(segmenter, frames, label=1):
    return [prediction.labels == label for prediction in segmenter.segment(frames)]
