"""Many videos into a results folder: naming, resuming, and spreading the work over Ray."""

from fewvos.runs.batch import segment_videos
from fewvos.runs.naming import Source, find_inputs, name_videos
from fewvos.runs.video_run import Outcome, Progress

__all__ = ["Outcome", "Progress", "Source", "find_inputs", "name_videos", "segment_videos"]
