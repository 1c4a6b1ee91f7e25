"""Stored results for the tests of export."""

import csv
import json
import shutil
from datetime import datetime, timedelta
from fractions import Fraction

import numpy as np
from formats_support import HEIGHT, WIDTH, disc, encode, moving, save
from PIL import ExifTags, Image

from fewvos.export import FORMATS, export
from fewvos.media.video import open_video
from fewvos.records import Box, Estimate, Frame, Instance
from fewvos.results.manifest import Manifest
from fewvos.results.presence import thresholded
from fewvos.results.rows import pack
from fewvos.results.writer import ResultsWriter

DISC, NOTHING = disc(), np.zeros((HEIGHT, WIDTH), bool)
DAWN = datetime(2026, 5, 1, 5, 30)
DATA_SETS = [name for name, kind in FORMATS.items() if kind.shapes]


def instance(mask, label=1, score=0.9):
    rows, columns = np.nonzero(mask)
    box = Box(int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1)
    return Instance(label, box, mask[box.slices], score)


def estimate_of(frame, classes, score, shape):
    """From a label map, whose connected parts are its objects, or from a list of objects."""
    if isinstance(frame, np.ndarray):
        presence = [score if (frame == label).any() else min(score, 0.1) for label in range(1, len(classes) + 1)]
        return Estimate(frame.astype(np.uint8), tuple(presence))
    labels, presence = np.zeros(shape, np.uint8), [0.1] * len(classes)
    for each in frame:
        labels[each.box.slices][each.box_mask] = each.label
        presence[each.label - 1] = max(presence[each.label - 1], each.score)
    return Estimate(labels, tuple(presence), tuple(frame))


def write_results(folder, frames, classes=("dog",), *, source=None, scores=None, complete=True, times=None, **fields):
    """Results as a run leaves them. Without a `source`, they can be exported only without pictures."""
    video = open_video(source) if source else None
    height, width = getattr(frames[0], "shape", (video.height, video.width) if video else (HEIGHT, WIDTH))
    if video:
        known = video.metadata
        fields = {"rate": video.rate, "timed": known.timed, "pixel_size": known.pixel_size} | fields
        fields.setdefault("captured", known.captured and known.captured.isoformat())
    manifest = Manifest(
        source=source or folder / "gone.mp4",
        identity=video.identity if video else str(folder),
        width=width,
        height=height,
        classes=tuple(classes),
        fingerprint="fit",
        threshold=0.5,
        **{"rate": Fraction(25)} | fields,
    )
    with ResultsWriter(folder, manifest) as writer:
        for place, frame in enumerate(frames):
            index = manifest.start + place * manifest.every
            stamp = Frame(index, float(index / manifest.rate), None, captured=times[place] if times else None)
            estimate = estimate_of(frame, classes, scores[place] if scores else 0.9, (height, width))
            writer.add(pack(thresholded(video.frame_at(index) if video else stamp, estimate, classes, 0.5)))
        if complete:
            writer.finish()
    return folder


def as_version_1(folder):
    """Strip results of all that the first format lacked."""

    def up_to(last, record):
        return {key: record[key] for key in list(record)[: list(record).index(last) + 1]}

    manifest, rows = folder / "manifest.json", folder / "frames.jsonl"
    manifest.write_text(json.dumps(up_to("error", json.loads(manifest.read_text())) | {"version": 1}))
    lines = [json.dumps(up_to("withheld", json.loads(line))) for line in rows.read_text().splitlines()]
    rows.write_text("\n".join(lines) + "\n")
    shutil.rmtree(folder / "objects", ignore_errors=True)
    return folder


def filmed(root, name, frames, **options):
    """Results in root/results, of a video in root/videos that differs from those with names of other lengths."""
    pictures = moving(len(frames), HEIGHT, WIDTH)
    video = encode(root / "videos" / f"{name}.mp4", pictures, options={"crf": str(10 + len(name))})
    return write_results(root / "results" / name, frames, source=video, **options)


def photograph(path, seconds, picture=None):
    """Taken so long after `DAWN`."""
    exif = Image.Exif()
    taken = (DAWN + timedelta(seconds=seconds)).strftime("%Y:%m:%d %H:%M:%S")
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
    return save(path, next(moving(1, HEIGHT, WIDTH)) if picture is None else picture, exif=exif)


def coco_of(results, out, **options):
    return json.loads(export(results, format="coco", out=out, pictures=False, **options).path.read_text())


def read_table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def table_of(results, out, format="csv", **options):
    return read_table(export(results, format=format, out=out, **options).path)


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]
