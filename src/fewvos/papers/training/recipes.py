"""The published recipes. Numbers are the authors' unless they are marked as ours."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from fewvos.errors import FewvosError
from fewvos.methods.protocol import Choice
from fewvos.papers.methods.common import RECIPES, chosen_settings, require_among, require_at_least
from fewvos.papers.networks.canvas import LETTERBOX, PASCAL_SQUARE, Canvas
from fewvos.papers.networks.dinov2_encoder import DINOV2
from fewvos.papers.networks.resnet import DEEP_STEM_WEIGHTS, STANDARD_STEM_WEIGHTS

FINAL_COSINE_RATE = 1e-6
CACHEABLE = {"augmentation": "mirror", "encoder_statistics": "fixed"}  # a picture then has only two encodings


@dataclass(frozen=True)
class Recipe:
    recipe: str = "authors"
    backbone: str = DEEP_STEM_WEIGHTS  # the pretrained encoder to start from, which also decides the stem
    size: str = LETTERBOX
    test_size: str = "same"  # the canvas that the checkpoint is used at
    augmentation: str = "danet"
    novel_pixels: str = "background"  # or "ignored": the pixels of the classes that are left out
    # Batch norm's running statistics. The authors' programs let them drift even in a "frozen" encoder.
    encoder_statistics: str = "drift"
    cache_features: bool = False  # encode each picture once, with the frozen stages
    composites: int = 0  # ours: draw episodes from so many synthetic clips, in each of which other classes are pasted
    seed: int = 2020

    steps: int = 0  # 0: as many as `passes` take
    passes: int = 0  # over the training videos and photographs
    batch: int = 4  # episodes, videos or photographs, over all processes together
    frames: int = 5  # of each video
    shots: int = 5

    optimiser: str = "sgd"  # with momentum 0.9
    rate: float = 2.5e-3
    weight_decay: float = 1e-4
    schedule: str = "constant"
    warmup: int = 0  # ours: steps over which the rate rises, for short runs at a high rate

    label_smoothing: float = 0.1
    frame_gap: int = 5  # base training takes every fifth frame
    # Ours: no settings of the contrastive loss were published. Weight, temperature and projection are DenseCL's.
    contrastive_weight: float = 0.0
    contrastive_temperature: float = 0.2
    contrastive_projection: int = 128  # its width; 0 is none
    contrastive_features: str = "bottleneck"
    contrastive_pooling: int = 0  # to so many cells a side; 0 is none

    def __post_init__(self) -> None:
        require_among("recipe", self.recipe, RECIPES)
        require_among("backbone", self.backbone, (DEEP_STEM_WEIGHTS, STANDARD_STEM_WEIGHTS, DINOV2))
        require_among("augmentation", self.augmentation, ("danet", "crop", "flips", "mirror", "none"))
        require_among("novel_pixels", self.novel_pixels, ("background", "ignored"))
        require_among("encoder_statistics", self.encoder_statistics, ("drift", "fixed"))
        require_among("optimiser", self.optimiser, ("sgd", "nesterov", "adam"))
        require_among("schedule", self.schedule, ("constant", "cosine", "polynomial", "drops"))
        require_among("contrastive_features", self.contrastive_features, ("bottleneck", "stage3"))
        require_at_least(self, steps=0, passes=0 if self.steps else 1, batch=1, frames=1, shots=1, frame_gap=1, seed=0)
        require_at_least(self, rate=0, composites=0, weight_decay=0, warmup=0, label_smoothing=0, contrastive_weight=0)
        require_at_least(self, contrastive_temperature=1e-3, contrastive_projection=0, contrastive_pooling=0)
        Canvas.parse(self.size), Canvas.parse(self.checkpoint_size)
        if self.label_smoothing > 0.5:
            raise FewvosError(f"The setting label_smoothing cannot be {self.label_smoothing}; make it 0.5 or less.")
        if self.cache_features and (self.augmentation not in ("mirror", "none") or self.encoder_statistics != "fixed"):
            raise FewvosError("Cached features need augmentation=mirror or none, and encoder_statistics=fixed.")

    @property
    def canvas(self) -> Canvas:
        """The one that training pictures are laid on."""
        canvas = Canvas.parse(self.size)
        return canvas.in_patches(*canvas.shape) if self.backbone == DINOV2 else canvas

    @property
    def checkpoint_size(self) -> str:
        return self.size if self.test_size == "same" else self.test_size

    def rate_at(self, step: int) -> float:
        """For the step with that number, from 0."""
        progress, lowest = step / self.steps, min(FINAL_COSINE_RATE, self.rate)
        rate = {
            "constant": self.rate,
            "cosine": lowest + (self.rate - lowest) * (1 + math.cos(math.pi * progress)) / 2,
            "polynomial": self.rate * (1 - progress) ** 0.9,
            "drops": self.rate / 10 ** (step * 12 // (5 * self.steps)),  # PPNet's, at 10,000 and 20,000 of 24,000
        }[self.schedule]
        return rate * min((step + 1) / (self.warmup + 1), 1)


_PSPNET = Recipe(passes=100, optimiser="nesterov", schedule="cosine")
_DANET = Recipe(steps=75_750, optimiser="adam", rate=1e-5, weight_decay=5e-4)
_STANDARD = Recipe(steps=1, backbone=STANDARD_STEM_WEIGHTS, frames=1, weight_decay=5e-4)
ON_PHOTOGRAPHS = {
    "pspnet": replace(_PSPNET, size=PASCAL_SQUARE, augmentation="flips", novel_pixels="ignored", batch=12, frames=1),
    "danet": _DANET,
    "fan": _DANET,
    "prototype": _DANET,
    "pfenet": Recipe(passes=200, size="473x473", augmentation="crop", frames=1, schedule="polynomial"),
    "pmms": replace(
        _STANDARD,
        steps=200_000,
        size="321x321",
        test_size="481x481",
        augmentation="crop",
        batch=8,
        shots=1,
        rate=3.5e-4,
        schedule="polynomial",
    ),
    "ppnet": replace(
        _STANDARD,
        steps=24_000,
        size="417x417",
        augmentation="mirror",
        encoder_statistics="fixed",  # ours: one episode is too small a batch
        batch=1,
        rate=5e-4,
        schedule="drops",
    ),
}
# How the image methods were trained on video was not published. Ours: their recipes, on DANet's pictures.
ON_VIDEOS = {
    name: replace(recipe, size=LETTERBOX, test_size="same", augmentation="danet")
    for name, recipe in ON_PHOTOGRAPHS.items()
} | {"pspnet": replace(_PSPNET, batch=6, contrastive_weight=0.5)}  # ten epochs of ten passes
# Ours, for DANet and its baselines on a frozen DINOv2: minutes on a CPU.
ON_DINOV2 = Recipe(
    recipe="paper",
    backbone=DINOV2,
    size="225x225",
    test_size="417x417",
    augmentation="none",
    novel_pixels="ignored",
    encoder_statistics="fixed",
    cache_features=True,
    composites=1000,
    steps=600,
    frames=2,
    shots=3,
    optimiser="adam",
    rate=3e-3,
    weight_decay=0.0,
    schedule="cosine",
    warmup=20,
)


def choose_recipe(
    network: str, settings: Mapping[str, bool | int | float | str], *, videos: bool, clips: int
) -> Recipe:
    """The published recipe for that kind of data, with `settings` in it and its length in steps."""
    require_among("network", network, list(ON_VIDEOS))
    recipe = (ON_VIDEOS if videos else ON_PHOTOGRAPHS)[network]
    if settings.get("backbone") == DINOV2:
        if network not in ("danet", "fan", "prototype"):
            raise FewvosError(f"{network} is built on ResNet-50. Only danet, fan and prototype can take {DINOV2}.")
        recipe = ON_DINOV2
    elif settings.get("recipe") == "paper":
        if network == "pspnet" and videos:
            recipe = replace(recipe, passes=1000)  # a hundred epochs
        elif network != "pspnet" and network not in ("pmms", "ppnet"):  # the papers say that the encoder is fixed
            recipe = replace(recipe, encoder_statistics="fixed", steps=75_000 if recipe.steps else 0)
    if "passes" in settings:
        recipe = replace(recipe, steps=0, passes=1)
    settings = {**CACHEABLE, **settings} if settings.get("cache_features") else settings
    recipe = chosen_settings(Choice(network, settings=settings), recipe)
    if recipe.composites and network == "pspnet":
        raise FewvosError("Composites make episodes, on which pspnet is not trained. Drop the setting composites.")
    return replace(recipe, steps=recipe.steps or math.ceil(recipe.passes * clips / recipe.batch))
