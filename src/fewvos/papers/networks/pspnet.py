"""PSPNet (Zhao et al., 2017), whose bottleneck gives the features that RePRI and TTI classify."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fewvos.papers.networks.layers import bilinear, conv, conv_norm_relu
from fewvos.papers.networks.resnet import FeatureMaps, ResNet50

BINS = (1, 2, 3, 6)
WIDTH = 512


class PyramidLevel(nn.Module):
    """Pool to bins × bins, enlarge again, and apply this level's part of the bottleneck's 3×3 convolution.

    The last two steps are linear, so the kernel's nine taps are applied to the few bins before they are spread over
    the map. The result is the same, and the bottleneck costs half as much.
    """

    def __init__(self, bins: int) -> None:
        super().__init__()
        self.bins = bins
        self.reduce = conv_norm_relu(2048, WIDTH, 1)
        self.taps = nn.Linear(WIDTH, 9 * WIDTH, bias=False)
        nn.init.uniform_(self.taps.weight, -1 / 192, 1 / 192)  # as part of a kernel with 9 × 4096 inputs

    def forward(self, x: Tensor) -> Tensor:
        """[N, 2048, h, w] to [N, 512, h, w]."""
        cells = self.reduce(F.adaptive_avg_pool2d(x, self.bins)).flatten(2).mT
        taps = self.taps(cells).reshape(len(x), -1, WIDTH)  # [N, cell × tap, 512]
        one_hot = torch.eye(self.bins**2, device=x.device).view(1, -1, self.bins, self.bins)
        footprint = F.unfold(bilinear(one_hot, x.shape[-2:]), 3, padding=1)  # [1, cell × tap, h × w]
        return (footprint.mT.to(taps.dtype) @ taps).unflatten(1, x.shape[-2:]).permute(0, 3, 1, 2)


class PSPNet(nn.Module):
    def __init__(self, stem: str, classes: Sequence[str]) -> None:
        super().__init__()
        self.encoder = ResNet50(stem)
        self.bottleneck = conv(2048, WIDTH, bias=False)
        nn.init.uniform_(self.bottleneck.weight, -1 / 192, 1 / 192)
        self.pyramid = nn.ModuleList(PyramidLevel(bins) for bins in BINS)
        self.finish = nn.Sequential(nn.BatchNorm2d(WIDTH), nn.ReLU(inplace=True), nn.Dropout2d(0.1))
        self.classifier = conv(WIDTH, 1 + len(classes), 1)

    def forward(self, maps: FeatureMaps) -> Tensor:
        """The features [N, 512, h, w]. `classifier` turns them into logits of the background and the base classes."""
        x = self.encoder(maps)[4]
        return self.finish(sum((level(x) for level in self.pyramid), self.bottleneck(x)))
