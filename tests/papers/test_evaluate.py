"""`fewvos evaluate` from end to end, on miniature data sets."""

import json
import pickle
import re
import runpy
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import papers_support as mini
import pytest
from support import SHARED, demo_examples, needs_shared, write_examples

from fewvos.cli.app import run
from fewvos.media.images import write_picture
from fewvos.media.masks import write_labels
from fewvos.methods.protocol import Choice
from fewvos.papers.datasets.tasks import load_tasks
from fewvos.papers.evaluation.benchmark import PAPERS_SIZES, Protocol, open_benchmark
from fewvos.papers.evaluation.published import ROWS
from fewvos.papers.evaluation.runner import evaluate
from fewvos.papers.methods.tti.backbones import Dinov2Backbone
from fewvos.records import ExampleSet
from fewvos.runs.cluster import connect

DOCS = (Path(__file__).parents[2] / "docs" / "papers.md").read_text(encoding="utf-8").replace("\\\n", " ")
TABLES = dict(re.findall(r"^# (\w+'s Table \d).*\nfewvos (evaluate .*)", DOCS, re.MULTILINE))
SMALL = {"tokens": 40, "steps": 12}
BOTH = {"repri": Choice("repri", settings=SMALL), "tti": Choice("tti", settings=SMALL)}


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """The folders that the documented commands name."""
    root = tmp_path_factory.mktemp("work")
    mini.write_youtube_vis(root / "youtube-vis")
    mini.write_pascal(root / "voc")
    mini.write_vspw(root / "vspw", root / "lists")
    for name in ("pspnet", "pspnet-cl", "pspnet-voc", "danet", "fan", "pfenet", "pmms", "ppnet"):
        for fold in range(1, 5):
            (root / "runs" / f"{name}-{fold}").mkdir(parents=True)
            (root / "runs" / f"{name}-{fold}" / "best.safetensors").symlink_to(mini.untrained(name.partition("-")[0]))
    return root


@pytest.fixture
def encoded(monkeypatch):
    """The pictures that DINOv2 is run on."""
    pictures, features = [], Dinov2Backbone.features
    monkeypatch.setattr(Dinov2Backbone, "features", lambda self, x: (pictures.append(x), features(self, x))[1])
    return pictures


@pytest.mark.parametrize("table", [f"{paper}'s Table {number}" for paper in ("TTI", "DANet") for number in (1, 2, 3)])
def test_the_documented_command_of_each_table(work, table, monkeypatch, capsys):
    monkeypatch.chdir(work)
    words = [
        word.replace("online_learning=true", "online_learning=true,online_steps=1")
        for word in shlex.split(TABLES[table])
    ]
    folds = {"TTI's Table 2": ["1", "2", "3", "4"], "DANet's Table 1": ["2", "3"]}.get(table, ["2"])
    small = ["--size", "33x49", "--shots", "1", "--runs", "2", "--tasks", "5"]
    if "--classes" in words:  # they lie in all four folds
        folds = ["1", "2", "3", "4"]
        small += ["--every", "5"]
    assert run([*words, *small, "--folds", ",".join(folds)]) == 0
    report = json.loads((work / words[words.index("--out") + 1] / "report.json").read_text())
    assert len(report["methods"]) == words.count("--method")
    printed = capsys.readouterr().out
    for label, method in report["methods"].items():
        assert list(method["groups"]) == folds and label in printed
        for group in method["groups"].values():
            assert {"J", "F", "mIoU"} <= group["figures"].keys()
            assert all(len(f["runs"]) == 2 and 0 <= f["mean"] <= 100 for f in group["figures"].values())
        assert all(settings.get("chunk", 0) == 0 for settings in method["settings"].values())
    assert "not the published set" in printed and "Table" not in printed and "\nmIoU: intersection" in printed


def test_the_published_figure_stands_beside_a_run_of_the_papers_protocol(work, tmp_path, monkeypatch, capsys):
    """The miniature set is passed off as the whole one, and its canvas as the papers'."""
    data = mini.write_youtube_vis(tmp_path / "data", videos_a_class=6)
    monkeypatch.setattr("fewvos.papers.datasets.coco.YOUTUBE_VIS_VIDEOS", 48)
    monkeypatch.setitem(PAPERS_SIZES, "youtube-vis", "17x25")
    command = ["evaluate", str(data), "--out", str(tmp_path / "out"), "--folds", "2", "--runs", "1"]
    command += ["--method", f"repri:name=theirs,weights={mini.untrained('pspnet')}", "--method", "repri:tokens=4"]
    assert run(command) == 0
    (row,) = (line for line in capsys.readouterr().out.splitlines() if "Table" in line)
    assert "theirs" in row and "mIoU 68.6 (TTI, Table 1)" in row
    assert run([*command, "--every", "2"]) == 0 and "Table" not in capsys.readouterr().out


def test_each_published_mean_is_that_of_its_folds():
    for row in ROWS:
        for *folds, mean in row.figures.values():
            assert sum(folds) / 4 == pytest.approx(mean, abs=0.11), row


