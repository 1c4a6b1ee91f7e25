"""Region proposals: SAM, prompted once in each cluster of a picture's DINOv2 patches."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from fewvos.backbones.sam import Sam, SamEmbedding, stability
from fewvos.backbones.sam_decoder import PointLabel
from fewvos.backbones.small_regions import remove_small_regions
from fewvos.metrics import region_similarity
from fewvos.records import Mask, Picture

CLUSTERS = 20
POSITION_SCALE = 40  # patches that lie this far apart are as unlike as a feature's whole length
MIN_AGREEMENT = 0.6  # IoU
SAME_OBJECT = 0.8  # the IoU of two regions of one object, and the share of a part that lies within its whole
MIN_AREA = 20  # pixels of SAM's 168x168 answer


@dataclass(frozen=True, eq=False)
class Regions:
    """Parts, objects and groups of objects, which overlap."""

    logits: Tensor  # [N, h, w], over the whole picture
    coverage: Tensor  # [N, rows, columns]: the share of each patch that it covers
    means: Tensor  # [N, C]: the mean of its centred patches, of unit length
    intersections: Tensor  # [N, N], in pixels of the logits
    embedding: SamEmbedding
    objectness: Tensor  # [N]: how much it looks like one whole object, whatever its kind

    @property
    def areas(self) -> Tensor:
        return self.intersections.diagonal()

    def distinct(self, numbers: Iterable[int]) -> Iterator[int]:
        """Non-maximum suppression: leaves out each region that repeats an earlier one."""
        ious = self.intersections / (self.areas + self.areas[:, None] - self.intersections).clamp(1)
        kept: list[int] = []
        for number in numbers:
            if not (ious[number, kept] > SAME_OBJECT).any():
                kept.append(number)
                yield number

    def containing(self, part: int, numbers: Iterable[int]) -> list[int]:
        """Those of these regions that hold `part` and clearly more, the largest first."""
        area = self.areas[part]
        holds = (self.intersections[part] > SAME_OBJECT * area) & (SAME_OBJECT * self.areas > area)
        return sorted((number for number in numbers if holds[number]), key=lambda number: -float(self.areas[number]))

    def mask(self, number: int) -> Mask:
        """At the picture's size."""
        return remove_small_regions(self.embedding.mask(self.logits[number].numpy()))


def centred(features: Tensor) -> Tensor:
    """Patches [rows, columns, C] less what all of the picture shares, as unit vectors."""
    return F.normalize(features - features.mean((0, 1)), dim=-1).cpu()


def propose_regions(sam: Sam, picture: Picture, features: Tensor) -> Regions:
    """`features` are the picture's centred patches."""
    seeds = _seeds(features)
    points = torch.stack([seeds, torch.zeros_like(seeds)], 1)
    marks = torch.tensor([PointLabel.FOREGROUND, PointLabel.PADDING]).expand(len(seeds), -1)
    embedding = sam.embed(picture)
    logits = sam.decoder(embedding.pyramid, points, marks)[0][:, 1:].flatten(0, 1).cpu()
    masks = (logits > 0).float()
    coverage = F.adaptive_avg_pool2d(masks, (features.shape[0], features.shape[1]))
    means = F.normalize(coverage.flatten(1) @ features.flatten(0, 1), dim=1)

    # SAM's own rating is left out: from a single point it rates whole objects far below their parts.
    on_border = torch.cat([masks[:, 0], masks[:, -1], masks[:, :, 0], masks[:, :, -1]], 1).mean(1)
    objectness = _contrast(coverage, means, features) * torch.from_numpy(stability(logits.numpy())).float()
    objectness *= (1 - on_border) ** 4 * masks.mean((1, 2)) ** 0.25
    objectness *= masks.sum((1, 2)) > MIN_AREA
    return Regions(logits, coverage, means, masks.flatten(1) @ masks.flatten(1).T, embedding, objectness)


def refined(sam: Sam, regions: Regions, number: int) -> Mask:
    """A region outlined again from its box, which mends the speckles that one point leaves, unless that changes it."""
    mask = regions.mask(number)
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    again = sam.outline(regions.embedding, box=(x - 1, y - 1, x + width + 1, y + height + 1))
    return again if region_similarity(again, mask) > MIN_AGREEMENT else mask


def mean_under(coverage: Tensor, values: Tensor) -> Tensor:
    """[N]: each region's mean of `values`, which are [rows, columns] or [N, rows, columns]."""
    return (coverage * values).sum((1, 2)) / coverage.sum((1, 2)).clamp(1e-6)


def _contrast(coverage: Tensor, means: Tensor, features: Tensor) -> Tensor:
    """[N]: how much more a region's own patches are like its mean than those around it. A part's neighbours are too."""
    similarity = torch.einsum("nc,yxc->nyx", means, features)
    around = F.max_pool2d(coverage, 5, 1, 2) * (coverage < 0.05)
    return (mean_under(coverage, similarity) - mean_under(around, similarity)).clamp(0)


def _seeds(features: Tensor) -> Tensor:
    """[K, 2]: (x, y) in 0..1 of a typical patch deep inside each of Ward's clusters."""
    from scipy.cluster.hierarchy import fcluster, linkage

    rows, columns = features.shape[:2]
    patches, positions = features.numpy(), np.indices((rows, columns)).transpose(1, 2, 0)
    vectors = np.concatenate([patches, positions / POSITION_SCALE], -1).reshape(rows * columns, -1)
    clusters = fcluster(linkage(vectors, "ward"), CLUSTERS, "maxclust").reshape(rows, columns)
    seeds = []
    for number in np.unique(clusters):
        inside = clusters == number
        depth = cv2.distanceTransform(np.pad(inside, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
        row, column = divmod(int((inside * (depth + patches @ patches[inside].mean(0))).argmax()), columns)
        seeds.append(((column + 0.5) / columns, (row + 0.5) / rows))
    return torch.tensor(seeds)
