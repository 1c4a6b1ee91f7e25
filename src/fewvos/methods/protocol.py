"""What every method offers: fit on examples, encode frames, predict a chunk from encoded frames."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar

from fewvos.errors import FewvosError
from fewvos.records import Estimate, ExampleSet, Frame

if TYPE_CHECKING:
    from _typeshed import DataclassInstance
    from torch import Tensor

Preset = Literal["fast", "balanced", "best"]
Precision = Literal["auto", "float32", "bfloat16", "float16"]
OnProgress = Callable[[float], object]  # takes the share of the work that is done, from 0 to 1
Encoded = TypeVar("Encoded")
Settings = TypeVar("Settings", bound="DataclassInstance")


class SettingError(FewvosError):
    """A method has no such setting, or takes another type of value for it."""

    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name


def ignore_progress(share: float) -> None:
    """The default `OnProgress`."""


@dataclass(frozen=True)
class Choice:
    """What the user chose. With the examples and the precision, it decides the masks."""

    method: str = "fewvos"
    preset: Preset = "balanced"
    weights: str | None = None  # a checkpoint, or a folder that holds the pretrained networks
    live: bool = False  # no look-ahead: each frame's masks come before the next frame is read
    settings: Mapping[str, bool | int | float | str] = field(default_factory=dict)

    def applied_to(self, defaults: Settings) -> Settings:
        """Return a method's settings record with the chosen values in it."""
        known = {entry.name: getattr(defaults, entry.name) for entry in dataclasses.fields(defaults)}
        for name, value in self.settings.items():
            if name not in known:
                raise SettingError(
                    f"The method {self.method} has no setting {name!r}; it has {', '.join(known)}.", name
                )
            expected = type(known[name])
            if type(value) is not expected and (type(value), expected) != (int, float):
                raise SettingError(f"The setting {name} takes a value like {known[name]!r}, not {value!r}.", name)
        return dataclasses.replace(defaults, **self.settings)


@dataclass(frozen=True)
class Chunking:
    """How many frames are predicted together, and how many more on each side their masks may depend on."""

    length: int
    before: int = 0
    after: int = 0

    @property
    def lookahead(self) -> int:
        """The most frames that are read beyond a frame before its masks come."""
        return self.length - 1 + self.after


class Method(Protocol[Encoded]):
    """Built as `TheMethod(choice, runtime)`. It keeps nothing about a video between calls."""

    @property
    def chunking(self) -> Chunking: ...

    @property
    def description(self) -> Mapping[str, Any]:
        """Its backbone, weights and settings, as JSON values. A stored fit is valid only under an equal one."""

    def fit(self, examples: ExampleSet, on_progress: OnProgress = ignore_progress) -> None:
        """Learn the classes. A fit that takes long calls `on_progress` as it goes, which may raise to stop it."""

    def state(self) -> dict[str, "Tensor"]:
        """All that `fit` found, on the CPU."""

    def restore(self, state: Mapping[str, "Tensor"]) -> None:
        """Take a state in place of fitting. The masks are then the same, bit for bit."""

    def encode(self, frame: Frame) -> Encoded:
        """Reduce a frame to what `predict` needs, so that the full-size picture can be let go."""

    def predict(self, window: Sequence[Encoded], wanted: slice) -> Iterable[Estimate]:
        """Estimate `window[wanted]`, in order. The rest of the window is the margin, shorter at a video's ends."""
