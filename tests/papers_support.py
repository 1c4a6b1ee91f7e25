"""What the tests of the published methods, their training and their evaluation share."""

import json
import tempfile
import zlib
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from pycocotools import mask as coco_mask
from support import SHARED, demo_examples, scaled, write_examples, write_video

from fewvos.backbones.runtime import Runtime
from fewvos.media.masks import read_labels
from fewvos.media.video import open_video
from fewvos.papers.networks.checkpoints import Checkpoint, save_checkpoint
from fewvos.papers.networks.resnet import STANDARD_STEM_WEIGHTS
from fewvos.papers.training.objectives import create_objective
from fewvos.papers.training.recipes import choose_recipe
from fewvos.records import Example, ExampleSet

REFERENCE = Path(__file__).parent / "reference"  # what the authors' programs computed on fixed inputs
EXACT = Runtime(torch.device("cpu"), torch.float32)


@cache
def authors_tensors(network):
    """The tensors, in the authors' layout, with which networks.npz was made."""
    tensors = {}
    for name, shape in json.loads((REFERENCE / "checkpoint_keys.json").read_text())[network].items():
        u = np.random.RandomState(zlib.crc32(name.encode())).random_sample(shape)
        if not shape:
            values = 0
        elif len(shape) == 4:
            values = (2 * u - 1) * np.sqrt(3 / np.prod(shape[1:]))
        else:
            values = 0.9 + 0.4 * u if name.endswith(("weight", "running_var")) else 0.2 * u - 0.1
        tensors[name] = torch.tensor(values, dtype=torch.float32 if shape else torch.long)
    return tensors


def authors_file(network, folder, prefix="module."):
    path = folder / f"{network}.pth.tar"
    torch.save({"epoch": 3, "state_dict": {prefix + name: t for name, t in authors_tensors(network).items()}}, path)
    return path


def random_checkpoint(name, path, size="33x49", classes=("base",)):
    """An ImageNet encoder under a seeded, untrained head."""
    recipe = choose_recipe(name, {"backbone": STANDARD_STEM_WEIGHTS}, videos=True, clips=1)
    save_checkpoint(path, Checkpoint(name, create_objective(name, recipe, classes).network.state_dict(), size, classes))
    return path


@cache
def _weights_folder():
    return tempfile.TemporaryDirectory()


@cache
def untrained(name):
    return random_checkpoint(name, Path(_weights_folder().name, f"{name}.safetensors"))


@cache
def labelled_frames(number, width=160, height=90):
    """Six real frames with their masks: of one of the benchmark's videos, or else the demo's example, panning."""
    if SHARED.is_dir():
        name = ("bear", "bus", "blackswan", "rhino", "camel", "dog")[number % 6]
        frames = open_video(SHARED / "bench" / "videos" / f"{name}.mp4").frames(0, 6)
        pairs = [(f.image, read_labels(SHARED / "bench" / "truth" / name / f"{f.index:05}.png")) for f in frames]
    else:
        example = demo_examples().examples[0]
        pairs = [[np.roll(x, 9 * (number % 6) + 2 * t, 1) for x in (example.image, example.labels)] for t in range(6)]
    return [(scaled(image, width, height), scaled(labels, width, height) == 1) for image, labels in pairs]


def write_pair(picture_path, picture, mask_path=None, labels=None):
    for path, pixels in ((picture_path, picture), (mask_path, labels)):
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels.astype(np.uint8)).save(path)


def compressed_rle(mask):
    return {"size": list(mask.shape), "counts": coco_mask.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()}


def listed_rle(mask):
    runs = [len(list(run)) for _, run in groupby(mask.T.ravel().tolist())]
    return {"size": list(mask.shape), "counts": [0] * int(mask[0, 0]) + runs}


# The eight classes of DANet's second table, which lie in all four folds.
YOUTUBE_CLASSES = {1: "person", 4: "parrot", 5: "skateboard", 11: "hand", 22: "giraffe", 25: "deer"}
YOUTUBE_CLASSES |= {27: "surfboard", 40: "tennis_racket"}


