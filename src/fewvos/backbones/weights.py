"""Pretrained models, from a local folder, the download cache or the model hub, in that order."""

import hashlib
import os
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from fewvos.errors import FewvosError

WEIGHTS_FILE = "model.safetensors"


class Pin(NamedTuple):
    revision: str  # a commit on the hub
    identity: str  # the first 16 digits of the SHA-256 of its weights file


PINS = {
    "facebook/dinov2-small": Pin("ed25f3a31f01632728cabb09d1542f84ab7b0056", "ae1e99fcefd534ed"),
    "facebook/dinov2-base": Pin("f9e44c814b77203eaa57a6bdbbd535f21ede1415", "d73036b56966966d"),
    "facebook/sam2.1-hiera-tiny": Pin("de431c4043854a71d8101e17995dfe596bf101a5", "48c14467e5cf9e51"),
    "google/siglip2-base-patch16-224": Pin("75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2", "612923381c76ec5a"),
    "timm/resnet50.a1_in1k": Pin("767268603ca0cb0bfe326fa87277f19c419566ef", "773525d5821de224"),
}


def pretrained_weights(name: str, folder: str | None = None) -> dict[str, Tensor]:
    """Load the hub model `name`, such as "facebook/dinov2-small", or `folder/dinov2-small/model.safetensors`.

    The file is mapped into memory, so only the tensors, or the rows of them, that are used are ever read.
    """
    path = model_file(name, folder=folder)
    try:
        return load_file(path)
    except SafetensorError as error:
        raise FewvosError(f"{path} is damaged ({error}); delete it and fetch it again.") from error


def weights_identity(name: str, folder: str | None = None) -> str:
    """A hash of the weights that `pretrained_weights` loads, the same wherever they lie. A pin's needs no download."""
    if not folder and name in PINS:
        return PINS[name].identity
    return file_identity(model_file(name, folder=folder))


def file_identity(path: Path) -> str:
    """A hash of a file's content, computed once for as long as the file is unchanged."""
    status = path.stat()
    return _sha256(path.absolute(), status.st_size, status.st_mtime_ns)[:16]


def model_file(name: str, filename: str = WEIGHTS_FILE, *, folder: str | None = None) -> Path:
    """One file of a model, such as its weights or its tokenizer. Without `folder` it is downloaded if need be."""
    if path := stored_file(name, filename, folder=folder):
        return path
    page = f"https://huggingface.co/{name}/tree/{_revision(name)}"
    if folder:
        raise FewvosError(f"{_local_path(name, filename, folder)} is missing; copy it there from {page}.")
    try:
        return Path(_hub().hf_hub_download(name, filename, revision=_revision(name)))
    except Exception as error:  # the hub passes on the errors of whichever HTTP library it uses
        raise FewvosError(
            f"Could not download {name} ({type(error).__name__}). Check the connection, or save {filename} "
            f"from {page} as {_local_path(name, filename, 'FOLDER')} and pass --weights FOLDER."
        ) from error


def stored_file(name: str, filename: str = WEIGHTS_FILE, *, folder: str | None = None) -> Path | None:
    """The same file if it is on this machine already, else None. It never uses the network."""
    if folder:
        path = _local_path(name, filename, folder)
        return path if path.is_file() else None
    cached = _hub().try_to_load_from_cache(name, filename, revision=_revision(name))
    return Path(cached) if isinstance(cached, str) else None


def _hub() -> ModuleType:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # read when the library is imported
    import huggingface_hub

    return huggingface_hub


def _revision(name: str) -> str:
    return PINS[name].revision if name in PINS else "main"


def _local_path(name: str, filename: str, folder: str) -> Path:
    return Path(folder, name.rpartition("/")[2], filename)


@cache
def _sha256(path: Path, *stamp: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
