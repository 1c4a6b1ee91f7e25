"""Soft labels drawn to the picture's colour edges by a guided filter (He et al., 2013), where SAM is not used."""

import cv2
import numpy as np

from fewvos.engine.types import SoftMask, SoftMasks, scaled
from fewvos.media.resizing import resized
from fewvos.records import Picture

STEPS = 4  # samples along a patch's side at which the filter is fitted
WINDOW = (9, 9)  # in samples: a little over two patches, so that it spans the blur of a boundary
FLATNESS = 1e-4  # colour variance under which a window counts as flat


def guided_filter(soft_labels: SoftMasks, picture: Picture) -> SoftMasks:
    """Soft labels at the patch grid to soft masks at the picture's size."""
    if not soft_labels:
        return {}
    rows, columns = next(iter(soft_labels.values())).shape
    colours = picture * np.float32(1 / 255)
    guide = resized(picture, rows * STEPS, columns * STEPS) * np.float32(1 / 255)
    mean = cv2.blur(guide, WINDOW)
    covariance = np.stack([cv2.blur(guide * guide[..., [c]], WINDOW) - mean * mean[..., [c]] for c in range(3)], -1)
    inverse = _inverted(covariance + FLATNESS * np.eye(3, dtype=np.float32))

    def filtered(coarse: SoftMask) -> SoftMask:
        mask = scaled(coarse, guide.shape, cv2.INTER_CUBIC)
        level = cv2.blur(mask, WINDOW)
        together = cv2.blur(guide * mask[..., None], WINDOW) - mean * level[..., None]
        slope = np.einsum("hwij,hwj->hwi", inverse, together)
        offset = level - np.einsum("hwi,hwi->hw", slope, mean)
        slope, offset = (scaled(cv2.blur(part, WINDOW), picture.shape) for part in (slope, offset))
        return (cv2.transform(slope * colours, np.ones((1, 3))) + offset).clip(0, 1)

    return {label: filtered(coarse) for label, coarse in soft_labels.items()}


def _inverted(matrices: np.ndarray) -> np.ndarray:
    """Symmetric [..., 3, 3] by cofactors, which is several times faster than a solver for so many so small."""
    a, b, c, _, d, e, _, _, f = np.moveaxis(matrices.reshape(*matrices.shape[:2], 9), -1, 0).astype(
        np.float64, order="C"
    )
    p, q, r, s, t, u = d * f - e * e, c * e - b * f, b * e - c * d, a * f - c * c, b * c - a * e, a * d - b * b
    inverse = (np.stack([p, q, r, q, s, t, r, t, u]) / (a * p + b * q + c * r)).astype(np.float32)
    return np.moveaxis(inverse, 0, -1).reshape(matrices.shape)