def write_youtube_vis(root, videos_a_class=2):
    """Each object is absent from its video's second frame. Masks alternate between the two kinds of RLE."""
    videos, annotations = [], []
    for number, category in enumerate(list(YOUTUBE_CLASSES) * videos_a_class, 1):
        frames = labelled_frames(number % 6)
        names = [f"v{number}/{5 * t:05}.jpg" for t in range(len(frames))]
        for name, (picture, _) in zip(names, frames, strict=True):
            write_pair(root / "train" / "JPEGImages" / name, picture)
        masks = [compressed_rle(mask) if t % 2 else listed_rle(mask) for t, (_, mask) in enumerate(frames)]
        videos.append({"id": number, "file_names": names, "length": len(names), "height": 90, "width": 160})
        annotations.append({"video_id": number, "category_id": category, "segmentations": [masks[0], None, *masks[2:]]})
    categories = [{"id": number, "name": name} for number, name in YOUTUBE_CLASSES.items()]
    document = {"videos": videos, "categories": categories, "annotations": annotations}
    (root / "train" / "train.json").write_text(json.dumps(document))
    return root


PASCAL_TO_VSPW = {2: 52, 7: 49, 12: 63, 19: 124}  # a class of each fold: bicycle, car, dog and train


def write_pascal(root):
    """Three images of each class validate, and two train. Each has a void band at the top."""
    validating = []
    for number, label in enumerate(list(PASCAL_TO_VSPW) * 5):
        (picture, mask), stem = labelled_frames(number % 2, 240, 180)[number % 5], f"2007_{number:06}"
        labels = mask * label
        labels[:3] = 255
        write_pair(root / "JPEGImages" / f"{stem}.jpg", picture, root / "SegmentationClassAug" / f"{stem}.png", labels)
        validating += [stem] * (number < 12)
    (root / "ImageSets" / "Segmentation").mkdir(parents=True)
    (root / "ImageSets" / "Segmentation" / "val.txt").write_text("\n".join(validating) + "\n")
    return root


def write_vspw(root, lists):
    """Two videos in each fold, on a background of another class with a void band."""
    lists.mkdir()
    for fold, label in enumerate(PASCAL_TO_VSPW.values()):
        lines = []
        for video in (f"{fold}_first", f"{fold}_second"):
            for t, (picture, mask) in enumerate(labelled_frames(fold)):
                labels = np.where(mask, label, 14)
                labels[:3] = 255
                lines.append(f"data/{video}/mask/{t:08}.png")
                write_pair(root / "data" / video / "origin" / f"{t:08}.jpg", picture, root / lines[-1], labels)
        (lists / f"{fold}.txt").write_text("\n".join(lines) + "\n")
    return root


def write_davis(root, labels=(1, 1, 2), classes=None, level="480p"):
    """A video for each of `labels`, whose object has that value."""
    for number, label in enumerate(labels):
        for t, (picture, mask) in enumerate(labelled_frames(number)):
            name = Path(level, f"video{number}", f"{t:05}")
            write_pair(root / "JPEGImages" / f"{name}.jpg", picture, root / "Annotations" / f"{name}.png", mask * label)
    if classes:
        (root / "classes.txt").write_text("\n".join(["background", *classes]))
    return root


def write_coco(root, counts=(("cat", 4), ("fox", 3))):
    images, annotations = [], []
    for category, (_, count) in enumerate(counts, 1):
        for number in range(count):
            picture, mask = labelled_frames(category % 2, 240, 180)[number % 6]
            images.append({"id": len(images), "file_name": f"{len(images)}.jpg", "height": 180, "width": 240})
            write_pair(root / "images" / images[-1]["file_name"], picture)
            annotations.append(
                {"image_id": images[-1]["id"], "category_id": category, "segmentation": compressed_rle(mask)}
            )
    categories = [{"id": number, "name": name} for number, (name, _) in enumerate(counts, 1)]
    (root / "instances.json").write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )
    return root / "instances.json"


def write_episode_list(root):
    """One video, asked for with its own class, and with that class said to be absent."""
    frames = labelled_frames(0)
    write_video(root / "videos" / "clip.mp4", [picture for picture, _ in frames])
    for t, (_, mask) in enumerate(frames):
        write_pair(root / "truth" / "clip" / f"{t:05}.png", mask)
    example = Example(frames[0][0], frames[0][1].astype(np.uint8), "first")
    write_examples(root / "examples" / "own", ExampleSet(("thing",), (example,)))
    episodes = [
        {"name": track, "track": track, "examples": "own", "video": "clip", "present": track == "there"}
        for track in ("there", "absent")
    ]
    (root / "episodes.json").write_text(json.dumps(episodes))
    return root / "episodes.json"
