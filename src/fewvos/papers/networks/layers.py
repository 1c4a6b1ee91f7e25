"""Convolution layers, bilinear resizing, input standardisation, and batch-norm folding for inference."""

import copy
from collections.abc import Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from fewvos.backbones.layers import standardised
from fewvos.backbones.runtime import Runtime
from fewvos.records import Picture

Network = TypeVar("Network", bound=nn.Module)


def conv(
    inputs: int, outputs: int, size: int = 3, *, stride: int = 1, dilation: int = 1, bias: bool = True
) -> nn.Conv2d:
    """A convolution that is padded to keep the map's size."""
    return nn.Conv2d(inputs, outputs, size, stride, dilation * (size // 2), dilation, bias=bias)


def conv_norm_relu(inputs: int, outputs: int, size: int = 3, *, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    layer = conv(inputs, outputs, size, stride=stride, dilation=dilation, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def bilinear(maps: Tensor, size: Sequence[int], align_corners: bool = True) -> Tensor:
    """Resize [N, C, h, w]. Both papers align the corners; a patch's feature lies half a patch inside."""
    if tuple(maps.shape[-2:]) == tuple(size):
        return maps
    return F.interpolate(maps, tuple(size), mode="bilinear", align_corners=align_corners)


def network_input(pictures: Tensor | Sequence[Picture], runtime: Runtime) -> Tensor:
    """uint8 pictures [N, H, W, 3] to standardised [N, 3, H, W], still with the channels last in memory."""
    batch = pictures if isinstance(pictures, Tensor) else torch.from_numpy(np.stack(pictures))
    return standardised(batch, runtime).permute(0, 3, 1, 2)


def channels_last(network: Network, device: torch.device, dtype: torch.dtype = torch.float32) -> Network:
    """Move a network, into the layout that the fast convolutions want."""
    return network.to(device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]


def for_inference(network: Network, runtime: Runtime) -> Network:
    """A frozen copy, with each batch norm folded into the convolution that is declared just before it."""
    network = copy.deepcopy(network).eval()
    for module in list(network.modules()):
        for (name, layer), (next_name, following) in pairwise(list(module.named_children())):
            if isinstance(layer, nn.Conv2d) and isinstance(following, nn.BatchNorm2d):
                setattr(module, name, fuse_conv_bn_eval(layer, following))
                setattr(module, next_name, nn.Identity())
    return channels_last(network.requires_grad_(False), runtime.device, runtime.dtype)
