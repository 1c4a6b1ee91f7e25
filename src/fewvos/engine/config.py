"""Every tunable of the engine. The record is hashed into the fingerprint, and `--set` changes any field."""

from dataclasses import dataclass, field, fields
from typing import Any

from fewvos.errors import FewvosError
from fewvos.methods.protocol import Preset


def _between(default: float, low: float, high: float) -> Any:
    return field(default=default, metadata={"limits": (low, high)})


def _one_of(default: int, *choices: int) -> Any:
    return field(default=default, metadata={"choices": choices})


@dataclass(frozen=True)
class Config:
    # The schedule. DINOv2 runs on every n-th frame, and beside cuts; flow carries its results to the others.
    key_every: int = _one_of(4, 1, 2, 4, 8)
    # Every n-th frame is a memory frame, whose labels are propagated to the key frames near it; 0 turns that off.
    survey_every: int = _one_of(4, 0, 1, 2, 4, 8, 16)
    # SAM refines every n-th frame besides the key frames; 0 turns SAM off.
    outline_every: int = _one_of(1, 0, 1, 2, 4, 8)
    # It does not where the masks that flow brings from both sides have this IoU.
    flow_agreement: float = _between(0.92, 0, 1.01)
    # Whether masks are smoothed along the flow, and scores along each tracklet.
    steady: bool = True
    # A frame whose thumbnail is everywhere within this many grey levels of its chunk's first frame repeats its result.
    change_threshold: float = _between(9.0, 0, 255)
    # The correlation between a frame and its warped neighbour under which they are of different shots.
    cut_threshold: float = _between(0.35, 0, 1)
    # Seconds between frames over which flow loses moving things, as with every third frame of a film.
    max_flow_seconds: float = _between(0.11, 0, 3600)
    # Frames are shrunk to at most this many pixels, unless the specialist needs more.
    pixels: int = _between(600_000, 50_000, 40_000_000)

    # The general expert. More DINOv2 patches find smaller objects, at a cost that grows faster than their number.
    patches: int = _between(576, 64, 4096)
    ridge: float = _between(0.1, 0.001, 10)
    # How far a patch that the examples do not know shares the scores of like patches in its frame.
    affinity_weight: float = _between(0.6, 0, 1)
    # Of the cosines in label propagation: the few closest patches decide.
    propagation_temperature: float = _between(0.03, 0.02, 1)

    # The SAM refiner. Its input for one frame, in cells of 32x32 px: a tight crop of 49 equals a whole frame of 196.
    crop_cells: int = _between(42, 25, 512)
    # The most connected regions that it refines in a frame. The others follow the picture's colour edges.
    regions: int = _between(6, 1, 64)
    # A region reaches down to the first level, as thin parts score low, and has a peak at the second.
    region_threshold: float = _between(0.3, 0.05, 0.5)
    peak_threshold: float = _between(0.6, 0.5, 0.95)
    # The most point prompts with which a crop is parted into objects.
    object_prompts: int = _between(12, 0, 64)

    # The specialist runs where a frame is this much more like the examples than like everyday photographs.
    familiarity_threshold: float = _between(0.19, -2, 2)
    # The general expert's share there, with up to five examples, of the classes whose examples it reproduces.
    general_weight: float = _between(0.47, 0, 1)
    # The size at which it works, and the most to which thin or small objects in the examples may raise that.
    specialist_pixels: int = _between(230_000, 50_000, 4_200_000)
    max_specialist_pixels: int = _between(2_400_000, 50_000, 9_000_000)
    # Augmented views and training steps for five examples. Both grow with the number of examples.
    views: int = _between(50, 5, 1000)
    steps: int = _between(520, 10, 20_000)
    # Decoders that are trained side by side on those views. With so few examples each errs in its own way.
    decoders: int = _between(2, 1, 16)
    learning_rate: float = _between(0.006, 0.00001, 0.1)
    seed: int = _between(0, 0, 2**32 - 1)
    # Whether it averages its answers for a frame and its mirror image.
    mirror: bool = False

    # Scoring. Whether SigLIP 2 checks objects against the class's name and a vocabulary of other kinds of thing.
    names: bool = True
    # The cosine to the examples' mean that an object needs, with one example and with five of different objects.
    similarity_one_shot: float = _between(0.21, 0.01, 1)
    similarity_five_shot: float = _between(0.33, 0.01, 1)
    # The score under which a class is not even outlined, so that a lower threshold finds nothing more.
    min_score: float = _between(0.1, 0.001, 0.5)
    # A region under this share of the examples' typical object is noise.
    min_relative_area: float = _between(0.1, 0, 1)

    def __post_init__(self) -> None:
        for entry in fields(self):
            value = getattr(self, entry.name)
            if (choices := entry.metadata.get("choices")) and value not in choices:
                raise FewvosError(f"The setting {entry.name} must be one of {choices}, not {value}.")
            if (limits := entry.metadata.get("limits")) and not limits[0] <= value <= limits[1]:
                raise FewvosError(f"The setting {entry.name} must be from {limits[0]} to {limits[1]}, not {value}.")


PRESETS: dict[Preset, Config] = {
    "fast": Config(
        key_every=8,
        survey_every=8,
        outline_every=8,
        patches=384,
        crop_cells=25,
        regions=3,
        specialist_pixels=150_000,
        max_specialist_pixels=600_000,
        views=25,
        steps=300,
        decoders=1,
    ),
    "balanced": Config(),
    "best": Config(
        key_every=2,
        pixels=2_400_000,
        patches=1024,
        crop_cells=88,
        regions=16,
        specialist_pixels=330_000,
        max_specialist_pixels=4_200_000,
        views=160,
        steps=1200,
        decoders=4,
        mirror=True,
    ),
}
