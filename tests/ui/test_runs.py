import json
import multiprocessing

import numpy as np
from support import BIKES

from fewvos.cli.app import run
from fewvos.demo import demo_examples
from fewvos.media.masks import read_labels
from fewvos.ui.exporting import EXPORTS

MAN = demo_examples().examples[0].labels


def finished_run(api, *videos):
    api.post("run", videos=videos, preset="fast")
    job = api.finished_job()
    assert (job["state"], job["failures"]) == ("done", {})


def results(api, name):
    return next(video["results"] for video in api.project()["videos"] if video["name"] == name)


def test_a_run_needs_an_example(api):
    assert "nothing to learn from" in api.refusal("POST", "run", json={"videos": ["car.mp4"]})


def test_corrections_exports_and_the_command_line_share_the_results(start, folder, capsys):
    api = start()
    api.draw(MAN, video="car.mp4", frame=0)
    finished_run(api, "car.mp4", "street.mp4")
    assert not results(api, "car.mp4")["stale"]
    assert len(api.get("timeline", video="car.mp4")["presence"]["1"]) == 12

    arguments = "segment", folder / "examples", folder, "--out", folder / "results", "--preset", "fast", "--json"
    assert run(list(map(str, arguments))) == 0
    assert [video["status"] for video in json.loads(capsys.readouterr().out)["videos"]] == ["skipped"] * 2

    subject, mask = {"video": "car.mp4", "frame": 7}, folder / "results" / "car" / "masks" / "00007.png"
    predicted, suggested, correction = api.labels(**subject), api.get("suggestions")["frames"], MAN[::-1].copy()
    api.draw(correction, **subject)
    assert results(api, "street.mp4")["stale"]
    for export in EXPORTS:
        api.post("export", format=export["name"])
        assert api.finished_job()["state"] == "done"
    assert len(list((folder / "exports").glob("[!.]*"))) == len(EXPORTS)
    assert np.array_equal(read_labels(next((folder / "exports" / "voc").rglob("*car*00007.png"))), correction)
    assert [each["frame"] for each in api.get("suggestions")["frames"]] == [each["frame"] for each in suggested]

    api.draw(None, **subject)
    assert np.array_equal(read_labels(mask), predicted)
    assert np.array_equal(api.labels(**subject), predicted)

    api.post("run", videos=["car.mp4"], preset="fast")
    api.project(lambda project: project["job"]["stage"] is None)
    api.draw(correction, **subject)  # too late for this run to learn from, yet it must stand
    api.finished_job()
    api.project(lambda _: np.array_equal(read_labels(mask), correction))
    assert results(api, "car.mp4")["stale"]

    predicted = api.labels(video="car.mp4", frame=9)
    api.post("classes/rename", name="person", to="man")
    assert predicted.any() and np.array_equal(api.labels(video="car.mp4", frame=9), predicted)
    assert results(api, "car.mp4")["other_classes"]
    assert [video["name"] for video in start().project()["videos"]] == ["car.mp4", "street.mp4"]


def test_masks_show_during_a_run_and_outlast_a_cancel_and_a_dead_worker(start, folder):
    (folder / "long.mp4").write_bytes(BIKES.read_bytes())
    api = start()
    api.draw(MAN, video="car.mp4", frame=0)
    api.post("run", videos=["long.mp4"], preset="fast")
    assert "still going" in api.refusal("POST", "run", json={"videos": ["car.mp4"]})
    api.project(lambda project: project["job"]["done"])
    assert api.get("labels", video="long.mp4", frame=0)["source"] == "predicted"
    api.post("cancel")
    assert api.finished_job()["state"] == "cancelled"
    assert not results(api, "long.mp4")["complete"]

    api.post("run", videos=["long.mp4"], preset="fast")
    for worker in multiprocessing.active_children():
        worker.kill()
    assert "Start it again" in api.finished_job()["message"]
    assert api.get("labels", video="long.mp4", frame=0)["source"] == "predicted"
    assert np.array_equal(api.labels(video="car.mp4", frame=0), MAN)
