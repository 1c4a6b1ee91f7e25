"""fewvos train"""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

import typer

from fewvos.cli import options
from fewvos.errors import FewvosError
from fewvos.text import counted, printable


def train(
    network: Annotated[
        Literal["pspnet", "danet", "fan", "prototype", "pfenet", "pmms", "ppnet"],
        typer.Argument(help="pspnet gives the weights for tti, repri and naive-temporal."),
    ],
    data: Annotated[list[Path], typer.Argument(help="YouTube-VIS, PASCAL VOC, DAVIS-style folders or COCO files.")],
    out: Annotated[Path, typer.Option(help="For the checkpoints and the log. A stopped run carries on.")],
    fold: Annotated[int | None, typer.Option(min=1, max=4, help="Leave out this fold's classes.")] = None,
    leave_out: Annotated[list[str] | None, typer.Option(metavar="NAME,...", help="Leave out these classes.")] = None,
    recipe: options.Recipe = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change the recipe, as in steps=2000; may be repeated."),
    ] = None,
    cache_features: Annotated[
        bool, typer.Option("--cache-features", help="Encode each picture once; only mirroring augments it then.")
    ] = False,
    weights: Annotated[Path | None, typer.Option(help="A folder that holds the pretrained encoder.")] = None,
    split: Annotated[str | None, typer.Option(help="Of a DAVIS-style folder, such as train.")] = None,
    lists: Annotated[Path | None, typer.Option(help="A folder with PASCAL's train.txt.")] = None,
    min_pixels: Annotated[int, typer.Option(min=1, help="From which a class counts in a COCO photograph.")] = 2048,
    save_every: Annotated[int, typer.Option(min=1, help="Steps between validations and checkpoints.")] = 1000,
    workers: Annotated[
        int | None, typer.Option(min=0, help="Processes that read pictures.", show_default="up to 8 with a GPU, else 0")
    ] = None,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Train one of the published networks on the base classes of a data set."""
    chosen = options.parse_settings(settings, recipe) | ({"cache_features": True} if cache_features else {})
    if missing := [path for path in data if not path.exists()]:
        raise FewvosError(f"{missing[0]} does not exist. Check the path of the data set.")
    if ":" in (device or ""):
        raise FewvosError("Training takes --device cpu, cuda or mps; choose among GPUs with CUDA_VISIBLE_DEVICES.")
    if not find_spec("accelerate"):
        raise FewvosError("Training needs Accelerate; add it with `pip install accelerate`.")

    from fewvos.cli.progress import count_bar
    from fewvos.papers.training.data import open_training_data
    from fewvos.papers.training.recipes import choose_recipe
    from fewvos.papers.training.trainer import Machine, Trainer, training_runtime

    runtime = training_runtime(device, precision)
    if workers is None:
        workers = 0 if runtime.device.type == "cpu" else min(8, os.cpu_count() or 1)
    left_out = options.parse_classes(leave_out) or ()
    found = open_training_data(data, fold=fold, leave_out=left_out, split=split, lists=lists, min_pixels=min_pixels)
    plan = choose_recipe(network, chosen, videos=found.training.has_videos, clips=len(found.training.clips))
    trainer = Trainer(
        network, found, plan, out, Machine(runtime, workers, save_every, str(weights) if weights else None)
    )
    if not trainer.accelerator.is_main_process:
        trainer.train()
        return
    print(
        f"Training {network} for {counted(plan.steps, 'step')} on {runtime.name}. Base classes: {len(found.classes)}; "
        f"clips: {len(found.training.clips):,}, and {len(found.validation.clips):,} held out.",
        *found.notes,
        sep="\n",
        flush=True,
    )
    with count_bar("steps") as advance:
        trainer.train(advance)
    print(printable(f"The weights are in {trainer.folder.best}, and the last step's in {trainer.folder.last}."))
