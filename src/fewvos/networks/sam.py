"""SAM 2.1-tiny on single pictures: clicks and boxes into masks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from fewvos.networks.hiera import Hiera, Pyramid
from fewvos.networks.layers import Weights
from fewvos.networks.resizing import resized
from fewvos.networks.runtime import Runtime
from fewvos.networks.sam_decoder import Mark, SamDecoder
from fewvos.networks.weights import pretrained_weights
from fewvos.records import Picture

SAM = "facebook/sam2.1-hiera-tiny"
SIDE = 672  # a whole number of attention windows, at under half the cost of the 1024 px that it was trained at


@dataclass(frozen=True)
class SamEmbedding:
    pyramid: Pyramid
    height: int  # of the picture
    width: int


class Sam:
    def __init__(self, weights: Weights) -> None:
        self.encoder, self.decoder = Hiera(weights), SamDecoder(weights)

    def embed(self, picture: Picture) -> SamEmbedding:
        return SamEmbedding(self.encoder(torch.from_numpy(resized(picture, SIDE, SIDE))[None]), *picture.shape[:2])

    def outline(
        self,
        embedding: SamEmbedding,
        *,
        points: Sequence[tuple[float, float, bool]] = (),
        box: Sequence[float] | None = None,
    ) -> NDArray[np.bool_]:
        """The object at these points (x, y, whether inside) and in this box (x0, y0, x1, y1), in pixels."""
        prompt = [(box[0], box[1], Mark.TOP_LEFT), (box[2], box[3], Mark.BOTTOM_RIGHT)] if box is not None else []
        prompt += [(x, y, Mark(int(inside))) for x, y, inside in points]
        table = torch.tensor([[*prompt, (0, 0, Mark.NOTHING)]], dtype=torch.float32)
        size = (embedding.width, embedding.height)
        logits, quality = self.decoder(embedding.pyramid, table[..., :2] / torch.tensor(size), table[..., 2].long())
        chosen = 1 + int(quality[0, 1:].argmax()) if len(prompt) == 1 else 0
        return cv2.resize(logits[0, chosen].cpu().numpy(), size) > 0


@cache
def load_sam(runtime: Runtime, folder: str | None = None) -> Sam:
    return Sam(Weights(pretrained_weights(SAM, folder), runtime))


def boxes_to_masks(sam: Sam, picture: Picture, boxes: NDArray[np.floating]) -> NDArray[np.bool_]:
    """Boxes [N, 4] as (x0, y0, x1, y1) to masks [N, H, W]."""
    embedding = sam.embed(picture)
    return np.stack([sam.outline(embedding, box=box.tolist()) for box in boxes])
