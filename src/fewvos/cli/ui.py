"""`fewvos ui`."""

import os
import sys
import threading
import webbrowser
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from fewvos.cli import options
from fewvos.errors import FewvosError
from fewvos.text import printable


def ui(
    folder: Annotated[Path, typer.Argument(metavar="[FOLDER]", help="The folder of videos.")] = Path(),
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free one.", show_default="from 8714")
    ] = None,
    save_in: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where examples/, results/ and exports/ go.", show_default="FOLDER"),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
    mask_values: options.MaskValues = None,
    preset: options.Preset = None,
    weights: options.Weights = None,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Draw examples, run, review, correct and export in the browser. Everything stays on this computer."""
    if not folder.is_dir():
        cause = "is a file" if folder.exists() else "does not exist"
        raise FewvosError(f"{folder} {cause}. Give the folder that holds the videos.")
    if weights and not weights.is_dir():
        raise FewvosError(f"{weights} is not a folder. Give --weights the folder that holds the pretrained networks.")
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise FewvosError("The web page needs FastAPI and uvicorn; add them with `pip install fastapi uvicorn`.")

    from fewvos.ui.server import serve
    from fewvos.ui.workspace import Workspace

    workspace = Workspace(
        folder,
        save_in=save_in,
        options={"preset": preset, "weights": weights, "device": device, "precision": precision},
        mask_values=mask_values,
    )

    def announce(address: str) -> None:
        print(f"Open {address}\nWork is saved in {printable(str(workspace.paths.work))}. Ctrl-C stops.", flush=True)
        if browser and _has_screen():
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    serve(workspace, port, announce)


def _has_screen() -> bool:
    """Without one, a text browser would take over the terminal."""
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
