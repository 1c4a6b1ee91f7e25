"""Train the DANet head that ships with fewvos.

    python scripts/make_danet_head.py COCO.json WORK

It takes only the photographs whose licence allows commercial use, and leaves out the classes that the benchmark tests.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

from fewvos.papers.methods.danet import DANet
from fewvos.papers.networks.checkpoints import load_checkpoint, save_checkpoint
from fewvos.papers.networks.dinov2_encoder import DINOV2
from fewvos.papers.training.data import open_training_data
from fewvos.papers.training.recipes import choose_recipe
from fewvos.papers.training.trainer import Machine, Trainer, training_runtime

LICENCES = range(4, 9)  # COCO's numbers; 1 to 3 are non-commercial
# A motorcyclist or bicyclist is a person and their machine.
LEFT_OUT = ("bear", "bicycle", "bird", "boat", "bus", "car", "dog", "motorcycle", "person")
MIN_PIXELS = 3000


def training_data(annotations, work):
    """The free photographs of a COCO file, which lie in images/ beside it."""
    document = json.loads(annotations.read_text())
    document["images"] = [image for image in document["images"] if image["license"] in LICENCES]
    kept = {image["id"] for image in document["images"]}
    document["annotations"] = [each for each in document["annotations"] if each["image_id"] in kept]
    (work / "images").mkdir(parents=True, exist_ok=True)
    for image in document["images"]:
        name = Path("images", image["file_name"])
        (work / name).write_bytes((annotations.parent / name).read_bytes())
    (work / "instances.json").write_text(json.dumps(document))
    return open_training_data([work / "instances.json"], leave_out=LEFT_OUT, min_pixels=MIN_PIXELS)


def train(network, data, out, **settings):
    """Returns the last step's checkpoint: too few photographs are held out to choose another by."""
    recipe = choose_recipe(network, {"backbone": DINOV2, **settings}, videos=False, clips=len(data.training.clips))
    trainer = Trainer(network, data, recipe, out, Machine(training_runtime()))
    trainer.train()
    return trainer.folder.last


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("annotations", type=Path)
    parser.add_argument("work", type=Path)
    options = parser.parse_args()
    data = training_data(options.annotations, options.work / "photographs")
    checkpoint = load_checkpoint(train("danet", data, options.work / "run"), "danet")
    halved = {name: tensor.half() for name, tensor in checkpoint.tensors.items()}
    save_checkpoint(DANet.shipped, replace(checkpoint, tensors=halved))
