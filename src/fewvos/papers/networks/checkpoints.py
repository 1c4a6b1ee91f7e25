"""Trained networks on disk: ours as safetensors, and the authors' PyTorch files. Loading runs no code."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from fewvos.errors import FewvosError
from fewvos.files import replacing
from fewvos.papers.networks.canvas import LETTERBOX, PASCAL_SQUARE
from fewvos.papers.networks.dinov2_encoder import DINOV2_STEM
from fewvos.papers.networks.layers import Network
from fewvos.papers.networks.resnet import stem_of

FORMAT_VERSION = 1
METADATA_KEY = "fewvos-checkpoint"
PASCAL_BASE_CLASSES = 15
AUTHORS_DANET = {
    r"support_qkv\.Key": "support_key",
    r"support_qkv\.Value": "support_value",
    r"query_qkv\.query": "frame_query",
    r"query_qkv\.Key": "frame_key",
    r"conv_q": "frame_value",
    r"Decoder\.convFM": "decoder.start.0",
    r"Decoder\.ResMM": "decoder.start.1",
    r"Decoder\.RF(\d)\.convFS": r"decoder.join\1.skip.0",
    r"Decoder\.RF(\d)\.ResFS": r"decoder.join\1.skip.1",
    r"Decoder\.RF(\d)\.ResMM": r"decoder.join\1.merge",
    r"Decoder\.pred2": "decoder.output",
    r"encoder": "encoder",
}
AUTHORS_PSPNET = {
    r"(layer\d)": r"encoder.\1",
    r"ppm\.features\.(\d)\.1": r"pyramid.\1.reduce.0",
    r"ppm\.features\.(\d)\.2": r"pyramid.\1.reduce.1",
    r"bottleneck\.1": "finish.0",
    r"classifier": "classifier",
}


@dataclass(frozen=True, eq=False)
class Checkpoint:
    network: str
    tensors: Mapping[str, Tensor]
    size: str  # of the canvas that it is used at
    classes: tuple[str, ...]  # those that it was trained on; the authors' files do not name them
    training: Mapping[str, Any] = field(default_factory=dict)  # the recipe, the step and the validation score
    path: Path | None = None

    @property
    def stem(self) -> str:
        """Which encoder it has."""
        return DINOV2_STEM if "encoder.adapter.weight" in self.tensors else stem_of(self.tensors)

    def build(self, network_class: Callable[[str, Sequence[str]], Network]) -> Network:
        """The network in float32 on the CPU, sharing this checkpoint's tensors."""
        with torch.device("meta"):
            network = network_class(self.stem, self.classes)
        tensors = {}
        for name, expected in network.state_dict().items():
            tensor = torch.tensor(0) if name.endswith("num_batches_tracked") else self.tensors.get(name)
            if tensor is None or tensor.shape != expected.shape:
                raise FewvosError(f"{self.path} lacks {name} of shape {list(expected.shape)}; use a whole checkpoint.")
            if not tensor.sum(dtype=torch.float32).isfinite():
                raise FewvosError(f"{self.path} holds NaN or infinity in {name}; use an earlier checkpoint.")
            tensors[name] = tensor.to(expected.dtype)
        network.load_state_dict(tensors, assign=True)
        return network.eval()


def digest(tensors: Mapping[str, Tensor]) -> str:
    """Tells weights apart by their values, wherever their file lies."""
    total = hashlib.sha256()
    for name in sorted(tensors):
        total.update(tensors[name].detach().float().contiguous().numpy().data)
    return total.hexdigest()[:16]


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    about = {name: getattr(checkpoint, name) for name in ("network", "size", "classes", "training")}
    about |= {"version": FORMAT_VERSION, "stem": checkpoint.stem}
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in checkpoint.tensors.items()}
    with replacing(path) as draft:
        save_file(tensors, draft, {METADATA_KEY: json.dumps(about)})


def load_checkpoint(path: Path, network: str) -> Checkpoint:
    """Load a checkpoint of the network with that name."""
    if not path.is_file():
        raise FewvosError(f"{path} is not a file; pass a {network} checkpoint, as `fewvos train {network}` writes one.")
    checkpoint = _load_ours(path) if path.suffix.lower() == ".safetensors" else _load_authors(path)
    if checkpoint.network != network:
        raise FewvosError(f"{path} holds {checkpoint.network}, not {network}; run `fewvos train {network}` for one.")
    return checkpoint


def _load_ours(path: Path) -> Checkpoint:
    try:
        with safe_open(path, "pt") as file:
            about = json.loads((file.metadata() or {})[METADATA_KEY])
        if about["version"] > FORMAT_VERSION:
            raise FewvosError(f"{path} was written by a newer fewvos; upgrade to read it.")
        classes = tuple(about["classes"])
        return Checkpoint(about["network"], load_file(path), about["size"], classes, about["training"], path)
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise FewvosError(f"{path} is damaged or was not written by `fewvos train`; pass a file that was.") from error


def _load_authors(path: Path) -> Checkpoint:
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
        tensors = {name.removeprefix("module."): tensor for name, tensor in stored.get("state_dict", stored).items()}
    except Exception as error:  # a broken pickle can raise nearly anything
        raise FewvosError(
            f"{path} is damaged, is no checkpoint, or holds objects that only running its code could load; "
            "pass a file of plain tensors."
        ) from error
    if "Decoder.pred2.weight" in tensors:
        return Checkpoint("danet", _renamed(tensors, AUTHORS_DANET), LETTERBOX, (), path=path)
    bottleneck_shape = getattr(tensors.get("bottleneck.0.weight"), "shape", ())
    if "classifier.bias" not in tensors or bottleneck_shape != (512, 4096, 3, 3):
        raise FewvosError(f"{path} holds neither the authors' DANet nor their PSPNet; pass one that does.")
    renamed = _renamed(tensors, AUTHORS_PSPNET)
    renamed["bottleneck.weight"], *levels = tensors["bottleneck.0.weight"].split([2048, 512, 512, 512, 512], 1)
    for number, kernel in enumerate(levels):
        renamed[f"pyramid.{number}.taps.weight"] = kernel.permute(2, 3, 0, 1).flatten(0, 2)
    unnamed = ("",) * (len(tensors["classifier.bias"]) - 1)
    size = PASCAL_SQUARE if len(unnamed) == PASCAL_BASE_CLASSES else LETTERBOX
    return Checkpoint("pspnet", renamed, size, unnamed, path=path)


def _renamed(tensors: Mapping[str, Tensor], names: Mapping[str, str]) -> dict[str, Tensor]:
    """Tensors that no pattern names are dropped: DANet's file holds three projections that it never uses."""
    return {
        match.expand(ours) + name[match.end() :]: tensor
        for name, tensor in tensors.items()
        for theirs, ours in names.items()
        if (match := re.match(theirs, name))
    }
