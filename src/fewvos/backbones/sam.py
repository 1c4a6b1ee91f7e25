"""SAM 2.1-tiny on single pictures: clicks and boxes into masks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray

from fewvos.backbones.hiera import Hiera, Pyramid
from fewvos.backbones.layers import Weights
from fewvos.backbones.runtime import Runtime
from fewvos.backbones.sam_decoder import PointLabel, SamDecoder
from fewvos.backbones.small_regions import Point, remove_small_regions
from fewvos.backbones.weights import pretrained_weights
from fewvos.media.resizing import resized
from fewvos.records import Picture

SAM = "facebook/sam2.1-hiera-tiny"
SIDE = 672  # a whole number of attention windows, at under half the cost of the 1024 px that it was trained at
_SURE = 32  # logits beyond this are outside what the mask prompt was trained on


@dataclass(frozen=True)
class SamEmbedding:
    pyramid: Pyramid
    height: int  # of the picture
    width: int

    def mask(self, logits: NDArray[np.float32]) -> NDArray[np.bool_]:
        """Logits [h, w] to a mask of the picture's size."""
        return cv2.resize(logits, (self.width, self.height)) > 0


class MaskPrompt:
    """An earlier answer's logits [h, w] as what they add to the coarse features, [h/4, w/4, C], in place of no mask."""

    def __init__(self, weights: Weights) -> None:
        self.runtime = weights.runtime
        layers = weights / "prompt_encoder.mask_embed"
        self.halvings = [(layers.dense(f"conv{number}"), layers.norm(f"layer_norm{number}")) for number in (1, 2)]
        self.widen = layers.dense("conv3")
        self.no_mask = weights.placed(weights["prompt_encoder.no_mask_embed.weight"])

    def __call__(self, logits: NDArray[np.float32]) -> torch.Tensor:
        x = torch.from_numpy(logits).clamp(-_SURE, _SURE).to(self.runtime.device, self.runtime.dtype)[..., None]
        for dense, norm in self.halvings:  # 2x2 convolutions of stride 2
            x = F.gelu(norm(dense(x.unfold(0, 2, 2).unfold(1, 2, 2).flatten(2).contiguous())))
        return self.widen(x) - self.no_mask


class Sam:
    def __init__(self, weights: Weights) -> None:
        self.encoder, self.decoder = Hiera(weights), SamDecoder(weights)
        self.mask_prompt = MaskPrompt(weights)

    def embed(self, picture: Picture) -> SamEmbedding:
        return SamEmbedding(self.encoder(torch.from_numpy(resized(picture, SIDE, SIDE))[None]), *picture.shape[:2])

    def candidates(
        self,
        embedding: SamEmbedding,
        *,
        points: Sequence[Point] = (),
        box: Sequence[float] | None = None,
        earlier: NDArray[np.float32] | None = None,
    ) -> NDArray[np.float32]:
        """The logits [4, h, w] of each reading of these points and this box (x0, y0, x1, y1), the best rated first.

        `earlier` is the reading that the last point corrects. Without it, a further click often undoes a good mask.
        """
        logits, quality = self._readings(embedding, points, box, earlier)
        return logits[(-quality).argsort()]

    def outline(self, embedding: SamEmbedding, *, box: Sequence[float]) -> NDArray[np.bool_]:
        """The object in this box, cut to it. Nobody picks among the readings here, so a doubtful one must not win."""
        logits, quality = self._readings(embedding, (), box, None)
        inside = np.zeros((embedding.height, embedding.width), bool)
        inside[max(int(box[1]), 0) : math.ceil(box[3]), max(int(box[0]), 0) : math.ceil(box[2])] = True
        return remove_small_regions(embedding.mask(logits[(quality * stability(logits)).argmax()]) & inside)

    def _readings(
        self,
        embedding: SamEmbedding,
        points: Sequence[Point],
        box: Sequence[float] | None,
        earlier: NDArray[np.float32] | None,
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Logits [4, h, w], and SAM's own rating of each, [4]."""
        prompt = (
            [(box[0], box[1], PointLabel.TOP_LEFT), (box[2], box[3], PointLabel.BOTTOM_RIGHT)]
            if box is not None
            else []
        )
        prompt += [(x, y, PointLabel(int(inside))) for x, y, inside in points]
        table = torch.tensor([[*prompt, (0, 0, PointLabel.PADDING)]], dtype=torch.float32)
        size = torch.tensor([embedding.width, embedding.height])
        pyramid = embedding.pyramid
        if earlier is not None:
            pyramid = pyramid._replace(coarse=pyramid.coarse + self.mask_prompt(earlier))
        logits, quality = self.decoder(pyramid, table[..., :2] / size, table[..., 2].long())
        return logits[0].cpu().numpy(), quality[0].cpu().numpy()


def stability(logits: NDArray[np.float32]) -> NDArray[np.floating]:
    """How little each mask of [N, h, w] depends on where its logits are cut, in 0..1. A speckled one scores low."""
    return (logits > 1).sum((1, 2)) / (logits > -1).sum((1, 2)).clip(1)


@cache
def load_sam(runtime: Runtime, folder: str | None = None) -> Sam:
    return Sam(Weights(pretrained_weights(SAM, folder), runtime))


def boxes_to_masks(sam: Sam, picture: Picture, boxes: NDArray[np.floating]) -> NDArray[np.bool_]:
    """Boxes [N, 4] as (x0, y0, x1, y1) to masks [N, H, W]."""
    embedding = sam.embed(picture)
    return np.stack([sam.outline(embedding, box=box.tolist()) for box in boxes])
