"""Shortened training of every published network on the benchmark's photographs and extra videos, and its scores.

    python -m benchmarks papers short_training ../shared/bench WORK [RUN...] [--jobs N]

Each run has about as many steps as two CPU cores manage in 20 minutes. WORK gets the weights, which are made from
DAVIS's videos and must not be passed on. A stopped run carries on.
"""

import argparse
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.papers.claims import link_benchmark, listed_episodes
from fewvos.cli.options import parse_settings
from fewvos.media.images import write_picture
from fewvos.media.masks import read_labels, write_labels
from fewvos.media.video import open_video
from fewvos.papers.networks.checkpoints import Checkpoint, save_checkpoint
from fewvos.papers.training.objectives import create_objective
from fewvos.papers.training.recipes import choose_recipe
from scripts.make_danet_head import LEFT_OUT

EXTRA_VIDEOS = ("camel", "goat", "paragliding", "rhino", "soccerball", "surf")
STILLS = ("bear", "bird", "boat", "bus", "car", "dog", "person")
MIN_PIXELS = 8000  # a smaller object covers only a few features once its photograph is shrunk
SHARED = {"backbone": "timm/resnet50.a1_in1k", "size": "129x225", "frames": 1, "novel_pixels": "ignored"}
SHARED |= {"optimiser": "adam", "weight_decay": 0.0, "schedule": "cosine", "warmup": 50}
BASE = {"size": "185x321", "batch": 4, "steps": 350, "rate": 2e-4}
EPISODIC = {"batch": 4, "shots": 3, "steps": 1500, "encoder_statistics": "fixed"}
CACHED = EPISODIC | {"cache_features": True}
RUNS = {
    "pspnet": ("pspnet", BASE | {"contrastive_weight": 0.0}),
    "pspnet-contrastive": ("pspnet", BASE),
    "danet": ("danet", CACHED | {"rate": 1e-4}),
    "fan": ("fan", CACHED | {"rate": 1e-4}),
    "pfenet": ("pfenet", CACHED | {"rate": 5e-4}),
    "pmms": ("pmms", EPISODIC | {"rate": 3e-5}),
    "ppnet": ("ppnet", CACHED | {"rate": 4e-4, "steps": 400}),
}
SEEDING = threading.Lock()  # PyTorch has one generator for all threads


def fewvos(*arguments):
    return subprocess.check_output([sys.executable, "-m", "fewvos", *map(str, arguments)], text=True)


def lay_out_videos(bench, folder):
    """As a DAVIS-style folder, in which each video is a class of its own."""
    for name in EXTRA_VIDEOS:
        pictures, masks = folder / "JPEGImages" / name, folder / "Annotations" / name
        pictures.mkdir(parents=True, exist_ok=True)
        masks.mkdir(parents=True, exist_ok=True)
        for frame in open_video(bench / "videos" / f"{name}.mp4").frames():
            stem = f"{frame.index:05}"
            if not (masks / f"{stem}.png").exists():
                write_picture(pictures / f"{stem}.jpg", frame.image)
                write_labels(masks / f"{stem}.png", read_labels(bench / "truth" / name / f"{stem}.png"))


def save_untrained(network, settings, folder, pretrained):
    """The weights that the run started from."""
    recipe = choose_recipe(network, settings, videos=True, clips=1)
    classes = tuple(json.loads((folder / "training.json").read_text())["classes"])
    with SEEDING:
        tensors = create_objective(network, recipe, classes, pretrained).network.state_dict()
    save_checkpoint(folder / "untrained.safetensors", Checkpoint(network, tensors, recipe.checkpoint_size, classes))


def another_class(episode):
    """A network that ignores its examples scores as well with these."""
    return f"{STILLS[STILLS.index(episode['examples'].removesuffix('-stills')) - 3]}-stills"


def train_and_score(name, options):
    network, settings = RUNS[name]
    settings, folder = SHARED | settings | parse_settings(options.set), options.work / name
    trained = fewvos(
        *("train", network, options.bench / "coco" / "instances.json", options.work / "videos", "--out", folder),
        *("--leave-out", ",".join(LEFT_OUT), "--min-pixels", MIN_PIXELS, "--workers", 0, "--save-every", 10_000),
        *(f"--set={key}={value}" for key, value in settings.items()),
        *(("--weights", options.pretrained) if options.pretrained else ()),
    )
    save_untrained(network, settings, folder, options.pretrained)
    weights = f"weights={folder / 'last.safetensors'}"
    variants = {"untrained": f"weights={folder / 'untrained.safetensors'}", "trained": weights}
    if name == "danet":
        variants |= {f"online-{r}": f"{weights},online_learning=true,recipe={r}" for r in ("authors", "paper")}

    def score(variant):
        method = f"{'tti' if network == 'pspnet' else network}:name={name} {variant},{variants[variant]}"
        tracks = options.tracks + ",swapped" * (variant == "trained")
        return fewvos(
            *("evaluate", options.work / "episodes", "--out", folder / variant, "--method", method),
            *("--tracks", tracks, "--every", options.every),
        )

    with ThreadPoolExecutor(options.jobs) as pool:
        print(trained, *pool.map(score, variants), sep="", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("runs", nargs="*", default=list(RUNS), metavar="RUN", help=", ".join(RUNS))
    parser.add_argument("--jobs", type=int, default=1, help="runs side by side")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--pretrained", help="a folder that holds resnet50.a1_in1k")
    parser.add_argument("--tracks", default="videos,stills")
    parser.add_argument("--every", type=int, default=5)
    options = parser.parse_args()
    lay_out_videos(options.bench, options.work / "videos")
    episodes = listed_episodes(options.bench, ("videos", "company", "stills"))
    episodes += [
        each | {"track": "swapped", "examples": another_class(each)} for each in episodes if each["track"] == "stills"
    ]
    link_benchmark(options.bench, options.work / "episodes", episodes)
    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(lambda name: train_and_score(name, options), options.runs))
