"""Which fast CPU kernels work here. oneDNN's are private to PyTorch, so each is tried once before it is used."""

from functools import cache
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

Activation = Literal["none", "gelu", "relu"]

_TYPICAL_ROWS = 512  # oneDNN lays a weight out for inputs of about this many rows


def onednn_pack(weight: Tensor) -> Tensor:
    """A linear layer's weight [out, in] in oneDNN's own layout."""
    return torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS)


def onednn_linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, activation: Activation = "none") -> Tensor:
    """A linear layer fused with its activation: [..., in] to [..., out]. The weight may be packed or plain."""
    approximation = "none" if activation == "gelu" else ""
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, activation, [], approximation)


def plain_linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, activation: Activation = "none") -> Tensor:
    """The same through PyTorch's public functions, on any device."""
    x = F.linear(x, weight, bias)
    return x if activation == "none" else getattr(F, activation)(x)


def uses_onednn(device: torch.device, dtype: torch.dtype) -> bool:
    """PyTorch's own x86 products go through MKL or repack their weights at each call: up to half oneDNN's speed."""
    return device.type == "cpu" and dtype != torch.float16 and _onednn_works(dtype)


def has_amx() -> bool:
    return torch.cpu.get_capabilities().get("amx_tile", False)


def has_fast_bfloat16() -> bool:
    """Without these instructions bfloat16 is emulated, and slower than float32."""
    return torch.cpu.get_capabilities().get("avx512_bf16", False) and _onednn_works(torch.bfloat16)


@cache
def _onednn_works(dtype: torch.dtype) -> bool:
    if not torch.backends.mkldnn.is_available() or torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return False
    x, weight = torch.randn(2, 16, 16, generator=torch.Generator().manual_seed(0)).div(2).to(dtype)
    activations: tuple[Activation, ...] = ("none", "gelu", "relu")
    try:
        pairs = [(onednn_linear(x, weight), plain_linear(x, weight))] + [
            (onednn_linear(x, onednn_pack(weight), x[0], each), plain_linear(x, weight, x[0], each))
            for each in activations
        ]
        return all(torch.allclose(fast.float(), plain.float(), atol=0.05) for fast, plain in pairs)
    except (AttributeError, RuntimeError, TypeError):  # removed, changed, or not built for this processor
        return False
