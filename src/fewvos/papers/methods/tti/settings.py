"""The settings of TTI, RePRI and the naive temporal baseline. The numbers are the authors' unless noted."""

from dataclasses import dataclass

from fewvos.papers.methods.common import RECIPES, require_among, require_at_least

BACKBONES = ("dinov2-small", "dinov2-base", "resnet50")
BACKGROUND_FORMS = ("paper", "2021", "release")


@dataclass(frozen=True)
class TTISettings:
    recipe: str = "auto"  # "paper" on DINOv2, where it scores higher, and else "authors"
    global_term: bool = True
    local_term: bool = True
    keyframe: bool = True
    shared_weights: bool = False  # one classifier for all frames: the naive baseline
    window: int = 3  # N_w, the frames that the local term spans
    background: str = "auto"  # the global term's second half: "2021" in the authors' recipe, else "paper"

    backbone: str = "dinov2-small"  # a weights file brings its own PSPNet instead
    tokens: int = 576  # ours: DINOv2's patches a picture
    size: str = "auto"  # the canvas of ResNet-50 or PSPNet: the checkpoint's, else 241x425
    chunk: int = 32  # ours: frames in one problem, about as many as a YouTube-VIS video has; 0 is the whole video

    temperature: float = 20.0
    rate: float = 0.025
    steps: int = 49  # nominally 50
    first_phase: int = 9  # steps until the prior is estimated again
    keyframe_rate: float = 0.0025
    keyframe_steps: int = 9  # nominally 10
    keyframe_margin: float = 0.2  # of the diagonal: pixels nearer to the key frame's mask are not called background

    def __post_init__(self) -> None:
        require_among("recipe", self.recipe, ("auto", *RECIPES))
        require_among("background", self.background, ("auto", *BACKGROUND_FORMS))
        require_among("backbone", self.backbone, BACKBONES)
        require_at_least(self, window=1, tokens=4, chunk=0, temperature=1, rate=0, steps=0, first_phase=0)
        require_at_least(self, keyframe_rate=0, keyframe_steps=0, keyframe_margin=0)

    @property
    def as_printed(self) -> bool:
        return self.recipe == "paper"

    @property
    def background_form(self) -> str:
        if self.background != "auto":
            return self.background
        return "paper" if self.as_printed else "2021"
