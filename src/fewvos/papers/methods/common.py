"""Settings checks, one-against-rest masks and fitted state, which all the published methods use."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import cv2
import numpy as np
import torch
from torch import Tensor

from fewvos.errors import FewvosError
from fewvos.methods.protocol import Choice, OnProgress, Settings
from fewvos.records import VOID, Estimate, Example, ExampleSet, Labels

Item = TypeVar("Item")

RECIPES = ("authors", "paper")  # where they differ: what the authors' program does, or what their paper prints
ABSENT_LOGIT = -100.0  # the logit of a class that is named but has no labelled pixel


def chosen_settings(choice: Choice, defaults: Settings) -> Settings:
    """Apply a choice in which a text setting may have been typed as a number, as in size=417 or background=2021."""
    texts = {name: str(value) for name, value in choice.settings.items() if type(getattr(defaults, name, None)) is str}
    return replace(choice, settings={**choice.settings, **texts}).applied_to(defaults)


def require_among(name: str, value: object, allowed: Sequence[object]) -> None:
    if value not in allowed:
        raise FewvosError(f"The setting {name} cannot be {value!r}; choose one of {', '.join(map(str, allowed))}.")


def require_at_least(settings: object, **least: float) -> None:
    for name, bound in least.items():
        if not bound <= getattr(settings, name) < float("inf"):
            raise FewvosError(f"The setting {name} cannot be {getattr(settings, name)}; make it {bound:g} or more.")


def with_progress(items: Sequence[Item], on_progress: OnProgress, start: float = 0, end: float = 1) -> Iterator[Item]:
    """The items, with the progress going from `start` to `end` as each is done."""
    for done, item in enumerate(items, 1):
        yield item
        on_progress(start + (end - start) * done / len(items))


def class_mask(example: Example, label: int) -> Labels:
    """1 on the class, 0 where it is known not to be, and VOID elsewhere."""
    unknown = example.labels == VOID
    if example.speaks_for is not None and label not in example.speaks_for:
        unknown |= example.labels == 0
    return np.where(unknown, np.uint8(VOID), example.labels == label)


def is_labelled(examples: ExampleSet, label: int) -> bool:
    return any((example.labels == label).any() for example in examples.examples)


def class_too_small_error(name: str) -> FewvosError:
    return FewvosError(f"The class {name!r} vanishes at the network's input size; crop its examples around it.")


def split_state(state: Mapping[str, Tensor]) -> list[dict[str, Tensor]]:
    """Sort a state whose names are "<class number>.<name>" into one dictionary a class, empty if unlabelled."""
    classes: list[dict[str, Tensor]] = [{} for _ in range(int(state["classes"]))]
    for key, tensor in state.items():
        number, _, name = key.partition(".")
        if name:
            classes[int(number)][name] = tensor
    return classes


def merge_state(classes: Sequence[Mapping[str, Tensor]]) -> dict[str, Tensor]:
    """The reverse of `split_state`."""
    return {"classes": torch.tensor(len(classes))} | {
        f"{number}.{name}": tensor.detach().cpu().contiguous()
        for number, tensors in enumerate(classes)
        for name, tensor in tensors.items()
    }


def logits_to_estimate(logits: Tensor, shape: tuple[int, ...]) -> Estimate:
    """Turn each class's logits [classes, h, w] into labels for a frame of that shape.

    These methods have no notion of absence. Presence is the mean probability of the pixels above one half, or the
    highest one if there are none, so that the default threshold leaves the published masks as they are.
    """
    labels, best = np.zeros(shape[:2], np.uint8), np.zeros(shape[:2], np.float32)
    presence = []
    for label, scores in enumerate(logits.float().cpu(), 1):
        marked = scores[scores > 0]
        presence.append(float((marked if len(marked) else scores.max()).sigmoid().mean()))
        upsampled = cv2.resize(scores.numpy(), (shape[1], shape[0]), interpolation=cv2.INTER_LINEAR)
        np.putmask(labels, upsampled > best, label)
        np.maximum(best, upsampled, out=best)
    return Estimate(labels, tuple(presence))
