"""The terms of TTI's loss. p [T, N] is each frame's foreground probability; each term is summed over the frames."""

import torch
import torch.nn.functional as F
from torch import Tensor

from fewvos.papers.methods.tti.classifiers import EPS, Query
from fewvos.papers.methods.tti.settings import TTISettings


def cross_entropy(p: Tensor, foreground: Tensor, background: Tensor) -> Tensor:
    """L_ce. `foreground` and `background` [N] weigh each position's two labels, and together sum to 1."""
    return -((p + EPS).log() @ foreground + (1 - p + EPS).log() @ background).sum()


def entropy(p: Tensor, query: Query) -> Tensor:
    """L_H, which makes the query's predictions confident."""
    return -((p * (p + EPS).log() + (1 - p) * (1 - p + EPS).log()) @ query.mean_weights).sum()


def divergence(proportion: Tensor, prior: Tensor) -> Tensor:
    """L_KL, which holds each frame's foreground proportion [T] near its prior [T]."""
    support_labels = torch.stack([proportion, 1 - proportion]).clamp_min(EPS)
    return (support_labels * (support_labels / (torch.stack([prior, 1 - prior]).clamp_min(0) + EPS)).log()).sum()


def global_term(p: Tensor, omega: Tensor, to_omega: Tensor, query: Query, settings: TTISettings) -> Tensor:
    """L_global draws Ω [C] to each frame's foreground signature, and away from its background.

    `to_omega` [T, N] is the cosine of each position to Ω.
    """
    form = settings.background_form
    signatures = query.signatures(torch.stack([p, 1 - p], 1) if form == "paper" else p[:, None])  # equation 1
    similarity = F.cosine_similarity(signatures, omega, dim=-1)
    if form == "paper":  # one hinge, on the background's signature
        repulsion = similarity[:, 1].relu()
    elif form == "2021":  # a hinge for each position, weighted by how surely it is background
        repulsion = ((1 - p) * to_omega.relu()) @ query.mean_weights / ((1 - p) @ query.mean_weights + EPS)
    else:  # the released program lost that weighting, and so repels the foreground too
        repulsion = to_omega.relu() @ query.mean_weights
    each = 1 - similarity[:, 0] + repulsion
    return each.mean() if settings.as_printed else each.sum()


def local_term(proportion: Tensor, settings: TTISettings) -> Tensor:
    """L_local keeps the proportions [T] of nearby frames alike. A change counts twice: once for each of two labels."""
    window, frames = settings.window, len(proportion)
    if settings.as_printed:  # equation 2
        changes = ((proportion[i:] - proportion[:-i]).abs().sum() for i in range(1, min(window + 1, frames)))
        return 2 * sum(changes, proportion.new_zeros(()))
    if frames < window:
        return proportion.new_zeros(())
    windows = proportion.unfold(0, window, 1)  # the program takes the mean over all pairs in each sliding window
    return 2 * (windows[:, :, None] - windows[:, None, :]).abs().mean((1, 2)).sum()
