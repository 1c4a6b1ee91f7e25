"""The options that several commands share."""

import json
import re
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal

import typer

from fewvos.errors import FewvosError

Value = bool | int | float | str
_METHOD, _MACHINE = "Method", "Machine"

Examples = Annotated[
    Path,
    typer.Argument(
        metavar="EXAMPLES",
        help="Labelled pictures (images/ and masks/, LabelMe, COCO, CVAT, YOLO, Label Studio), or a .fewvos file.",
    ),
]
Classes = Annotated[
    list[str] | None, typer.Option(metavar="NAME,...", help="Use only these classes of the examples, in this order.")
]
MaskValues = Annotated[
    Literal["classes", "objects", "inverted"] | None,
    typer.Option(
        help="What the masks' values are, if that is not plain: class numbers, object numbers, or black on white."
    ),
]
Threshold = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[CLASS=]SCORE,...",
        help="The score from which an object counts as found, as 0.7 or dog=0.8. Higher gives fewer false alarms.",
        show_default="0.5",
    ),
]
Preset = Annotated[
    Literal["fast", "balanced", "best"] | None,
    typer.Option(help="Speed against accuracy.", show_default="balanced"),
]
Method = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="A published method in place of the engine: tti, repri, naive-temporal, danet, fan, pfenet, pmms, ppnet.",
        rich_help_panel=_METHOD,
    ),
]
Weights = Annotated[
    Path | None,
    typer.Option(
        help="A method's checkpoint, or a folder that holds the pretrained networks.", rich_help_panel=_METHOD
    ),
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="A setting of the method; may be repeated.", rich_help_panel=_METHOD
    ),
]
Recipe = Annotated[
    Literal["authors", "paper"] | None,
    typer.Option(help="Follow the authors' program or the printed paper, where they differ.", rich_help_panel=_METHOD),
]
OnlineLearning = Annotated[
    bool, typer.Option("--online-learning", help="Tune DANet's encoder on the examples.", rich_help_panel=_METHOD)
]
Device = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="cpu, cuda, cuda:N or mps.", show_default="the fastest", rich_help_panel=_MACHINE
    ),
]
Precision = Annotated[
    Literal["auto", "float32", "bfloat16", "float16"] | None,
    typer.Option(help="Of the networks.", show_default="the fastest", rich_help_panel=_MACHINE),
]
Ray = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Spread the work over a Ray cluster, or `local`.", rich_help_panel=_MACHINE),
]
Json = Annotated[bool, typer.Option("--json", help="Print the outcome as JSON, for scripts.")]


def parse_settings(
    pairs: Sequence[str] | None, recipe: str | None = None, online_learning: bool = False
) -> dict[str, Value]:
    """Turn --set and its two shorthands into a method's settings."""
    settings: dict[str, Value] = {}
    for pair in pairs or ():
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not (key and equals and text):
            raise FewvosError(f"--set takes KEY=VALUE, not {pair!r}.")
        settings[key.replace("-", "_")] = _value(text)
    return settings | ({"recipe": recipe} if recipe else {}) | ({"online_learning": True} if online_learning else {})


def parse_classes(names: Sequence[str] | None) -> list[str] | None:
    """Names are parted by commas or line breaks. One that holds a comma is written in double quotes."""
    import csv

    rows = csv.reader((line for text in names or () for line in text.splitlines()), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()] or None


def parse_threshold(texts: Sequence[str] | None) -> float | dict[str, float]:
    """0.6 is for all classes, dog=0.8 for one, and 0.6,dog=0.8 for that one and the others."""
    from fewvos.records import DEFAULT_THRESHOLD, OTHER_CLASSES

    values: dict[str, float] = {}
    for text in parse_classes(texts) or ([""] if texts else ()):
        name, equals, number = (part.strip() for part in text.rpartition("="))
        value = _value(number)
        if isinstance(value, bool | str) or not 0 <= value <= 1 or (equals and not name):
            raise FewvosError(
                f"A threshold is a score from 0 to 1, such as 0.7 or dog=0.8, not {','.join(texts or ())!r}."
            )
        if values.setdefault(name or OTHER_CLASSES, float(value)) != value:
            raise FewvosError(
                f"There are two thresholds for {name or 'all classes'}; give one, with a point as in 0.7."
            )
    return values if values.keys() - {OTHER_CLASSES} else values.get(OTHER_CLASSES, DEFAULT_THRESHOLD)


def parse_frame_or_time(text: str, option: str) -> int | timedelta:
    """A frame's number (120), or a time (4.5s, 1:30, 1:02:03.5)."""
    text = text.strip()
    if re.fullmatch(r"\d{1,12}", text):
        return int(text)
    if re.fullmatch(r"\d{1,9}(\.\d*)? ?s|\d{1,6}(:[0-5]?\d){1,2}(\.\d*)?", text):
        parts = reversed(text.removesuffix("s").split(":"))
        return timedelta(seconds=sum(float(part) * 60**place for place, part in enumerate(parts)))
    raise FewvosError(f"{option} takes a frame's number (120) or a time (4.5s, 1:30), not {text!r}.")


def _value(text: str) -> Value:
    if text.lower() in ("true", "false"):
        return json.loads(text.lower())
    if re.fullmatch(r"[-+]?\d+", text):
        return int(text)
    return float(text) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text) else text
