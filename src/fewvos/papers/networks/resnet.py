"""ResNet-50 (He et al., 2016) at stride 8, with the standard stem or the papers' deep one."""

import re
from collections.abc import Mapping
from typing import TypeAlias

from torch import Tensor, nn

from fewvos.backbones.runtime import Runtime
from fewvos.backbones.weights import pretrained_weights
from fewvos.papers.networks.layers import conv, conv_norm_relu, network_input

# Feature maps [N, C, h, w] by stage. Stage 0 is the standardised picture, and stage 1 includes the stem.
FeatureMaps: TypeAlias = dict[int, Tensor]

STANDARD_STEM_WEIGHTS = "timm/resnet50.a1_in1k"
DEEP_STEM_WEIGHTS = "timm/resnet50s.gluon_in1k"
# Each stage's blocks, width, stride and dilation. The last two trade their stride for dilation.
STAGES = ((3, 64, 1, 1), (4, 128, 2, 1), (6, 256, 1, 2), (3, 512, 1, 4))


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, dilation: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = conv(inputs, width, 1, bias=False), nn.BatchNorm2d(width)
        self.conv2, self.bn2 = conv(width, width, stride=stride, dilation=dilation, bias=False), nn.BatchNorm2d(width)
        self.conv3, self.bn3 = conv(width, 4 * width, 1, bias=False), nn.BatchNorm2d(4 * width)
        self.downsample: nn.Module = nn.Identity()
        if inputs != 4 * width:
            self.downsample = conv_norm_relu(inputs, 4 * width, 1, stride=stride)[:2]
        self.activation: nn.Module = nn.ReLU(inplace=True)

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn1(self.conv1(x)).relu_()
        y = self.bn2(self.conv2(y)).relu_()
        return self.activation(self.bn3(self.conv3(y)).add_(self.downsample(x)))


class ResNet50(nn.Module):
    align_corners = True

    def __init__(self, stem: str, stages: int = 4, *, last_relu: bool = True) -> None:
        super().__init__()
        self.stem, self.stages, self.last_relu = stem, stages, last_relu
        if stem == "deep":
            layers, inputs = [*conv_norm_relu(3, 64, stride=2), *conv_norm_relu(64, 64), *conv_norm_relu(64, 128)], 128
        else:
            layers, inputs = [*conv_norm_relu(3, 64, 7, stride=2)], 64
        self.layer0 = nn.Sequential(*layers, nn.MaxPool2d(3, 2, 1))
        for number, (count, width, stride, dilation) in enumerate(STAGES[:stages], 1):
            blocks = [Bottleneck(inputs, width, stride, dilation)]
            blocks += [Bottleneck(4 * width, width, 1, dilation) for _ in range(count - 1)]
            self.add_module(f"layer{number}", nn.Sequential(*blocks))
            inputs = 4 * width
        if not last_relu:
            blocks[-1].activation = nn.Identity()

    def inputs(self, pictures: Tensor, runtime: Runtime) -> FeatureMaps:
        """uint8 [N, H, W, 3] to the maps that `forward` starts from."""
        return {0: network_input(pictures, runtime)}

    def stage(self, number: int) -> nn.Module:
        layer = self.get_submodule(f"layer{number}")
        return nn.Sequential(self.layer0, layer) if number == 1 else layer

    def forward(self, maps: FeatureMaps, depth: int | None = None) -> FeatureMaps:
        """Add the stages after the deepest one in `maps`, up to `depth`. So earlier stages can be cached."""
        maps = dict(maps)
        for number in range(max(maps) + 1, (self.stages if depth is None else depth) + 1):
            maps[number] = self.stage(number)(maps[number - 1])
        return maps

    def load_pretrained(self, tensors: Mapping[str, Tensor]) -> None:
        """Load the stages that this network has from the weights of a whole one."""
        self.load_state_dict({name: tensors[name] for name in self.state_dict()})


def stem_of(tensors: Mapping[str, Tensor]) -> str:
    return "deep" if any(name.endswith("layer0.3.weight") for name in tensors) else "standard"


def imagenet_weights(name: str = STANDARD_STEM_WEIGHTS, folder: str | None = None) -> dict[str, Tensor]:
    """A pretrained ResNet-50 in timm's layout, under the names of `ResNet50`."""
    tensors = pretrained_weights(name, folder)
    deep = "conv1.0.weight" in tensors
    renamed = {"conv1": "layer0", "bn1": "layer0.7"} if deep else {"conv1": "layer0.0", "bn1": "layer0.1"}
    return {re.sub("^(conv1|bn1)", lambda old: renamed[old[0]], key): tensor for key, tensor in tensors.items()}
