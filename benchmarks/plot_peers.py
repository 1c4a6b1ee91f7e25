"""Plot accuracy against speed from the lines that peers.py prints."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt

NAMES = {"tti": "TTI on DINOv2", "sam2-512": "SAM 2.1-tiny, 512 px", "sam2-1024": "SAM 2.1-tiny, 1024 px"}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accuracy", type=Path, required=True)
    parser.add_argument("--speed", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    accuracy, speed = (
        {name: figures for line in path.read_text().splitlines() for name, figures in json.loads(line).items()}
        for path in (options.accuracy, options.speed)
    )
    figure, axes = plt.subplots(figsize=(7, 3.6), layout="constrained")
    for name, figures in accuracy.items():
        point = 1 / speed[name]["seconds a frame"], (figures["videos J"] + figures["stills J"]) / 2
        axes.scatter(*point, color="grey" if name in NAMES else "crimson")
        axes.annotate(NAMES.get(name, name), point, xytext=(6, 4), textcoords="offset points")
    axes.set(xscale="log", xlim=(0.1, 150), ylim=(50, 95), xlabel="Frames a second on two cores", ylabel="J")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    figure.savefig(options.out, dpi=110)
