"""Frozen transformer layers, each on the fastest kernel that the device has."""

from collections.abc import Mapping
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

from fewvos.backbones.kernels import Activation, has_amx, onednn_linear, onednn_pack, plain_linear, uses_onednn
from fewvos.backbones.runtime import Runtime

MEAN = (0.485, 0.456, 0.406)  # of ImageNet's pixels, which the backbones were standardised with
DEVIATION = (0.229, 0.224, 0.225)


def cpu_product(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right.T` for matrices on the CPU."""
    return onednn_linear(left, right) if uses_onednn(left.device, left.dtype) else left @ right.T


class Dense:
    """A linear layer and its activation: [..., in] to [..., out]."""

    def __init__(self, weight: Tensor, bias: Tensor, runtime: Runtime, activation: Activation = "none") -> None:
        self.weight = weight.flatten(1).to(runtime.device, runtime.dtype)
        self.bias = bias.to(runtime.device, runtime.dtype).contiguous()  # oneDNN ignores its strides
        self.activation = activation
        if uses_onednn(runtime.device, runtime.dtype):
            self.weight = onednn_pack(self.weight)

    def __call__(self, x: Tensor) -> Tensor:
        linear = onednn_linear if self.weight.is_mkldnn else plain_linear
        return linear(x, self.weight, self.bias, self.activation)


class Norm:
    """Layer normalisation over the last axis."""

    def __init__(self, weight: Tensor, bias: Tensor, eps: float) -> None:
        self.weight, self.bias, self.eps = weight, bias, eps

    def __call__(self, x: Tensor) -> Tensor:
        return F.layer_norm(x, self.weight.shape, self.weight, self.bias, self.eps)


class Weights:
    """The part of a checkpoint under one prefix, from which layers are built."""

    def __init__(self, tensors: Mapping[str, Tensor], runtime: Runtime, prefix: str = "") -> None:
        self.tensors, self.runtime, self.prefix = tensors, runtime, prefix

    def __truediv__(self, name: str) -> "Weights":
        return Weights(self.tensors, self.runtime, f"{self.prefix}{name}.")

    def __contains__(self, name: str) -> bool:
        return self.prefix + name in self.tensors

    def __getitem__(self, name: str) -> Tensor:
        return self.tensors[self.prefix + name].float()

    def placed(self, tensor: Tensor) -> Tensor:
        return tensor.to(self.runtime.device, self.runtime.dtype, copy=True)

    def affine(self, name: str) -> tuple[Tensor, Tensor]:
        return self[f"{name}.weight"], self[f"{name}.bias"]

    def dense(self, name: str, activation: Activation = "none") -> Dense:
        return Dense(*self.affine(name), self.runtime, activation)

    def norm(self, name: str, eps: float = 1e-6) -> Norm:
        weight, bias = self.affine(name)
        return Norm(self.placed(weight), self.placed(bias), eps)


def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Attention: [B, M, heads, D], and [B, N, heads, D] twice, to [B, M, heads * D]."""
    query, key, value = (x.transpose(1, 2) for x in (query, key, value))
    if not uses_onednn(query.device, query.dtype) or has_amx():
        mixed = F.scaled_dot_product_attention(query, key, value)
    else:
        mixed = _attend_unfused(query * query.shape[-1] ** -0.5, key, value)
    return mixed.transpose(1, 2).flatten(2)


def _attend_unfused(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Without AMX, the fused CPU kernel takes 2.5 times as long as plain products whose scores stay in the cache."""
    shape = query.shape
    query, key, value = (x.flatten(0, 1).contiguous() for x in (query, key, value))
    together = max(1, 2**18 // (query.shape[1] * key.shape[1]))
    if together == 1:
        heads = zip(query, key, value.mT.contiguous(), strict=True)
        parts = [cpu_product(cpu_product(q, k).softmax(-1), v) for q, k, v in heads]
    else:
        groups = zip(query.split(together), key.split(together), value.split(together), strict=True)
        parts = [(q @ k.mT).softmax(-1) @ v for q, k, v in groups]
    return torch.cat(parts).view(shape)


def standardised(pictures: Tensor, runtime: Runtime) -> Tensor:
    """uint8 [B, H, W, 3] to the same shape on the device, standardised."""
    mean, deviation = (values.repeat(pictures.shape[2]) for values in _pixel_statistics(runtime.device))
    rows = pictures.to(runtime.device).flatten(2)  # whole rows vectorise; an axis of three does not
    return ((rows - mean) / deviation).to(runtime.dtype).view(pictures.shape)


@cache
def _pixel_statistics(device: torch.device) -> Tensor:
    return 255 * torch.tensor([MEAN, DEVIATION], device=device)
