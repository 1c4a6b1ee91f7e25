"""Read-only JSON views of the workspace: the project, a video's timeline and the frames worth checking."""

import time
from contextlib import suppress
from itertools import islice
from typing import Any

from fewvos.errors import FewvosError
from fewvos.results.reader import VideoResults
from fewvos.ui import recycle_bin
from fewvos.ui.catalog import VideoEntry
from fewvos.ui.exports import EXPORTS
from fewvos.ui.paths import error_message, json_safe
from fewvos.ui.previews import colour_of
from fewvos.ui.workspace import Workspace

_TIMELINE_BINS = 1000  # about one for each pixel
_MAX_SUGGESTIONS = 30
_MAX_LEFT_OUT = 200  # files listed by name; all are counted
_SUGGESTION_BUDGET_SECONDS = 2


def project(workspace: Workspace) -> dict[str, Any]:
    catalog, store = workspace.catalog, workspace.store
    catalog.refresh_in_background()
    store.refresh()
    job = workspace.jobs.latest and workspace.jobs.latest.describe()  # first: a job that has ended has its results
    videos = [_video(workspace, video) for video in catalog.videos]
    finished = [video["results"] for video in videos if video["results"] and video["results"]["complete"]]
    thresholds = {class_id: value for each in reversed(finished) for class_id, value in each["thresholds"].items()}
    video_names = {video.identity: video.name for video in reversed(catalog.videos)}
    left_out = [{"name": name, "reason": why} for name, why in islice(catalog.left_out.items(), _MAX_LEFT_OUT)]
    preset = workspace.preset
    return {
        "key": workspace.paths.key,
        "name": json_safe(workspace.paths.videos.name),
        "opening": not all(video.opened for video in catalog.videos),
        "preset": preset,
        "classes": [
            {"id": class_id, "name": name, "colour": colour_of(class_id), "threshold": thresholds.get(class_id)}
            for class_id, name in store.classes.items()
        ],
        "job": job,
        "videos": videos,
        "left_out": {"count": len(catalog.left_out), "files": left_out},
        "examples": _examples(workspace, video_names),
        "proposals": workspace.proposals.describe(video_names),
        "bin": len(recycle_bin.items(workspace.paths)),
        "accuracy": _accuracy(workspace, preset),
        "formats": EXPORTS,
        "last_export": _last_export(workspace),
    }


def _video(workspace: Workspace, video: VideoEntry) -> dict[str, Any]:
    entry = {"name": video.name, "frames": 0, "rate": video.rate, "error": video.error, "results": None}
    if not video.identity:
        return entry
    entry |= {"frames": video.frames, "version": video.identity}
    try:
        results = workspace.results(video)
        return entry | {"results": _results(workspace, video, results[0]) if results else None}
    except FileNotFoundError:  # a run is putting new results in place at this very moment
        return entry
    except (FewvosError, OSError) as error:
        return entry | {"error": error_message(error)}


def _results(workspace: Workspace, video: VideoEntry, results: VideoResults) -> dict[str, Any]:
    manifest, predictions = results.manifest, workspace.predictions
    found = {class_id: manifest.found.get(name) for class_id, name in predictions.class_names(results).items()}
    return {
        "complete": manifest.complete,
        "done": predictions.frames_done(results),
        "stale": not workspace.provenance.is_current(manifest) or manifest.checksum not in ("", video.checksum),
        "other_classes": manifest.classes != tuple(workspace.store.classes.values()),
        "found": {class_id: count for class_id, count in found.items() if count},
        "thresholds": predictions.thresholds(results),
        "version": predictions.version(results),
    }


def _examples(workspace: Workspace, video_names: dict[str, str]) -> list[dict[str, Any]]:
    drawn = workspace.store.examples
    examples: list[dict[str, Any]] = [
        {
            "name": name,
            "drawn": True,
            "video": video_names.get(example.note.video) if example.note.video else None,
            "frame": example.note.frame,
            "present": sorted(example.drawing.present),
            "ruled_out": sorted(example.drawing.class_ids - example.drawing.present),
            "version": example.version,
        }
        for name, example in drawn.items()
    ]
    return examples + [
        {"name": name, "drawn": False, "present": [], "version": str(photo.stat().st_mtime_ns)}
        for name, photo in workspace.paths.photo_files().items()
        if name not in drawn
    ]


def _accuracy(workspace: Workspace, preset: str) -> dict[str, Any]:
    records = workspace.state.values.accuracy
    current = bool(records) and (records[-1].examples_version, records[-1].preset) == (workspace.store.version, preset)
    return {"estimates": [record.model_dump() for record in records], "current": current}


def _last_export(workspace: Workspace) -> dict[str, str] | None:
    name = workspace.state.values.last_export
    if not name or not (path := workspace.paths.exports / name).exists():
        return None
    return {"name": name, "path": json_safe(path)}


def timeline(workspace: Workspace, video: VideoEntry) -> dict[str, Any]:
    results = workspace.results(video)
    return {"video": video.name} | (workspace.predictions.timeline(results[0], _TIMELINE_BINS) if results else {})


def suggestions(workspace: Workspace) -> dict[str, Any]:
    """The frames worth checking, across videos. The list is partial if time runs out, and the page asks again."""
    predictions = workspace.predictions
    found, complete, deadline = [], True, time.monotonic() + _SUGGESTION_BUDGET_SECONDS
    for video in workspace.catalog.videos:
        if not (complete := time.monotonic() < deadline):
            break
        with suppress(FewvosError, OSError):  # the list of videos says what is wrong with it
            for results in predictions.finished([video]):
                version = predictions.version(results)
                found += [(each, video.name, version) for each in predictions.suggestions(results)]
    found.sort(key=lambda entry: -entry[0].worth)
    frames = [
        {"video": video, "frame": suggestion.frame, "reason": suggestion.reason, "version": version}
        for suggestion, video, version in found[:_MAX_SUGGESTIONS]
    ]
    return {"frames": frames, "complete": complete}
