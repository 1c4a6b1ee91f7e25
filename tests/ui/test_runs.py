"""Runs, corrections in their results, and the other jobs."""

import csv
import io
import json
import shutil
import threading
import zipfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support import write_video
from ui_scene import mask_of, scene
from ui_support import Pixels, lookalike, member

from fewvos.cli.app import run
from fewvos.media.masks import read_labels
from fewvos.results.manifest import Manifest
from fewvos.results.reader import read_results
from fewvos.runs import Progress
from fewvos.ui.canvas import apply_edit
from fewvos.ui.exports import EXPORTS
from fewvos.ui.jobs import Job, JobRunner, spawn_worker
from fewvos.ui.schemas import EditRequest

DOG, CAR = 1, 2


@pytest.fixture
def api(start):
    """The dog and the car are taught on the first frame of the yard."""
    api = start()
    api.add_classes("dog", "car")
    api.draw(member(DOG, mask_of("dog")), member(CAR, mask_of("car")), video="yard.mp4")
    return api


def segment(folder, *options):
    return run(["segment", str(folder / "examples"), str(folder), "--out", str(folder / "results"), *options])


def exported(api, format, **choice):
    api.job("export", format=format, **choice)
    return api.workspace.paths.exports / api.project()["last_export"]["name"]


def exported_mask(api, frame, **choice):
    return read_labels(next((exported(api, "voc", **choice) / "SegmentationClass").glob(f"*yard*{frame:05d}.png")))


def goats(folder):
    """The frames of the yard's results in which the goat has any pixel."""
    results = read_results(folder / "results" / "yard")
    return [row.index for row in results.rows if results.labels(row)[:40, 80:].any()]


def test_a_run_needs_an_example(start):
    assert "nothing to learn from" in start().refusal("POST", "run", json={"videos": ["yard.mp4"]})


def test_the_command_line_and_the_page_take_up_each_others_results(api, start, folder, capsys):
    api.draw(lookalike(CAR, mask_of("person")), video="yard.mp4")
    api.run("yard.mp4", preset="fast")
    assert segment(folder, "--preset", "fast", "--json") == 0
    statuses = {video["name"]: video["status"] for video in json.loads(capsys.readouterr().out)["videos"]}
    assert statuses == {"yard": "skipped", "lane": "done"}
    (folder / ".fewvos" / "page.json").unlink()
    api = start()
    assert (api.results("lane.mp4")["stale"], api.project()["preset"]) == (False, "fast")
    assert len(api.get("timeline", video="yard.mp4")["presence"][str(DOG)]) == 12


def test_a_correction_stands_in_the_export_until_it_is_undone(api, folder):
    api.run()
    predicted, correction = exported_mask(api, 7), member(DOG, mask_of("person", 7))
    api.draw(correction, video="yard.mp4", frame=7)
    assert api.results("lane.mp4")["stale"]
    corrected = exported_mask(api, 7, every=5)  # the drawn frame is kept, though it is no fifth one
    assert np.array_equal(corrected == DOG, mask_of("person", 7))
    assert np.array_equal(corrected == CAR, predicted == CAR)
    api.draw(correction, undo=True, video="yard.mp4", frame=7)
    assert not api.results("lane.mp4")["stale"]
    assert np.array_equal(exported_mask(api, 7), predicted)


def test_a_lookalike_takes_its_whole_track_out_before_and_after_another_run(api, folder):
    api.run()
    assert goats(folder) == list(range(1, 12))
    assert api.get("timeline", video="yard.mp4")["counts"] == {str(DOG): [1] + [2] * 11, str(CAR): [1] * 12}
    goat = lookalike(DOG, mask_of("goat", 5))
    api.draw(goat, video="yard.mp4", frame=5)
    assert len(api.get("labels", video="yard.mp4", frame=9)["predicted"]) == 2
    exported(api, "counts")
    assert goats(folder) == []
    api.draw(goat, undo=True, video="yard.mp4", frame=5)
    exported(api, "counts")
    assert goats(folder) == list(range(1, 12))
    api.draw(goat, video="yard.mp4", frame=5)
    api.run()
    assert Pixels(exported_mask(api, 5) == DOG) == Pixels(mask_of("dog", 5), 0.9)
    assert goats(folder) == []


def test_a_correction_during_fewvos_segment_makes_its_results_out_of_date(api, folder, method):
    method.on_fit = staticmethod(lambda: api.draw(absent=[DOG], video="yard.mp4", frame=7))
    assert segment(folder) == 0
    assert api.results("yard.mp4")["stale"]
    assert not (exported_mask(api, 7) == DOG).any()


def test_results_are_of_the_examples_that_the_fit_read(api, method):
    example = api.project()["examples"][0]["name"]
    with api.workspace.paths.examples_lock:  # so that the drawing comes after the request, but before the fit
        api.post("run", videos=["yard.mp4"])
        apply_edit(api.workspace, EditRequest(**api.request(absent=[CAR], video="lane.mp4")))
    api.finished_job()
    assert not api.results("yard.mp4")["stale"]
    api.draw(absent=[CAR], undo=True, video="lane.mp4")
    assert api.results("yard.mp4")["stale"]

    method.on_fit = staticmethod(lambda: api.draw(absent=[DOG], video="lane.mp4"))
    api.run("yard.mp4")
    assert api.results("yard.mp4")["stale"]
    api.draw(absent=[DOG], undo=True, video="lane.mp4")
    (api.workspace.paths.examples / "masks" / f"{example}.png").touch()
    assert not api.results("yard.mp4")["stale"]


