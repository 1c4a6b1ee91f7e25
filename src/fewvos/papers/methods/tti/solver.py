"""TTI's optimisation: transduction over the frames together, then a few steps on one key frame."""

import math

import cv2
import torch
import torch.nn.functional as F
from torch import Tensor

from fewvos.papers.methods.tti import losses
from fewvos.papers.methods.tti.classifiers import EPS, Classifiers, Query, Support, cosines
from fewvos.papers.methods.tti.settings import TTISettings


def solve(support: Support, query: Query, settings: TTISettings) -> Tensor:
    """The foreground logits [T, N] of each frame."""
    with torch.inference_mode(False), torch.enable_grad():
        classifiers = Classifiers(support, query, settings)
        _transduce(classifiers, support, query, settings)
        if settings.keyframe:
            _propagate_keyframe(classifiers, support, query, settings)
    with torch.no_grad():
        return classifiers.on_own(query)


def _transduce(classifiers: Classifiers, support: Support, query: Query, settings: TTISettings) -> None:
    foreground, background = (y / len(y) for y in (support.foreground, 1 - support.foreground))
    for step in range(settings.steps):
        second_phase = step >= settings.first_phase
        lambda_1 = 1 / support.shots
        lambda_2 = lambda_1 + 1 if second_phase else lambda_1
        authors_lambda_3 = lambda_1 if second_phase else 0
        lambda_3 = lambda_2 if settings.as_printed else authors_lambda_3
        with_global = settings.global_term and lambda_3 > 0

        omega = classifiers.video_prototype
        vectors = [classifiers.weights]
        if with_global:
            vectors.append(omega.expand_as(classifiers.weights))
        cosine = cosines(torch.stack(vectors, 1), query.features).unbind(1)  # both in one reading of the features
        p = classifiers.logits(cosine[0]).sigmoid()
        proportion = p @ query.mean_weights
        if step in (0, settings.first_phase):
            prior = proportion.detach()

        loss = (  # equation 3
            losses.cross_entropy(classifiers.on_shared(support.features).sigmoid(), foreground, background)
            + lambda_1 * losses.entropy(p, query)
            + lambda_2 * losses.divergence(proportion, prior)
        )
        if with_global:
            loss = loss + lambda_3 * losses.global_term(p, omega, cosine[1], query, settings)
        if settings.local_term:
            loss = loss + lambda_3 * losses.local_term(proportion, settings)
        classifiers.descend(loss, settings.rate)


def _propagate_keyframe(classifiers: Classifiers, support: Support, query: Query, settings: TTISettings) -> None:
    """Tune every frame's classifier on the prediction for the frame that is most like the class."""
    with torch.no_grad():
        logits = classifiers.on_own(query)
        masks = torch.cat([query.downsample(query.upsample(frame) > 0) for frame in logits.split(1)])
        target = classifiers.video_prototype if settings.as_printed else support.prototype
        key = int(F.cosine_similarity(query.signatures(masks[:, None])[:, 0], target, dim=-1).argmax())
        mask = (query.upsample(logits[key : key + 1])[0] > 0).cpu()
    if not mask.any():
        return
    distance = cv2.distanceTransform((~mask).byte().numpy(), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    far = torch.from_numpy(distance > settings.keyframe_margin * math.hypot(*mask.shape))
    weights = _pixels_per_position(torch.stack([mask, far]), query).to(logits.device) * query.mean_weights
    foreground, background = weights / (weights.sum() + EPS)
    for _ in range(settings.keyframe_steps):
        p = classifiers.on_shared(query.features[key]).sigmoid()
        classifiers.descend(losses.cross_entropy(p, foreground, background), settings.keyframe_rate)


def _pixels_per_position(masks: Tensor, query: Query) -> Tensor:
    """[B, H, W] to [B, N]. Weighing positions so equals enlarging their probabilities to the pixels."""
    count = math.prod(query.grid)
    position = F.interpolate(torch.arange(count).float().view(1, 1, *query.grid), query.valid.shape)[0, 0].long()
    return torch.stack([position[mask].bincount(minlength=count) for mask in masks]).float()
