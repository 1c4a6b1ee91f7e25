"""The folder's state as the page lists it."""

import time
from contextlib import suppress
from itertools import islice
from typing import Any

from fewvos.errors import FewvosError
from fewvos.results.reader import VideoResults
from fewvos.ui import recycle_bin
from fewvos.ui.exporting import EXPORTS
from fewvos.ui.library import VideoEntry
from fewvos.ui.paths import as_text, explained
from fewvos.ui.thumbnails import colour_of
from fewvos.ui.workspace import Workspace

_TIMELINE_BINS = 1000  # about one for each pixel
_MAX_SUGGESTIONS = 30
_MAX_LEFT_OUT = 200  # that are named; all are counted
_SUGGESTING_SECONDS = 2


def project(workspace: Workspace) -> dict[str, Any]:
    library, store = workspace.library, workspace.store
    library.keep_fresh()
    store.refresh()
    job = workspace.jobs.latest and workspace.jobs.latest.describe()  # first: a job that has ended has its results
    videos = [_video(workspace, video) for video in library.videos]
    finished = [video["results"] for video in videos if video["results"] and video["results"]["complete"]]
    thresholds = {class_id: value for each in reversed(finished) for class_id, value in each["thresholds"].items()}
    video_names = {video.identity: video.name for video in reversed(library.videos)}
    left_out = [{"name": name, "reason": why} for name, why in islice(library.left_out.items(), _MAX_LEFT_OUT)]
    preset = workspace.preset
    return {
        "key": workspace.paths.key,
        "name": as_text(workspace.paths.videos.name),
        "opening": not all(video.opened for video in library.videos),
        "preset": preset,
        "classes": [
            {"id": class_id, "name": name, "colour": colour_of(class_id), "threshold": thresholds.get(class_id)}
            for class_id, name in store.classes.items()
        ],
        "job": job,
        "videos": videos,
        "left_out": {"count": len(library.left_out), "files": left_out},
        "examples": _examples(workspace, video_names),
        "proposals": workspace.proposals.describe(video_names),
        "bin": len(recycle_bin.items(workspace.paths)),
        "accuracy": _accuracy(workspace, preset),
        "formats": EXPORTS,
        "last_export": _last_export(workspace),
    }


def _video(workspace: Workspace, video: VideoEntry) -> dict[str, Any]:
    entry = {"name": video.name, "frames": 0, "rate": video.rate, "problem": video.problem, "results": None}
    if not video.identity:
        return entry
    entry |= {"frames": video.frames, "version": video.identity}
    try:
        shown = workspace.results(video)
        return entry | {"results": _results(workspace, video, shown[0]) if shown else None}
    except FileNotFoundError:  # a run is putting new results in place at this very moment
        return entry
    except (FewvosError, OSError) as error:
        return entry | {"problem": explained(error)}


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
            "shown": sorted(example.drawing.shown),
            "ruled_out": sorted(example.drawing.class_ids - example.drawing.shown),
            "version": example.version,
        }
        for name, example in drawn.items()
    ]
    return examples + [
        {"name": name, "drawn": False, "shown": [], "version": str(photo.stat().st_mtime_ns)}
        for name, photo in workspace.paths.photo_files().items()
        if name not in drawn
    ]


def _accuracy(workspace: Workspace, preset: str) -> dict[str, Any]:
    records = workspace.settings.values.accuracy
    current = bool(records) and (records[-1].examples_version, records[-1].preset) == (workspace.store.version, preset)
    return {"estimates": [record.model_dump() for record in records], "current": current}


def _last_export(workspace: Workspace) -> dict[str, str] | None:
    name = workspace.settings.values.last_export
    if not name or not (path := workspace.paths.exports / name).exists():
        return None
    return {"name": name, "path": as_text(path)}


def timeline(workspace: Workspace, video: VideoEntry) -> dict[str, Any]:
    for results in workspace.results(video):
        edges, presence = workspace.predictions.timeline(results, _TIMELINE_BINS)
        thresholds = workspace.predictions.thresholds(results)
        return {"video": video.name, "edges": edges, "presence": presence, "thresholds": thresholds}
    return {"video": video.name, "edges": [], "presence": {}}


def suggestions(workspace: Workspace) -> dict[str, Any]:
    """Reading the masks of hundreds of videos takes a while, so the list may be partial: the page then asks again."""
    predictions = workspace.predictions
    found, complete, deadline = [], True, time.monotonic() + _SUGGESTING_SECONDS
    for video in workspace.library.videos:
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
