"""The request bodies and queries of the API, as pydantic models."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from fewvos.annotate.outlining import MAX_CLICKS
from fewvos.methods.protocol import Preset
from fewvos.records import MAX_CLASSES
from fewvos.ui.drawing import Edit

Name = Annotated[str, StringConstraints(pattern=r"\S", max_length=200)]
Coordinate = Annotated[float, Field(ge=0, le=1e6)]
UnitInterval = Annotated[float, Field(ge=0, le=1)]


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
    points: list[tuple[Coordinate, Coordinate, bool]] = Field([], max_length=MAX_CLICKS)
    box: tuple[Coordinate, Coordinate, Coordinate, Coordinate] | None = None
    choices: list[int] = []  # which of SAM's masks was taken, after the box and after each point
    part: bool = False  # whether a lone click means the smallest thing at that point, rather than the whole


class EditRequest(BaseModel):
    id: Name  # two tabs may both send an edit that has waited in their browser
    folder: str  # the key of the folder that it was drawn for
    subject: Subject
    edit: Edit


class NameRequest(BaseModel):
    name: Name


class ClassId(BaseModel):
    id: int


class RenameRequest(ClassId, NameRequest):
    pass


class PresetRequest(BaseModel):
    preset: Preset


class RunRequest(BaseModel):
    videos: list[str] = Field(min_length=1)
    preset: Preset | None = None


class ThresholdsRequest(BaseModel):
    thresholds: dict[int, UnitInterval]  # by class id


class FindRequest(BaseModel):
    names: list[Name] = Field(min_length=1, max_length=MAX_CLASSES)


class ProposalDecision(BaseModel):
    names: list[str]
    accept: bool


class ExportRequest(BaseModel):
    format: str
    every: int = Field(1, ge=1)
    min_score: UnitInterval = 0
    validation: UnitInterval = 0
    boxes: bool = False
    pixel_size: str = ""
    interval: str = ""
