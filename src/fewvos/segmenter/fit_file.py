"""The .fewvos file: safetensors that hold a method's state and the examples as PNG, under a JSON header."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
from safetensors import SafetensorError, safe_open

from fewvos.errors import FewvosError
from fewvos.files import replacing
from fewvos.media.images import read_picture
from fewvos.media.masks import encode_labels, read_labels
from fewvos.methods.protocol import Choice
from fewvos.records import Example, ExampleSet
from fewvos.segmenter.fit import Correction, Fit

if TYPE_CHECKING:
    from torch import Tensor

SUFFIX = ".fewvos"
VERSION = 1
_STATE = "state/"


def is_fit_file(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX and not path.is_dir()


def check_fit_path(path: Path) -> None:
    """The suffix is how a fit is known when it is read, and it keeps a slip from overwriting another file."""
    if not is_fit_file(path):
        raise FewvosError(f"A fit cannot be saved as {path}; name a file that ends in {SUFFIX}.")


def write_fit(path: Path, fit: Fit) -> None:
    import torch
    from safetensors.torch import save

    check_fit_path(path)
    examples = fit.examples().examples
    # Copies, since safetensors refuses tensors that share their memory.
    tensors = {_STATE + name: part.clone(memory_format=torch.contiguous_format) for name, part in fit.state.items()}
    for number, example in enumerate(examples):
        picture = cv2.imencode(".png", cv2.cvtColor(example.image, cv2.COLOR_RGB2BGR))[1]
        tensors[f"image/{number}"] = torch.from_numpy(picture.ravel())
        tensors[f"labels/{number}"] = torch.frombuffer(bytearray(encode_labels(example.labels)), dtype=torch.uint8)
    header = {
        "version": VERSION,
        "choice": asdict(fit.choice),
        **{name: getattr(fit, name) for name in ("description", "runtime", "classes", "taught", "digest")},
        "examples": [
            {"name": each.name, "speaks_for": each.speaks_for, "video": each.video, "frame": each.frame}
            for each in examples
        ],
        "checksum": _checksum(tensors),
    }
    with replacing(path) as draft:
        draft.write_bytes(save(tensors, {"fewvos": json.dumps(header, default=sorted)}))


def read_fit(path: Path) -> Fit:
    try:
        header = _read_header(path)  # before PyTorch is imported, so that a wrong file is refused at once
        with safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118 (not a dict)
        if _checksum(tensors) != header["checksum"]:
            raise ValueError("its checksum is wrong")
        return _as_fit(header, tensors)
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise FewvosError(
            f"{path} is damaged or not a saved fit ({error}); make it again with `fewvos fit`."
        ) from error


def _read_header(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise FewvosError(f"{path} does not exist; make it with `fewvos fit EXAMPLES --out {path.name}`.")
    with safe_open(path, "np") as file:
        header = json.loads((file.metadata() or {})["fewvos"])
    if header["version"] != VERSION:
        raise FewvosError(f"{path} has format {header['version']}, and this release reads {VERSION}; upgrade fewvos.")
    return header


def _as_fit(header: dict[str, Any], tensors: Mapping[str, "Tensor"]) -> Fit:
    classes = tuple(header["classes"])
    stored: list[tuple[Any, ...]] = [
        (
            tensors[f"image/{number}"].numpy(),
            tensors[f"labels/{number}"].numpy().tobytes(),
            facts["name"],
            None if facts["speaks_for"] is None else frozenset(facts["speaks_for"]),
            facts["video"],
            facts["frame"],
        )
        for number, facts in enumerate(header["examples"])
    ]

    def examples() -> ExampleSet:
        decoded = (Example(read_picture(image.tobytes()), read_labels(mask), *rest) for image, mask, *rest in stored)
        return ExampleSet(classes, tuple(decoded))

    return Fit(
        choice=Choice(**header["choice"]),
        description=header["description"],
        runtime=header["runtime"],
        classes=classes,
        taught=tuple(header["taught"]),
        digest=header["digest"],
        state={name.removeprefix(_STATE): tensor for name, tensor in tensors.items() if name.startswith(_STATE)},
        corrections=[
            Correction(video, frame, speaks_for, mask)
            for _, mask, _, speaks_for, video, frame in stored
            if video is not None and frame is not None
        ],
        examples=examples,
    )


def _checksum(tensors: Mapping[str, "Tensor"]) -> int:
    import torch

    checksum = 0
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].reshape(-1).view(torch.uint8).numpy().data, checksum)
    return checksum
