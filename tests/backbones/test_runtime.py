"""Devices and kernels are tried before they are trusted."""

import os
import subprocess
import sys
from contextlib import nullcontext
from unittest.mock import MagicMock

import pytest
import torch

from fewvos.backbones import cuda_graphs, kernels, runtime
from fewvos.backbones.layers import Dense, attend, cpu_product
from fewvos.backbones.runtime import Runtime, trial_fault
from fewvos.errors import FewvosError

EXACT = Runtime(torch.device("cpu"), torch.float32)


@pytest.fixture(autouse=True)
def untried():
    def forget():
        kernels._onednn_works.cache_clear()
        runtime._first_working.cache_clear()

    forget()
    yield
    forget()


@pytest.fixture
def absent_accelerator(monkeypatch):
    """PyTorch claims a device that it has no kernels for."""
    if torch.backends.mps.is_available():
        pytest.skip("MPS works here")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_rounding_does_not_fail_the_trial(dtype):
    assert trial_fault(Runtime(EXACT.device, dtype)) is None


def test_a_broken_accelerator_falls_back_with_one_note(absent_accelerator, caplog):
    assert [Runtime.choose().device.type for _ in range(2)] == ["cpu", "cpu"]
    (note,) = caplog.messages
    assert "mps/float32 does not work here" in note and "so cpu/" in note


def test_a_broken_accelerator_that_was_named_is_an_error(absent_accelerator):
    with pytest.raises(FewvosError, match=r"does not work here .* --device cpu"):
        Runtime.choose("mps")


@pytest.mark.parametrize("factor", [0.5, float("nan")])
def test_wrong_half_precision_falls_back_to_full(absent_accelerator, monkeypatch, caplog, factor):
    right = runtime._trial(EXACT)
    monkeypatch.setattr(runtime, "_trial", lambda tried: right * (factor if tried.dtype == torch.float16 else 1))
    assert Runtime.choose().name == "mps/float32"
    assert "differ from the CPU's" in caplog.text


def layer_outputs():
    x, weight = torch.randn(2, 600, 32, generator=torch.Generator().manual_seed(0))
    heads = x.view(1, 600, 2, 16)
    return (
        Dense(weight, x[:, 0], EXACT, "gelu")(x),
        cpu_product(x[::2], weight.T.contiguous().T),
        attend(heads, heads, heads),
    )


@pytest.mark.parametrize("operator", ["_linear_pointwise", "_reorder_linear_weight"])
@pytest.mark.parametrize(
    "replacement",
    [MagicMock(side_effect=AttributeError), MagicMock(side_effect=RuntimeError), lambda x, *_: x * 0],
    ids=["removed", "new signature", "new meaning"],
)
def test_layers_work_without_the_private_kernels(monkeypatch, operator, replacement):
    expected = layer_outputs()
    monkeypatch.setattr(torch.ops.mkldnn, operator, replacement, raising=False)
    kernels._onednn_works.cache_clear()
    assert not kernels.uses_onednn(EXACT.device, EXACT.dtype)
    torch.testing.assert_close(layer_outputs(), expected, atol=1e-4, rtol=0)


@pytest.mark.skipif(torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"), reason="needs an x86 processor")
def test_avx2_has_the_fast_kernels_in_float32_and_still_runs_bfloat16():
    program = """if True:
        import torch
        from fewvos.backbones.layers import Dense, attend
        from fewvos.backbones.runtime import Runtime
        half, x = Runtime.choose("cpu", "bfloat16"), torch.ones(1, 600, 1, 8, dtype=torch.bfloat16)
        layer = lambda runtime: Dense(torch.ones(8, 8), torch.ones(8), runtime)
        print(layer(half)(attend(x, x, x)).mean().round().item(), layer(Runtime.choose("cpu")).weight.is_mkldnn)
    """
    capped = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}
    assert subprocess.check_output([sys.executable, "-c", program], env=capped, text=True).split() == ["9.0", "True"]


def test_a_capture_ends_when_the_network_raises(monkeypatch):
    cuda = MagicMock(stream=nullcontext, device=nullcontext)
    monkeypatch.setattr(cuda_graphs, "torch", MagicMock(cuda=cuda))
    network = MagicMock(side_effect=[(), MemoryError])  # the first call comes before the capture
    with pytest.raises(MemoryError):
        cuda_graphs.graphed(network, torch.device("cuda", 99))(torch.ones(1))
    assert [call[0] for call in cuda.CUDAGraph().method_calls] == ["capture_begin", "capture_end"]
