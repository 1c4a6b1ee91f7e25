"""Make the engine's background bank, its statistics of everyday photographs, from a COCO-style data set.

    python scripts/make_background_bank.py instances.json images/

Only photographs whose licence allows commercial use are read.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from pycocotools.coco import COCO
from safetensors.torch import save_file

from fewvos.backbones.dinov2 import load_dinov2
from fewvos.backbones.runtime import Runtime
from fewvos.engine.features import patch_features
from fewvos.engine.matching import BACKGROUND_FILE
from fewvos.media.images import read_picture

OPEN_LICENCES = range(4, 9)
TYPICAL_PATCHES = 512


def cluster_centres(features: torch.Tensor, count: int) -> torch.Tensor:
    """Spherical k-means."""
    centres = features[torch.randperm(len(features), generator=torch.Generator().manual_seed(0))[:count]]
    for _ in range(8):
        nearest = (features @ centres.T).argmax(1)
        centres = F.normalize(centres.index_add(0, nearest, features), dim=1)
    return centres


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("annotations", type=Path)
    parser.add_argument("images", type=Path)
    arguments = parser.parse_args()

    coco, backbone = COCO(arguments.annotations), load_dinov2(Runtime.choose())
    patches, objects = [], defaultdict(list)
    for image in (image for image in coco.imgs.values() if image["license"] in OPEN_LICENCES):
        features = patch_features(backbone, read_picture(arguments.images / image["file_name"]), 576)
        patches.append(features.flatten(0, 1))
        masks = defaultdict(list)
        for annotation in coco.imgToAnns[image["id"]]:
            masks[annotation["category_id"]].append(coco.annToMask(annotation))
        for category, parts in masks.items():
            mask = np.max(parts, 0).astype(np.float32)
            weights = torch.from_numpy(cv2.resize(mask, features.shape[1::-1], interpolation=cv2.INTER_AREA)) ** 2
            if weights.sum() > 3:
                objects[category].append(weights.flatten() @ patches[-1] / weights.sum())

    tensors = {
        "mean": torch.stack([torch.stack(means).mean(0) for means in objects.values()]).mean(0),
        "patches": cluster_centres(torch.cat(patches), TYPICAL_PATCHES),
    }
    save_file({name: tensor.half().contiguous() for name, tensor in tensors.items()}, BACKGROUND_FILE)
    print(f"{BACKGROUND_FILE}: {len(patches)} photographs, {len(objects)} kinds of object")


if __name__ == "__main__":
    main()
