"""Where the networks run, and at what precision."""

import logging
from dataclasses import dataclass
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

from fewvos.backbones.kernels import has_fast_bfloat16
from fewvos.errors import FewvosError, cause_of

_CPU = torch.device("cpu")
_MAX_TRIAL_ERROR = 0.05  # relative to the CPU's answer; bfloat16's rounding alone gives under 0.01


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    dtype: torch.dtype  # of the backbones; classifiers and losses stay in float32

    @classmethod
    def choose(cls, device: str | None = None, precision: str | None = None) -> "Runtime":
        """Take the fastest device and precision that work, except where one is named.

        An accelerator must first agree with the CPU on a small input. If it does not, the next choice is taken and a
        note is logged; with no next choice, because the device was named, it is an error.
        """
        if precision not in (None, "auto", "float32", "bfloat16", "float16"):
            raise FewvosError(f"There is no precision {precision!r}; choose float32, bfloat16 or float16.")
        dtype = None if precision is None or precision == "auto" else getattr(torch, precision)
        devices = (*_accelerators(), _CPU) if device is None or device == "auto" else (_named_device(device),)
        return _first_working(tuple(cls(place, each) for place in devices for each in _dtypes(place, dtype)))

    @property
    def precision(self) -> str:
        return str(self.dtype).removeprefix("torch.")

    @property
    def name(self) -> str:
        """Results are reproducible under the same name."""
        return f"{self.device.type}/{self.precision}"


def trial_fault(runtime: Runtime) -> str | None:
    """Why `runtime` cannot be used, or None if it computes what the CPU does in float32."""
    expected = _trial(Runtime(_CPU, torch.float32))
    try:
        error = float((_trial(runtime) - expected).norm() / expected.norm())
    except Exception as failure:  # each back end has errors of its own, from TypeError to AssertionError
        return cause_of(failure)
    return None if error <= _MAX_TRIAL_ERROR else "its results differ from the CPU's"


def _trial(runtime: Runtime) -> Tensor:
    """The kinds of layer that the networks are made of, on one fixed input."""
    generator = torch.Generator().manual_seed(0)
    x, kernel, weight = (
        torch.randn(shape, generator=generator).to(runtime.device, runtime.dtype)
        for shape in ((1, 8, 16, 16), (64, 8, 3, 3), (64, 64))
    )
    x = F.interpolate(F.max_pool2d(F.conv2d(x, kernel / 8), 2), (8, 8), mode="bilinear")
    tokens = F.gelu(F.linear(F.layer_norm(x.flatten(2).mT, (64,)), weight / 8))[None]  # [1, 1, 64, 64]
    return F.scaled_dot_product_attention(tokens, tokens, tokens).float().cpu()


@cache  # so that each trial is run, and each note logged, once
def _first_working(candidates: tuple[Runtime, ...]) -> Runtime:
    problem = None
    for runtime in candidates:
        if runtime.device == _CPU or not (fault := trial_fault(runtime)):
            if problem:
                logging.getLogger("fewvos").warning("Note: %s, so %s is used.", problem, runtime.name)
            return runtime
        problem = f"{runtime.name} does not work here ({fault})"
    raise FewvosError(f"{problem}; pass --device cpu, or install a build of PyTorch that supports this device.")


def _accelerators() -> list[torch.device]:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    return [torch.device(name) for name in present if present[name]]


def _named_device(name: str) -> torch.device:
    present = ["cpu", *map(str, _accelerators())]
    if "cuda" in present:
        present += [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    if name not in present:
        raise FewvosError(f"There is no device {name!r} here; choose one of {', '.join(present)}.")
    return torch.device(name)


def _dtypes(device: torch.device, named: torch.dtype | None) -> list[torch.dtype]:
    """The precisions to try, fastest first."""
    if named:
        return [named]
    if device == _CPU:
        return [torch.bfloat16 if has_fast_bfloat16() else torch.float32]
    return [torch.float16, torch.float32]
