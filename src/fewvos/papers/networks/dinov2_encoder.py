"""A frozen DINOv2 in the place of ResNet-50, as the encoder of DANet."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fewvos.backbones.dinov2 import load_dinov2
from fewvos.backbones.runtime import Runtime
from fewvos.papers.networks.layers import conv
from fewvos.papers.networks.resnet import FeatureMaps

DINOV2, DINOV2_STEM = "facebook/dinov2-small", "dinov2"
TOKEN_WIDTH = 384
COLOURS_A_PATCH = 4  # along each side


class Dinov2Encoder(nn.Module):
    """Stage 1 is the picture's colours, stage 2 DINOv2's patch tokens, and stage 3 a linear adapter on those.

    DINOv2 is not among its parameters, so a checkpoint stays small. The adapter is the identity until online learning
    tunes it.
    """

    stem, stages, last_relu, align_corners = DINOV2_STEM, 3, False, False
    folder: str | None = None  # that holds DINOv2, if it is not to be downloaded

    def __init__(self) -> None:
        super().__init__()
        self.adapter = conv(TOKEN_WIDTH, TOKEN_WIDTH, 1, bias=False)
        nn.init.eye_(self.adapter.weight.data[:, :, 0, 0])

    @torch.no_grad()
    def inputs(self, pictures: Tensor, runtime: Runtime) -> FeatureMaps:
        """uint8 [N, 14 h, 14 w, 3] to colours [N, 3, 4 h, 4 w] in 0..1, and tokens [N, 384, h, w]."""
        device = runtime.device
        if torch.is_autocast_enabled(device.type):
            runtime = Runtime(device, torch.get_autocast_dtype(device.type))
        with torch.autocast(device.type, enabled=False):  # DINOv2's kernels have one precision throughout
            tokens = load_dinov2(runtime, DINOV2, self.folder)(pictures).permute(0, 3, 1, 2)
        size = COLOURS_A_PATCH * tokens.shape[2], COLOURS_A_PATCH * tokens.shape[3]
        colours = F.adaptive_avg_pool2d(pictures.to(device).permute(0, 3, 1, 2) / 255, size)
        return {1: colours.to(runtime.dtype), 2: _unit_variance(tokens).to(runtime.dtype)}

    def stage(self, number: int) -> nn.Module:
        return self.adapter if number == 3 else nn.Identity()

    def forward(self, maps: FeatureMaps, depth: int | None = None) -> FeatureMaps:
        """Stage 3 ends in a channel of ones: once it is masked, a linear layer can read the mask from it."""
        if 3 in maps or depth not in (None, 3):
            return maps
        features = _unit_variance(self.adapter(maps[2])).to(maps[2].dtype)
        return maps | {3: torch.cat([features, torch.ones_like(features[:, :1])], 1)}


def without_background(features: Tensor, background: Tensor) -> Tensor:
    """Take from stage 3 [N, 385, h, w] the mean of each picture's background, whose weights are [N, 1, h, w].

    What a class shares with its surroundings would otherwise set a different threshold for every class. The mean is
    shrunk towards nothing where an example has hardly any background.
    """
    tokens, ones = features.split(TOKEN_WIDTH, 1)
    mean = (tokens * background).mean((2, 3), keepdim=True) / (background.mean((2, 3), keepdim=True) + 0.05)
    return torch.cat([_unit_variance(tokens - mean).to(features.dtype), ones], 1)


def _unit_variance(tokens: Tensor) -> Tensor:
    return F.normalize(tokens.float(), dim=1) * TOKEN_WIDTH**0.5
