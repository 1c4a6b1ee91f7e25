"""Pretrained weights, from a local folder, the download cache or the model hub, in that order."""

import os
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from fewvos.errors import FewvosError

WEIGHTS_FILE = "model.safetensors"


def pretrained_weights(name: str, folder: str | None = None) -> dict[str, Tensor]:
    """Load the hub model `name`, such as "facebook/dinov2-small", or `folder/dinov2-small/model.safetensors`."""
    path = _local_file(name, folder) if folder else _hub_file(name)
    try:
        return load_file(path)
    except SafetensorError as error:
        raise FewvosError(f"{path} is damaged ({error}); delete it and fetch it again.") from error


def _local_file(name: str, folder: str) -> Path:
    path = Path(folder, name.rpartition("/")[2], WEIGHTS_FILE)
    if not path.is_file():
        raise FewvosError(f"{path} is missing; copy it there from https://huggingface.co/{name}.")
    return path


def _hub_file(name: str) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(name, WEIGHTS_FILE), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(name, WEIGHTS_FILE))
    except Exception as error:  # the hub passes on the errors of whichever HTTP library it uses
        raise FewvosError(
            f"Could not download {name} ({type(error).__name__}). Check the connection, or save its {WEIGHTS_FILE} "
            f"as FOLDER/{name.rpartition('/')[2]}/{WEIGHTS_FILE} and pass --weights FOLDER."
        ) from error
