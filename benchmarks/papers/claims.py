"""The papers' claims, tested with three seeds on a sample of the everyday and the field benchmark.

    python -m benchmarks papers claims BENCH FIELD WORK [attention] [online] [shots] [tti] [shipped]

The sample is two runs of five consecutive frames of each video, one run of each `company` video, and the first five
pictures of each field domain. "swapped" is `company` with the other object's examples. A seed decides how a head is
trained, and which example a one-shot episode gets. "shipped" scores the shipped DANet head on every frame.
A stopped run carries on.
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
from fewvos.papers.evaluation.runner import evaluate
from scripts.make_danet_head import train, training_data

SEEDS = (2020, 2021, 2022)
TRACKS = ("videos", "stills", "company", "swapped", "field")
STEPS = 300  # half of the shipped head's
RUN = 5  # frames: one chunk of DANet
TTI_VARIANTS = {
    "RePRI": {"global_term": False, "local_term": False, "keyframe": False},
    "G": {"local_term": False, "keyframe": False},
    "G+L": {"keyframe": False},
    "G+L+K": {},
}


def listed_episodes(root, tracks):
    episodes = json.loads((root / "episodes.json").read_text())
    episodes += [
        each | {"track": "swapped", "examples": each["video"].partition("-beside-")[2] + "-stills"}
        for each in episodes
        if each["track"] == "company"
    ]
    return [each for each in episodes if each["track"] in tracks]


def link_benchmark(bench, folder, episodes):
    """A benchmark with those episodes, and the files of `bench`."""
    folder.mkdir(parents=True, exist_ok=True)
    for part in ("examples", "videos", "truth"):
        if not (folder / part).exists():
            (folder / part).symlink_to((bench / part).resolve())
    (folder / "episodes.json").write_text(json.dumps(episodes))
    return folder


def sample_video(root, name, track, sample):
    if (sample / "truth" / name).exists():
        return
    masks = sorted((root / "truth" / name).glob("*.png"))
    video = open_video(next((root / "videos").glob(f"{name}.mp4"), root / "videos" / name))
    for part in ("videos", "truth"):
        (sample / part / name).mkdir(parents=True, exist_ok=True)
    quarters = {"field": [0], "company": [2], "swapped": [2]}.get(track, [1, 3])
    for start in (max(quarter * len(masks) // 4 - RUN // 2, 0) for quarter in quarters):
        for frame in video.frames(start, start + RUN):
            write_picture(sample / "videos" / name / f"{frame.index:05}.png", frame.image)
            shutil.copyfile(masks[frame.index], sample / "truth" / name / f"{frame.index:05}.png")


def copy_examples(source, folder, only):
    """All of them, or only the one with that number."""
    if folder.exists():
        return
    for part in ("images", "masks"):
        (folder / part).mkdir(parents=True)
        files = sorted((source / part).iterdir())
        for file in files if only is None else [files[only % len(files)]]:
            shutil.copyfile(file, folder / part / file.name)
    shutil.copyfile(source / "classes.txt", folder / "classes.txt")


class Experiment:
    def __init__(self, bench, field, work):
        self.bench, self.field, self.work = bench, field, work
        self.cells = defaultdict(lambda: defaultdict(list))  # a value for each seed, by row, then track and metric

    def head(self, network, seed, **settings):
        checkpoint = self.work / f"{network}-{seed}" / "last.safetensors"
        if not checkpoint.exists():
            data = training_data(self.bench / "coco" / "instances.json", self.work / "photographs")
            train(network, data, checkpoint.parent, seed=seed, steps=STEPS)
        return Choice(network, weights=str(checkpoint), settings=settings)

    def sample(self, tracks, only):
        """A list of episodes, in which each field domain is a track, so that it counts once."""
        sample, episodes = self.work / "sample", []
        for root in (self.bench, self.field):
            for episode in listed_episodes(root, tracks):
                examples = episode["examples"] + ("" if only is None else f"-only-{only}")
                sample_video(root, episode["video"], episode["track"], sample)
                copy_examples(root / "examples" / episode["examples"], sample / "examples" / examples, only)
                track = f"{episode['track']} {episode.get('group', '')}".strip()
                episodes.append({"track": track, "examples": examples, "video": episode["video"]})
        (sample / "episodes.json").write_text(json.dumps(episodes))
        return sample

    def score(self, choices, tracks=TRACKS, only=None, episodes=None):
        """A label is a row, or "row@seed"."""
        report = evaluate(episodes or self.sample(tracks, only), choices, self.work / "scores")
        for label, method in report["methods"].items():
            for track in tracks:
                groups = [found["figures"] for name, found in method["groups"].items() if name.split()[0] == track]
                for metric in ("J", "F", "VC3_tti"):
                    mean = fmean(figures[metric]["mean"] for figures in groups)
                    self.cells[label.partition("@")[0]][track, metric].append(mean)

    def show(self):
        for metric in ("J", "F", "VC3_tti"):
            print(f"\n| {metric} |", " | ".join(TRACKS), "|")
            for label, row in self.cells.items():
                print(f"| {label} |", " | ".join(spread(row[track, metric]) for track in TRACKS), "|", flush=True)


def spread(values):
    if len(values) > 1:
        return f"{fmean(values):.1f} ± {stdev(values):.1f}"
    return f"{values[0]:.1f}" if values else ""


def attention(experiment):
    networks = ("danet", "fan", "prototype")
    experiment.score({f"{name}@{seed}": experiment.head(name, seed) for name in networks for seed in SEEDS})


def online(experiment):
    choices = {f"danet, online@{seed}": experiment.head("danet", seed, online_learning=True) for seed in SEEDS}
    experiment.score(choices, ("stills", "field"))


def shots(experiment):
    for number, seed in enumerate(SEEDS):
        experiment.score({"danet, 1 shot": experiment.head("danet", seed)}, ("stills", "field"), only=number)


def tti(experiment):
    """Nothing in TTI is random, so only the one-shot episodes have a spread."""
    choices = {name: Choice("tti", settings=settings) for name, settings in TTI_VARIANTS.items()}
    experiment.score(choices, ("videos", "stills", "field"))
    for number in range(len(SEEDS)):
        experiment.score({f"{name}, 1 shot": choices[name] for name in choices}, ("stills", "field"), only=number)


def shipped(experiment):
    bench, tracks = experiment.bench, TRACKS[:4]
    episodes = link_benchmark(bench, experiment.work / "whole", listed_episodes(bench, tracks))
    experiment.score({"shipped": Choice("danet")}, tracks, episodes=episodes)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (attention, online, shots, tti, shipped)}
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("bench", "field", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    options = parser.parse_args()
    for part in options.parts:
        experiment = Experiment(options.bench, options.field, options.work)
        parts[part](experiment)
        experiment.show()
