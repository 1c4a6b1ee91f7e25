"""The papers' claims, tested with three seeds on a sample of the everyday and the field benchmark.

    python -m benchmarks.papers.claims BENCH FIELD WORK [danet] [tti] [shipped]

The sample is two runs of five consecutive frames of each video, and the first five pictures of each field domain.
A seed decides how a head is trained, and which example a one-shot episode gets. A stopped run carries on.
"shipped" scores the shipped DANet head on every frame, and on `company` with the other object's examples.
"""

import argparse
import json
import shutil
from collections import defaultdict
from pathlib import Path
from statistics import fmean, stdev

from fewvos.media.images import write_picture
from fewvos.media.video import open_video
from fewvos.methods.protocol import Choice
from fewvos.papers.evaluation.benchmark import Protocol
from fewvos.papers.evaluation.runner import evaluate
from scripts.make_danet_head import train, training_data

SEEDS = (2020, 2021, 2022)
TRACKS = ("videos", "stills", "company", "field")
TTI_VARIANTS = {
    "RePRI": {"global_term": False, "local_term": False, "keyframe": False},
    "G": {"local_term": False, "keyframe": False},
    "G+L": {"keyframe": False},
    "G+L+K": {},
    "G+L+K, authors": {"recipe": "authors"},
}


def lay_out_video(root, name, track, sample):
    if (sample / "truth" / name).exists():
        return
    masks = sorted((root / "truth" / name).glob("*.png"))
    video = open_video(next((root / "videos").glob(f"{name}.mp4"), root / "videos" / name))
    for part in ("videos", "truth"):
        (sample / part / name).mkdir(parents=True, exist_ok=True)
    for start in [0] if track == "field" else [len(masks) // 4 - 2, 3 * len(masks) // 4 - 2]:
        for frame in video.frames(start, start + 5):
            write_picture(sample / "videos" / name / f"{frame.index:05}.png", frame.image)
            shutil.copyfile(masks[frame.index], sample / "truth" / name / f"{frame.index:05}.png")


def lay_out_examples(source, folder, only=None):
    """All of them, or only the one with that number."""
    for part in ("images", "masks"):
        (folder / part).mkdir(parents=True, exist_ok=True)
        files = sorted((source / part).iterdir())
        for file in files if only is None else [files[only % len(files)]]:
            if not (folder / part / file.name).exists():
                shutil.copyfile(file, folder / part / file.name)
    if not (folder / "classes.txt").exists():
        shutil.copyfile(source / "classes.txt", folder / "classes.txt")


def lay_out(roots, sample, tracks, only=None):
    """A list of episodes, in which each field domain is a track, so that it counts once."""
    episodes = []
    for root in roots:
        for episode in json.loads((root / "episodes.json").read_text()):
            if episode["track"] in tracks:
                examples = episode["examples"] + ("" if only is None else f"-only-{only}")
                lay_out_video(root, episode["video"], episode["track"], sample)
                lay_out_examples(root / "examples" / episode["examples"], sample / "examples" / examples, only)
                track = f"{episode['track']} {episode.get('group', '')}".strip()
                episodes.append({"track": track, "examples": examples, "video": episode["video"]})
    (sample / "episodes.json").write_text(json.dumps(episodes))
    return sample / "episodes.json"


class Table:
    def __init__(self, roots, work):
        self.roots, self.work = roots, work
        self.cells = defaultdict(lambda: defaultdict(list))  # a value for each seed, by row and column

    def score(self, choices, tracks=TRACKS, only=None):
        episodes = lay_out(self.roots, self.work / "sample", tracks, only)
        for label, method in evaluate(episodes, choices, self.work / "scores", Protocol())["methods"].items():
            for track in tracks:
                groups = [found["figures"] for name, found in method["groups"].items() if name.split()[0] == track]
                for metric in ("J", "F", "VC3_tti"):
                    self.cells[label][track, metric].append(fmean(figures[metric]["mean"] for figures in groups))

    def show(self):
        for metric in ("J", "F", "VC3_tti") if self.cells else ():
            print(f"\n| {metric} |", " | ".join(TRACKS), "|")
            for label, row in self.cells.items():
                print(f"| {label} |", " | ".join(spread(row[track, metric]) for track in TRACKS), "|", flush=True)


def spread(values):
    return f"{fmean(values):.1f}" + (f" ± {stdev(values):.1f}" if len(values) > 1 else "") if values else ""


def lay_out_swapped(bench, folder, tracks, swap):
    """Those tracks of the benchmark, and "swapped": the last of them with the examples that `swap` gives an episode."""
    folder.mkdir(parents=True, exist_ok=True)
    for part in ("examples", "videos", "truth"):
        if not (folder / part).exists():
            (folder / part).symlink_to((bench / part).resolve())
    episodes = [each for each in json.loads((bench / "episodes.json").read_text()) if each["track"] in tracks]
    episodes += [
        each | {"track": "swapped", "examples": swap(each)} for each in episodes if each["track"] == tracks[-1]
    ]
    (folder / "episodes.json").write_text(json.dumps(episodes))
    return folder


def shipped_head(table):
    def other_object(episode):
        return episode["video"].partition("-beside-")[2] + "-stills"

    episodes = lay_out_swapped(table.roots[0], table.work / "whole", TRACKS[:3], other_object)
    report = evaluate(episodes, {"danet": Choice("danet")}, table.work / "shipped")
    for track, found in report["methods"]["danet"]["groups"].items():
        print(track, *(f"{metric} {found['figures'][metric]['mean']:.1f}" for metric in "JF"), flush=True)


def danet_claims(table):
    data = training_data(table.roots[0] / "coco" / "instances.json", table.work / "photographs")
    for number, seed in enumerate(SEEDS):
        weights = {
            name: str(train(name, data, table.work / f"{name}-{seed}", seed=seed))
            for name in ("danet", "fan", "prototype")
        }
        table.score({name: Choice(name, weights=weights[name]) for name in weights})
        online = Choice("danet", weights=weights["danet"], settings={"online_learning": True})
        table.score({"danet, online learning": online}, ("stills", "field"))
        table.score({"danet, 1 shot": Choice("danet", weights=weights["danet"])}, ("stills", "field"), only=number)


def tti_claims(table):
    """Nothing in TTI is random, so only the one-shot episodes have a spread."""
    choices = {name: Choice("tti", settings=settings) for name, settings in TTI_VARIANTS.items()}
    table.score(choices, ("videos", "stills", "field"))
    for number in range(len(SEEDS)):
        table.score({f"{name}, 1 shot": choices[name] for name in choices}, ("stills", "field"), only=number)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("bench", "field", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("papers", nargs="*", default=["danet", "tti", "shipped"])
    options = parser.parse_args()
    for paper in options.papers:
        table = Table([options.bench, options.field], options.work)
        {"danet": danet_claims, "tti": tti_claims, "shipped": shipped_head}[paper](table)
        table.show()
