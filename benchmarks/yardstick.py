"""The unit of speed: one pass of bare DINOv2-small over a 448x252 frame, in the faster of two precisions.

It is measured with the transformers library, so it does not move when fewvos gets faster.
"""

import statistics
import subprocess
import sys
import time

_WARM_UP, _TIMED = 2, 7


def pass_seconds() -> float:
    """Measured in a process of its own, so that the caller's memory and threads stay as they were."""
    return float(subprocess.check_output([sys.executable, __file__]))


def _median_seconds(precision: str) -> float:
    import torch
    from transformers import Dinov2Config, Dinov2Model

    dtype = getattr(torch, precision)
    small = Dinov2Model(Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)).eval().to(dtype)
    picture = torch.randn(1, 3, 252, 448, dtype=dtype)
    clock = [time.perf_counter()]
    with torch.inference_mode():
        for _ in range(_WARM_UP + _TIMED):
            small(pixel_values=picture)
            clock.append(time.perf_counter())
    return statistics.median(clock[turn + 1] - clock[turn] for turn in range(_WARM_UP, _WARM_UP + _TIMED))


if __name__ == "__main__":
    print(min(map(_median_seconds, ("float32", "bfloat16"))))
