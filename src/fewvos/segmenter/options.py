"""What the caller chose, checked before PyTorch is imported."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from fewvos.errors import FewvosError
from fewvos.methods import check_method, check_preset
from fewvos.methods.protocol import Choice, Precision, Preset

if TYPE_CHECKING:
    from fewvos.backbones.runtime import Runtime

Place = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """What is left out, or None, keeps its default, or the value in a saved fit."""

    method: str | None
    preset: Preset | None
    weights: Place | None  # a checkpoint, or a folder that holds the pretrained networks
    live: bool | None  # no look-ahead
    settings: Mapping[str, bool | int | float | str] | None  # the method's own
    classes: Sequence[str] | None  # the ones to use, of those in the examples
    device: str | None
    precision: Precision | None


def chosen(earlier: Choice, options: Options) -> Choice:
    """Lay the options over an earlier choice. Another method takes over neither its weights nor its settings."""
    method, preset = options.get("method") or earlier.method, options.get("preset") or earlier.preset
    check_method(method)
    check_preset(preset)
    if method != earlier.method:
        earlier = replace(earlier, weights=None, settings={})
    weights = options.get("weights") or earlier.weights
    if weights and not Path(weights).exists():
        raise FewvosError(f"The weights {weights} do not exist; name them with --weights.")
    live = options.get("live")
    return Choice(
        method=method,
        preset=preset,
        weights=str(Path(weights).absolute()) if weights else None,
        live=earlier.live if live is None else live,
        settings={**earlier.settings, **(options.get("settings") or {})},
    )


def chosen_runtime(options: Options) -> "Runtime":
    from fewvos.backbones.runtime import Runtime

    return Runtime.choose(options.get("device"), options.get("precision"))
