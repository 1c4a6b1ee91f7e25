"""What the page may send."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from fewvos.annotate.outlining import MOST_CLICKS, Effect
from fewvos.methods.protocol import Preset
from fewvos.records import MAX_CLASSES

Name = Annotated[str, StringConstraints(pattern=r"\S", max_length=200)]
Coordinate = Annotated[float, Field(ge=0, le=1e6)]
Share = Annotated[float, Field(ge=0, le=1)]
Label = Annotated[int, Field(ge=0, le=MAX_CLASSES)]


class Subject(BaseModel):
    """A frame of a video, or an example or photograph. Names are looked up in lists, never used as paths."""

    model_config = ConfigDict(frozen=True)

    video: str | None = None
    frame: int = Field(0, ge=0)
    example: str | None = None


class PictureQuery(Subject):
    side: int = Field(1920, ge=1)


class ThumbnailQuery(Subject):
    masks: bool = False


class Prompt(BaseModel):
    subject: Subject
    runs: list[int]  # the labels that the object goes into
    label: Label
    effect: Effect
    choices: list[int] = []  # which of SAM's readings was taken, after the box and after each point
    points: list[tuple[Coordinate, Coordinate, bool]] = Field([], max_length=MOST_CLICKS)
    box: tuple[Coordinate, Coordinate, Coordinate, Coordinate] | None = None


class Strokes(BaseModel):
    folder: str  # the key of the folder that it was drawn for
    subject: Subject
    classes: list[Name] = Field(max_length=MAX_CLASSES)  # as they were then; the list may have changed since
    runs: list[int] | None  # None: everything was undone
    speaks_for: list[Label] = []


class Named(BaseModel):
    name: Name


class Renaming(Named):
    to: Name


class RunChoice(BaseModel):
    videos: list[str] = Field(min_length=1)
    preset: Preset = "balanced"


class ExportChoice(BaseModel):
    format: str
    every: int = Field(1, ge=1)
    confident: Share = 0
    validation: Share = 0
    boxes: bool = False
