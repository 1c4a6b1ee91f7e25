"""TTI's cosine classifiers, one for each frame, and the support and query features that they are fitted to."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from fewvos.papers.methods.tti.settings import TTISettings
from fewvos.papers.networks.layers import bilinear

EPS = 1e-10


@dataclass(frozen=True)
class Support:
    """The labelled positions of all K examples, pooled. Every frame's classifier reads this one copy."""

    features: Tensor  # [M, C], unit length
    foreground: Tensor  # [M], in 0..1
    shots: int

    @property
    def prototype(self) -> Tensor:
        """[C]. It is not normalised, and its length sets the effective step size."""
        return self.foreground @ self.features.float() / (self.foreground.sum() + EPS)


class Query:
    """T frames of one size: unit features [T, h, w, C], and which pixels [H, W] of the input are not padding."""

    def __init__(self, features: Tensor, valid: Tensor, align_corners: bool = True) -> None:
        self.grid = tuple(features.shape[1:3])
        self.features = features.flatten(1, 2)  # [T, N, C]
        self.valid = valid
        self.align_corners = align_corners
        positions = self.downsample(valid[None])[0]
        self.mean_weights = positions / positions.sum()  # [N]: a product with it averages over the valid positions

    def downsample(self, masks: Tensor) -> Tensor:
        """[B, H, W] to [B, N], by the nearest pixel."""
        return F.interpolate(masks[None].float(), self.grid)[0].flatten(1)

    def upsample(self, logits: Tensor) -> Tensor:
        """[B, N] to [B, H, W]."""
        maps = logits.unflatten(1, self.grid)[:, None]
        return bilinear(maps, self.valid.shape, self.align_corners)[:, 0]

    def signatures(self, weights: Tensor) -> Tensor:
        """Equation 1, up to a length that cosines ignore: weights [T, B, N] to pooled features [T, B, C]."""
        return product(weights * self.mean_weights, self.features)


class Classifiers:
    """A weight vector ω_t and a bias b_t for each frame, which start from the support's prototype."""

    def __init__(self, support: Support, query: Query, settings: TTISettings) -> None:
        self.settings = settings
        self.frames = len(query.features)
        self._weights = support.prototype.repeat(1 if settings.shared_weights else self.frames, 1)
        mean_cosine = cosines(self.weights[:, None], query.features)[:, 0].mean(1, keepdim=True)
        self.bias = settings.temperature * mean_cosine  # [T, 1]
        self._weights.requires_grad_()
        self.bias.requires_grad_()

    @property
    def weights(self) -> Tensor:
        """[T, C]."""
        return self._weights.expand(self.frames, -1)

    @property
    def video_prototype(self) -> Tensor:
        """Ω, [C]."""
        return self._weights.mean(0)

    def logits(self, cosine: Tensor) -> Tensor:
        """[T, N] to [T, N].

        The paper prints the bias inside the temperature. That is the same classifier, but its bias would take steps
        400 times as long, and diverge. So both recipes keep it outside.
        """
        return self.settings.temperature * cosine - self.bias

    def on_shared(self, features: Tensor) -> Tensor:
        """Every frame's logits [T, M] on the same features [M, C]."""
        return self.logits(cosines(self.weights, features))

    def on_own(self, query: Query) -> Tensor:
        """Each frame's logits [T, N] on its own features."""
        return self.logits(cosines(self.weights[:, None], query.features)[:, 0])

    def descend(self, loss: Tensor, rate: float) -> None:
        """One step of plain gradient descent."""
        parameters = (self._weights, self.bias)
        gradients = torch.autograd.grad(loss, parameters)
        with torch.no_grad():
            for parameter, gradient in zip(parameters, gradients, strict=True):
                parameter -= rate * gradient


def product(left: Tensor, features: Tensor) -> Tensor:
    """Reading the features is the solver's cost, so they keep their precision. All else is float32."""
    return (left.to(features.dtype) @ features).float()


def cosines(vectors: Tensor, features: Tensor) -> Tensor:
    """Vectors [..., B, C] against unit features [..., N, C], to [..., B, N]."""
    return product(F.normalize(vectors, dim=-1), features.mT)