def test_predictions_follow_their_class_through_renaming_and_removal(api):
    api.run("yard.mp4")
    api.post("classes/remove", id=DOG)
    api.post("classes/rename", id=CAR, name="dog")
    (car,) = api.get("labels", video="yard.mp4", frame=4)["predicted"]
    assert (car["class_id"], car["spans"][0] // 160) == (CAR, 70)
    assert api.results("yard.mp4")["other_classes"]


def test_an_export_holds_the_videos_that_the_page_counts(api, folder):
    api.run()
    (folder / "yard.mp4").rename(folder / "garden.mp4")
    api.workspace.catalog.scan()
    api.run()
    (folder / "lane.mp4").unlink()
    assert len(json.loads(next(exported(api, "coco").rglob("*.json")).read_text())["images"]) == 12
    with exported(api, "csv").open(encoding="utf-8-sig") as table:
        assert {row["video"] for row in csv.DictReader(table)} == {"garden"}


def test_every_format_is_written_and_can_be_downloaded(api, start):
    api.run("lane.mp4")
    for format in EXPORTS:
        assert format["summary"]
        path = exported(api, format["name"])
        content = api.client.get("/api/download", params={"name": path.name}).content
        if path.is_file():
            assert content == path.read_bytes()
        else:
            files = {file.relative_to(path.parent).as_posix() for file in path.rglob("*") if file.is_file()}
            assert files <= set(zipfile.ZipFile(io.BytesIO(content)).namelist())
    assert "no export" in api.refusal("GET", "download", params={"name": "../yard.mp4"})
    project = start().project()
    assert (project["last_export"]["path"], len(project["videos"])) == (str(path), 2)


def test_a_stopped_run_says_how_far_it_got_and_its_masks_show(api, folder, method):
    write_video(folder / "long.mp4", [scene(0)] * 60)
    api.workspace.catalog.scan()
    frames, go_on = iter(range(60)), threading.Event()
    method.on_frame = staticmethod(lambda: next(frames) < 32 or go_on.wait())
    api.post("run", videos=["long.mp4"])
    api.project(lambda project: project["job"]["done"] >= 31)
    assert "still going" in api.refusal("POST", "run", json={"videos": ["yard.mp4"]})
    assert api.get("labels", video="long.mp4", frame=0)["predicted"]
    api.post("cancel")
    go_on.set()
    assert api.finished_job()["state"] == "cancelled"
    manifest = folder / "results" / "long" / "manifest.json"
    replace(Manifest.load(manifest), frames=1).save(manifest)  # as a killed worker leaves it
    results = api.results("long.mp4")
    assert not results["complete"]
    assert results["done"] == len(list(manifest.with_name("masks").iterdir())) >= 31


def test_the_frames_to_check_hold_still_while_correcting_and_are_fresh_after_a_run(api, method):
    def suggested():
        return [each["frame"] for each in api.get("suggestions")["frames"]]

    api.run("yard.mp4")
    first = suggested()
    api.draw(absent=[CAR], video="yard.mp4", frame=first[0])
    exported(api, "counts")
    assert suggested() == first
    method.on_fit = staticmethod(lambda: api.draw(absent=[CAR], video="yard.mp4", frame=first[1]))
    api.run("yard.mp4")
    exported(api, "counts")
    assert not set(suggested()) & set(first[:2])


def test_a_classs_threshold_acts_on_the_results_and_outlasts_a_run(api, folder):
    api.run()
    api.job("thresholds", thresholds={DOG: 0.8})
    assert goats(folder) == []
    api.post("classes/rename", id=DOG, name="hound")
    api.run()
    assert goats(folder) == []
    assert [each["threshold"] for each in api.project()["classes"]] == [0.8, 0.5]


def test_the_rate_counts_only_new_frames_and_holds_between_chunks(api, monkeypatch):
    video, clock = api.workspace.catalog.video("yard.mp4"), SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr("fewvos.ui.jobs.time", clock)
    job, now = Job(1, "run", {"yard": video}, on_result=print), 100
    job.on_stage("Segmenting…", None)
    rates = []
    for now, frames in [(102, 4), (104, None), (104, 12), (109, None)]:  # noqa: B007 (the clock reads it)
        if frames:
            job.on_progress(Progress(video.source.path, "yard", frames, 12))
        rates.append(job.describe()["rate"])
    assert rates == [None, None, 2, 2]


def test_a_worker_that_dies_is_reported(api, monkeypatch):
    monkeypatch.setattr("fewvos.ui.jobs.spawn_worker", spawn_worker)
    jobs = api.workspace.jobs = JobRunner(after_job=lambda: None)
    api.post("run", videos=["yard.mp4"])
    jobs.warm_up()[0].kill()
    assert "Start it again" in api.finished_job()["message"]


def test_results_of_version_1_show_and_take_corrections(start, folder):
    old = Path(__file__).parents[1] / "results" / "version1"
    shutil.copytree(old / "clip", folder / "clip")
    shutil.copytree(old / "out", folder / "results")
    api = start()
    red, _ = api.add_classes("red", "green")
    assert api.results("clip")["stale"]
    first, *others = api.get("labels", video="clip", frame=2)["predicted"]
    assert [each["track"] for each in (first, *others)] == [1, 2, 3]
    api.draw({"id": 1, "class_id": red, "kind": "lookalike", "spans": first["spans"]}, video="clip", frame=2)
    exported(api, "counts")
    results = read_results(folder / "results" / "clip")
    assert [[each.track for each in results.objects(row)] for row in results.rows] == [[2]] * 6