def test_the_papers_protocols_score_at_the_networks_size(work):
    letterboxed = open_benchmark(work / "youtube-vis", Protocol(shots=1, runs=1))
    assert letterboxed.examples(letterboxed.tasks[0]).examples[0].image.shape == (241, 425, 3)
    padded = open_benchmark(work / "voc", Protocol(shots=1, runs=1, tasks=2))
    assert padded.kind == "pascal-5i" and padded.examples(padded.tasks[0]).examples[0].labels.shape == (312, 416)


def test_frames_are_encoded_once_and_a_stopped_run_carries_on(tmp_path, encoded):
    data, protocol = mini.write_episode_list(tmp_path / "data"), Protocol()
    whole = evaluate(data, BOTH, tmp_path / "whole", protocol)
    assert len(encoded) == 6 + 1  # for two episodes and two methods
    assert whole["methods"]["tti"]["groups"]["absent"]["figures"]["false_alarms"]["mean"] == 100
    assert whole["methods"]["tti"]["groups"]["there"]["figures"]["J"]["mean"] > 50

    def stop(done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evaluate(data, BOTH, tmp_path / "out", protocol, on_progress=stop)
    score_log = tmp_path / "out" / "scores.jsonl"
    score_log.write_bytes(score_log.read_bytes()[:-9])  # the third task's line is torn
    progress = []
    assert (
        evaluate(data, BOTH, tmp_path / "out", protocol, on_progress=lambda *counts: progress.append(counts)) == whole
    )
    assert progress == [(3, 4), (4, 4)]

    write_labels(data.parent / "truth" / "clip" / "00001.png", (~mini.labelled_frames(0)[1][1]).astype("uint8"))
    assert evaluate(data, BOTH, tmp_path / "out", protocol) != whole


@pytest.mark.parametrize(
    ("write", "method"), [(mini.write_coco, "repri:tokens=40"), (mini.write_davis, "fewvos:preset=fast")]
)
def test_own_data_and_saved_episodes(tmp_path, capsys, write, method):
    command = ["evaluate", str(write(tmp_path / "data")), "--method", method, "--json", "--runs", "1", "--every", "9"]
    assert run([*command, "--out", str(tmp_path / "a"), "--shots", "2", "--tasks", "3"]) == 0
    first = json.loads(capsys.readouterr().out)
    assert first["tasks"] == 3 and first["methods"][method]["groups"]["all"]["figures"]["J"]["mean"] > 40
    assert (
        run(
            [*command, "--out", str(tmp_path / "a"), "--seed", "1", "--episodes", str(tmp_path / "a" / "episodes.json")]
        )
        == 0
    )
    assert json.loads(capsys.readouterr().out)["methods"] == first["methods"]


@pytest.mark.parametrize("folders", [("",) * 4, ("a/",) * 4, ("a/", "a/", "b/", "b/")])
def test_the_layout_that_fit_takes(tmp_path, capsys, folders):
    data = tmp_path / "data"
    for number, folder in enumerate(folders):
        picture, mask = mini.labelled_frames(0)[number]
        mini.write_pair(data / f"images/{folder}{number}.jpg", picture, data / f"masks/{folder}{number}.png", mask)
    command = ["evaluate", str(data), "--out", str(tmp_path / "out"), "--method", "repri:tokens=40,steps=5"]
    assert run([*command, "--runs", "2", "--json"]) == 0
    report, tasks = json.loads(capsys.readouterr().out), load_tasks(tmp_path / "out" / "episodes.json")
    assert next(iter(report["methods"].values()))["groups"]["all"]["figures"]["J"]["mean"] > 40
    shots = 2 if "b/" in folders else 3  # a folder is scored, or gives examples, as a whole
    assert len(tasks) == 2 and "fewer than 5 examples" in report["notes"][-1]
    assert all((len(set(t.support)), len(t.frames)) == (shots, 4 - shots) for t in tasks)
    assert not any(task.query in dict(task.support) for task in tasks)
    assert ("one video or folder" in report["notes"][0]) == (set(folders) == {"a/"})


def test_an_export_that_looks_like_a_benchmark_is_read_as_examples(tmp_path):
    tasks = []
    for number, (picture, mask) in enumerate(mini.labelled_frames(0)[:2]):
        voc = tmp_path / "voc"
        mini.write_pair(voc / f"JPEGImages/{number}.jpg", picture, voc / f"SegmentationClass/{number}.png", mask)
        mini.write_pair(tmp_path / "studio" / f"{number}.jpg", picture)
        value = {"points": [[10, 10], [60, 10], [60, 60]], "polygonlabels": ["bear"]}
        region = {"type": "polygonlabels", "original_width": 160, "original_height": 90, "value": value}
        tasks.append({"data": {"image": f"{number}.jpg"}, "annotations": [{"result": [region]}]})
    (tmp_path / "studio" / "tasks.json").write_text(json.dumps(tasks))
    for path in (voc, tmp_path / "studio" / "tasks.json", Path(shutil.make_archive(str(voc), "zip", voc))):
        benchmark = open_benchmark(path, Protocol(runs=1))
        (task,) = benchmark.tasks
        assert benchmark.kind == "pictures" and benchmark.examples(task).examples[0].labels.any()
        assert pickle.loads(pickle.dumps(benchmark.clips[task.query])).labels(0, task.classes).any()


def test_ray_gives_the_same_report(tmp_path):
    data, protocol = mini.write_davis(tmp_path / "data"), Protocol(runs=1)
    with connect("local") as cluster:
        spread = evaluate(data, BOTH, tmp_path / "spread", protocol, precision="float32", cluster=cluster)
    plain = evaluate(data, BOTH, tmp_path / "plain", protocol, device="cpu", precision="float32")
    for name in ("video0", "video1", "video2"):
        first, second = (report["methods"]["tti"]["groups"]["all"]["classes"][name] for report in (spread, plain))
        assert first["J"]["mean"] == pytest.approx(second["J"]["mean"], abs=0.01) and first["J"]["mean"] > 0


def test_a_class_that_no_example_shows_is_never_predicted(tmp_path):
    (man,) = demo_examples().examples
    man = replace(man, labels=2 * man.labels)
    write_examples(tmp_path / "examples/man", ExampleSet(("cat", "person"), (man,)))
    for folder, write, pixels in (("videos", write_picture, man.image), ("truth", write_labels, man.labels)):
        (tmp_path / folder / "car").mkdir(parents=True)
        write(tmp_path / folder / "car/0.png", pixels)
    (tmp_path / "episodes.json").write_text(json.dumps([{"examples": "man", "video": "car"}]))
    report = evaluate(tmp_path, {"engine": Choice(preset="fast")}, tmp_path / "out")
    classes = report["methods"]["engine"]["groups"]["all"]["classes"]
    assert classes["person"]["J"]["mean"] > 80 and "J" not in classes["cat"]


@needs_shared
def test_an_episode_list_scores_as_the_benchmarks_scorer(tmp_path):
    from fewvos import Segmenter

    bench, settings = SHARED / "bench", {"tokens": 40, "steps": 3}
    episode = {"track": "t", "examples": "person-one", "video": "rollerblade", "present": True}
    for folder in ("examples", "videos", "truth"):
        (tmp_path / folder).symlink_to(bench / folder)
    (tmp_path / "episodes.json").write_text(json.dumps([episode]))
    report = evaluate(tmp_path, {"repri": Choice("repri", settings=settings)}, tmp_path / "out")
    segmenter = Segmenter.fit(bench / "examples" / "person-one", method="repri", settings=settings)
    for frame in segmenter.segment(bench / "videos" / "rollerblade.mp4"):
        write_labels(tmp_path / f"{frame.index:05}.png", frame.labels)
    expected = runpy.run_path(str(bench / "score.py"))["score_episode"](bench, episode, tmp_path)["person"]
    figures = report["methods"]["repri"]["groups"]["t"]["figures"]
    assert {name: figures[name]["mean"] for name in "JF"} == pytest.approx(expected) and expected["J"] > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere", "does not exist"),
        ("lists", "no data set"),
        ("vspw", "--pascal FOLDER"),
        ("vspw --pascal voc --lists runs", "0.txt is missing"),
        ("youtube-vis", "too few for tasks of 5 shots"),
        ("youtube-vis --shots 1 --classes yeti", "no class 'yeti'"),
        ("youtube-vis --shots 1 --folds 0", "no fold '0'"),
        ("youtube-vis --shots 1 --method fan", "fewvos train fan"),
        ("youtube-vis --shots 1 --method danet", "trained on 'skateboard'"),
        ("youtube-vis --shots 1 --method danet --weights a-{fold}", "does not exist"),
        ("youtube-vis --method tti --method tti", "same name"),
        ("youtube-vis --method sam", "no method 'sam'"),
    ],
)
def test_mistakes(work, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(work)
    assert run(["evaluate", *arguments.split(), "--out", "mistake"]) == 1
    assert message in capsys.readouterr().err


def test_weights_that_saw_the_test_classes_are_refused(work, tmp_path, capsys):
    weights = mini.random_checkpoint("pmms", tmp_path / "a.safetensors", classes=("deer",))
    command = ["evaluate", str(work / "youtube-vis"), "--shots", "1", "--method", "pmms", "--weights", str(weights)]
    assert run([*command, "--out", str(tmp_path)]) == 1
    assert "trained on 'deer', which fold 1 tests" in capsys.readouterr().err


def test_the_users_own_episode_list_is_not_overwritten(tmp_path, capsys):
    before = (path := mini.write_episode_list(tmp_path)).read_bytes()
    assert run(["evaluate", str(path), "--out", str(tmp_path)]) == 1
    assert "would be lost" in capsys.readouterr().err and path.read_bytes() == before
