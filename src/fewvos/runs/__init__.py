"""Many videos into a results folder: naming, resuming, and spreading the work over Ray."""

from fewvos.runs.batch import segment_videos
from fewvos.runs.naming import Source, name_videos
from fewvos.runs.outcomes import Outcome, Progress

__all__ = ["Outcome", "Progress", "Source", "name_videos", "segment_videos"]
