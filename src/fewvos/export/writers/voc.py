"""PASCAL VOC. A palette PNG of the classes, one of the objects, and their boxes in XML."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

import numpy as np

from fewvos.export.clips import Clip, ClipFrame, by_split
from fewvos.export.target import Target
from fewvos.media.masks import PALETTE, write_labels
from fewvos.records import MAX_CLASSES


def write(target: Target, clips: Sequence[Clip]) -> None:
    names = ["background", *target.classes]
    with target.open("class_names.txt") as file:
        file.writelines(f"{name}\n" for name in names)
    with target.open("labelmap.txt") as file:  # CVAT's, which has no way to quote a colon or a comment's mark
        for name, (red, green, blue) in zip(names, PALETTE.tolist(), strict=False):
            file.write(f"{name.replace(':', '_').replace('#', '_')}:{red},{green},{blue}::\n")
    for split, part in by_split(clips).items():
        with target.open("ImageSets", "Main", f"{split}.txt") as listed:
            for clip in part:
                for frame in clip.frames(pictures=target.pictures):
                    listed.write(f"{frame.name}\n")
                    _write_frame(frame, clip, target)
        if target.shapes != "boxes":
            target.path("ImageSets", "Segmentation", f"{split}.txt").write_bytes(Path(listed.name).read_bytes())


def _write_frame(frame: ClipFrame, clip: Clip, target: Target) -> None:
    frame.save_picture(target.root / "JPEGImages" / f"{frame.name}.jpg")
    with target.open("Annotations", f"{frame.name}.xml") as file:
        file.write(
            f"<annotation>\n<folder>JPEGImages</folder><filename>{escape(frame.name)}.jpg</filename>\n"
            f"<size><width>{clip.width}</width><height>{clip.height}</height><depth>3</depth></size>\n"
            f"<segmented>{int(target.shapes != 'boxes')}</segmented>\n"
        )
        for instance in frame.objects:
            left, top, right, bottom = instance.box
            file.write(
                f"<object><name>{escape(target.classes[instance.label - 1])}</name><pose>Unspecified</pose>"
                f"<truncated>0</truncated><difficult>0</difficult><bndbox><xmin>{left + 1}</xmin><ymin>{top + 1}</ymin>"
                f"<xmax>{right}</xmax><ymax>{bottom}</ymax></bndbox></object>\n"
            )
        file.write("</annotation>\n")
    if target.shapes == "boxes":
        return
    labels, objects = np.zeros((2, clip.height, clip.width), np.uint8)
    for number, instance in enumerate(frame.objects, start=1):
        labels[instance.box.slices][instance.box_mask] = instance.label
        # Those beyond what a palette can number become void.
        objects[instance.box.slices][instance.box_mask] = min(number, MAX_CLASSES + 1)
    write_labels(target.path("SegmentationClass", f"{frame.name}.png"), labels)
    write_labels(target.path("SegmentationObject", f"{frame.name}.png"), objects)
