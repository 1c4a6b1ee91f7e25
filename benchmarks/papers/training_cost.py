"""The arithmetic of the papers' trainings on one fold, counted by PyTorch's FLOP counter.

    python -m benchmarks papers training_cost

Two samples of random pictures are run on a small canvas, and the count is scaled to the recipe's batch and canvas.
"""

import math
from dataclasses import replace

import torch
from torch.utils.flop_counter import FlopCounterMode

from fewvos.methods import method_class
from fewvos.papers.networks.canvas import STRIDE, Canvas
from fewvos.papers.networks.pspnet import PSPNet
from fewvos.papers.training.objectives import BaseObjective, EpisodicObjective
from fewvos.papers.training.recipes import choose_recipe

VIDEOS, PHOTOGRAPHS = 1500, 4500  # about what a fold of YouTube-VIS and of PASCAL leaves to train on
CLASSES = tuple(map(str, range(30)))
SMALL, SAMPLES = Canvas(49, 81), 2
RUNS = {name: (name, {}, VIDEOS) for name in ("danet", "fan", "pfenet", "pmms", "ppnet")} | {
    "pspnet": ("pspnet", {"contrastive_weight": 0.0}, VIDEOS),
    "pspnet-cl": ("pspnet", {}, VIDEOS),
    "pspnet-voc": ("pspnet", {}, PHOTOGRAPHS),
}


def positions(canvas):
    return math.prod(math.ceil(side / STRIDE) for side in canvas.shape)


def step_cost(name, recipe):
    """The pictures and the FLOPs of one step."""
    stem, small = "standard" if name in ("pmms", "ppnet") else "deep", replace(recipe, batch=SAMPLES)
    if name == "pspnet":
        objective = BaseObjective(PSPNet(stem, CLASSES), small)
        pictures = recipe.frames + (1 if recipe.contrastive_weight else 0)
    else:
        objective = EpisodicObjective(method_class(name).network_class(stem, CLASSES), small)
        pictures = recipe.frames + recipe.shots
    batch = {
        "pictures": torch.randint(256, (SAMPLES, pictures, *SMALL.shape, 3), dtype=torch.uint8),
        "labels": torch.randint(2, (SAMPLES, pictures, *SMALL.shape), dtype=torch.uint8),
        "keys": torch.zeros(SAMPLES, pictures),
        "label": torch.ones(SAMPLES),
    }
    with FlopCounterMode(display=False) as counter:
        sum(objective(batch).values()).backward()
    scale = recipe.batch / SAMPLES * positions(recipe.canvas) / positions(SMALL)
    return recipe.batch * pictures, counter.get_total_flops() * scale


if __name__ == "__main__":
    print("| Run | Steps | Pictures read, millions | PFLOP |")
    for label, (name, settings, clips) in RUNS.items():
        recipe = choose_recipe(name, settings, videos=clips == VIDEOS, clips=clips)
        pictures, flops = step_cost(name, recipe)
        steps = recipe.steps
        print(f"| {label} | {steps:,} | {steps * pictures / 1e6:.1f} | {steps * flops / 1e15:.0f} |")
