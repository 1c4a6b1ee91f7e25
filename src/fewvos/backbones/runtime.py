"""Where the networks run, and at what precision."""

from dataclasses import dataclass

import torch

from fewvos.errors import FewvosError


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    dtype: torch.dtype  # of the backbones; classifiers and losses stay in float32

    @classmethod
    def choose(cls, device: str | None = None, precision: str | None = None) -> "Runtime":
        """Take the fastest device and precision, except where one is named."""
        place = _named_device(device) if device not in (None, "auto") else _fastest_device()
        if precision in (None, "auto"):
            return cls(place, _fastest_dtype(place))
        if precision not in ("float32", "bfloat16", "float16"):
            raise FewvosError(f"There is no precision {precision!r}; choose float32, bfloat16 or float16.")
        return cls(place, getattr(torch, precision))

    @property
    def precision(self) -> str:
        return str(self.dtype).removeprefix("torch.")

    @property
    def name(self) -> str:
        """Results are reproducible under the same name."""
        return f"{self.device.type}/{self.precision}"


def _fastest_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def _named_device(name: str) -> torch.device:
    present = ["cpu", *["mps"] * torch.backends.mps.is_available()]
    if torch.cuda.is_available():
        present += ["cuda", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    if name not in present:
        raise FewvosError(f"There is no device {name!r} here; choose one of {', '.join(present)}.")
    return torch.device(name)


def _fastest_dtype(device: torch.device) -> torch.dtype:
    if device.type != "cpu":
        return torch.float16
    # Without these instructions bfloat16 is emulated, and slower than float32.
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
