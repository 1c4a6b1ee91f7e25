"""What DINOv2-small sees in everyday photographs; scripts/make_generic_features.py makes the file."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor

FILE = Path(__file__).with_name("generic.safetensors")


@dataclass(frozen=True)
class Generic:
    mean: Tensor  # [D]: what all kinds of object have in common
    patches: Tensor  # [N, D], typical ones, of unit length

    def signature(self, features: Tensor) -> Tensor:
        """Mean patches [..., D] of regions, in the form in which regions are compared."""
        return F.normalize(features - self.mean, dim=-1)


@cache
def load_generic() -> Generic:
    return Generic(**{name: tensor.float() for name, tensor in load_file(FILE).items()})
