"""CUDA graphs. One frame's layers take far less time to run than to launch, so each shape is recorded once."""

import threading
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

Network = Callable[..., tuple[Tensor, ...]]

# Not cuDNN's attention, which builds a plan for each new shape.
_READY_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
_one_at_a_time = threading.Lock()  # the graphs share their working memory


def graphed(network: Network, device: torch.device) -> Network:
    """Wrap a function of tensors that live anywhere. It must not itself copy to or from the device."""
    if device.type != "cuda":
        return lambda *inputs: network(*(tensor.to(device) for tensor in inputs))

    @lru_cache(maxsize=256)
    def recorded(*layouts: tuple[torch.Size, torch.dtype]) -> tuple[torch.cuda.CUDAGraph, list[Tensor], tuple]:
        slots = [torch.zeros(shape, dtype=dtype, device=device) for shape, dtype in layouts]
        graph, (stream, pool) = torch.cuda.CUDAGraph(), _capture_resources(device)
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream), sdpa_kernel(_READY_KERNELS):
            network(*slots)  # libraries choose their kernels on a first call, which cannot be recorded
            graph.capture_begin(pool, capture_error_mode="thread_local")
            try:
                outputs = network(*slots)
            finally:  # a stream that is left capturing fails every later call
                graph.capture_end()
        torch.cuda.current_stream().wait_stream(stream)
        return graph, slots, outputs

    def run(*inputs: Tensor) -> tuple[Tensor, ...]:
        with _one_at_a_time, torch.cuda.device(device):
            graph, slots, outputs = recorded(*((tensor.shape, tensor.dtype) for tensor in inputs))
            for slot, tensor in zip(slots, inputs, strict=True):
                slot.copy_(tensor, non_blocking=True)
            graph.replay()
            return tuple(output.clone() for output in outputs)

    return run


@cache
def _capture_resources(device: torch.device) -> tuple[torch.cuda.Stream, Any]:
    """The side stream and the memory pool that all graphs share."""
    return torch.cuda.Stream(device), torch.cuda.graph_pool_handle()
