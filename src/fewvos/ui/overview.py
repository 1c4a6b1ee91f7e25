"""The folder's state as the page lists it."""

import time
from contextlib import suppress
from typing import Any

from fewvos.errors import FewvosError
from fewvos.media.drawing import class_colour
from fewvos.results.reader import VideoResults
from fewvos.ui.exporting import EXPORTS
from fewvos.ui.library import Clip
from fewvos.ui.places import as_text, explained
from fewvos.ui.uploads import waiting_photos
from fewvos.ui.workspace import Workspace

_TIMELINE_BINS = 1000  # about one for each pixel
_MOST_SUGGESTIONS = 30
_SUGGESTING_SECONDS = 2


def project(workspace: Workspace) -> dict[str, Any]:
    workspace.library.keep_fresh()
    workspace.drawings.refresh()
    clips, classes = workspace.library.clips, workspace.drawings.classes
    job = workspace.jobs.latest and workspace.jobs.latest.describe()  # first: a job that has ended has its results
    return {
        "key": workspace.places.key,
        "name": as_text(workspace.places.videos.name),
        "opening": not all(clip.opened for clip in clips),
        "preset": workspace.options.get("preset") or "balanced",
        "classes": classes,
        "colours": [class_colour(label) for label in range(len(classes) + 1)],
        "job": job,
        "videos": [_video(workspace, clip) for clip in clips],
        "examples": _examples(workspace),
        "formats": EXPORTS,
    }


def _video(workspace: Workspace, clip: Clip) -> dict[str, Any]:
    video = {"name": clip.name, "frames": 0, "rate": clip.rate, "problem": clip.problem, "results": None}
    if not clip.identity:
        return video
    video |= {"frames": clip.frames, "version": clip.identity}
    try:
        shown = workspace.results(clip)
        return video | {"results": _results(workspace, shown[0]) if shown else None}
    except FileNotFoundError:  # a run is putting new results in place at this very moment
        return video
    except (FewvosError, OSError) as error:
        return video | {"problem": explained(error)}


def _results(workspace: Workspace, results: VideoResults) -> dict[str, Any]:
    manifest, predictions = results.manifest, workspace.predictions
    found = {label: manifest.found.get(name) for label, name in predictions.by_label(results).items()}
    return {
        "complete": manifest.complete,
        "done": manifest.frames,
        "stale": predictions.is_stale(results),
        "other_classes": manifest.classes != workspace.drawings.classes,
        "found": {label: count for label, count in found.items() if count},
        "version": predictions.version(results),
    }


def _examples(workspace: Workspace) -> list[dict[str, Any]]:
    videos = {clip.identity: clip.name for clip in reversed(workspace.library.clips)}
    drawn = workspace.drawings.all
    examples: list[dict[str, Any]] = [
        {
            "name": name,
            "drawn": True,
            "video": videos.get(drawing.note.video) if drawing.note.video else None,
            "frame": drawing.note.frame,
            "labels": drawing.shows,
            "speaks_for": sorted(drawing.note.speaks_for or ()),
            "version": drawing.version,
        }
        for name, drawing in drawn.items()
    ]
    return examples + [
        {"name": name, "drawn": False, "labels": [], "version": str(photo.stat().st_mtime_ns)}
        for name, photo in waiting_photos(workspace.places).items()
        if name not in drawn
    ]


def timeline(workspace: Workspace, clip: Clip) -> dict[str, Any]:
    for results in workspace.results(clip):
        edges, presence = workspace.predictions.timeline(results, _TIMELINE_BINS)
        return {"video": clip.name, "edges": edges, "presence": presence, "threshold": results.manifest.threshold}
    return {"video": clip.name, "edges": [], "presence": {}}


def suggestions(workspace: Workspace) -> dict[str, Any]:
    """Reading the masks of hundreds of videos takes a while, so the list may be partial: the page then asks again."""
    found, complete, deadline = [], True, time.monotonic() + _SUGGESTING_SECONDS
    for clip in workspace.library.clips:
        if not (complete := time.monotonic() < deadline):
            break
        with suppress(FewvosError, OSError):  # the list of videos says what is wrong with it
            results = workspace.predictions.standing(clip)
            if results and results.manifest.complete:
                version = workspace.predictions.version(results)
                found += [(each, clip.name, version) for each in workspace.predictions.suggestions(results)]
    found.sort(key=lambda entry: -entry[0].worth)
    frames = [
        {"video": video, "frame": suggestion.frame, "reason": suggestion.reason, "version": version}
        for suggestion, video, version in found[:_MOST_SUGGESTIONS]
    ]
    return {"frames": frames, "complete": complete}
