"""What the tests of the published methods, their training and their evaluation share."""

import json
import zlib
from functools import cache
from pathlib import Path

import numpy as np
import torch

from fewvos.networks.runtime import Runtime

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
