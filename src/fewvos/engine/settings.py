"""What the three presets spend their time on."""

from dataclasses import dataclass

from fewvos.errors import FewvosError
from fewvos.methods.protocol import Preset


@dataclass(frozen=True)
class Settings:
    # DINOv2 patches a picture. More of them find smaller objects, at a cost that grows faster than their number.
    patches: int = 576
    # DINOv2 looks at every n-th frame, and at those beside a cut. Flow carries its findings to the others.
    key_every: int = 4
    # Every n-th frame is outlined beforehand, to vote on the patches of the key frames near it; 0 turns that off.
    survey_every: int = 4
    # SAM outlines every n-th frame besides the key frames; 0 turns SAM off.
    outline_every: int = 1
    # SAM's input for one object, in cells of 32x32 px. A tight crop of 49 is as good as a whole frame of 196.
    crop_cells: int = 72
    # The most regions that SAM outlines in a frame. The others follow the picture's colour edges.
    regions: int = 6
    # Frames are shrunk to at most this many pixels, which is all the detail that SAM's crops can have.
    pixels: int = 600_000
    # Whether masks are averaged along the flow, and presence over the shot.
    steady: bool = True

    def __post_init__(self) -> None:
        limits = {
            "patches": range(64, 4097),
            "key_every": (1, 2, 4, 8),
            "survey_every": (0, 1, 2, 4, 8, 16),
            "outline_every": (0, 1, 2, 4, 8),
            "crop_cells": range(25, 513),
            "regions": range(1, 65),
            "pixels": range(50_000, 40_000_001),
        }
        for name, allowed in limits.items():
            if getattr(self, name) not in allowed:
                told = f"from {allowed[0]} to {allowed[-1]}" if isinstance(allowed, range) else f"one of {allowed}"
                raise FewvosError(f"The setting {name} must be {told}, not {getattr(self, name)}.")


PRESETS: dict[Preset, Settings] = {
    "fast": Settings(patches=384, key_every=8, survey_every=8, outline_every=8, crop_cells=36, regions=3),
    "balanced": Settings(),
    "best": Settings(patches=1500, key_every=2, crop_cells=128, regions=16, pixels=2_400_000),
}
