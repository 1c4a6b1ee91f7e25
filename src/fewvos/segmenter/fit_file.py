"""The .fewvos file: safetensors that hold a method's state and the examples as PNG, under a JSON header."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from fewvos.errors import FewvosError
from fewvos.files import drafting, rename, set_aside
from fewvos.media.images import read_picture
from fewvos.media.masks import encode_labels, encode_objects, read_labels, read_objects
from fewvos.methods.protocol import Choice
from fewvos.records import Example, ExampleSet
from fewvos.scoring.signatures import signature
from fewvos.segmenter.fit import Correction, Fit

if TYPE_CHECKING:
    from torch import Tensor

SUFFIX = ".fewvos"
VERSION = 2  # version 1 lacks the objects, the groups and the signatures
_STATE = "state/"
_EXAMPLE_FACTS = ("name", "speaks_for", "video", "frame", "group")
_DAMAGE = (SafetensorError, ValueError, KeyError, TypeError)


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
        if example.objects is not None:
            tensors[f"objects/{number}"] = torch.frombuffer(
                bytearray(encode_objects(example.objects)), dtype=torch.uint8
            )
    header = {
        "version": VERSION,
        "choice": asdict(fit.choice),
        **{
            name: getattr(fit, name) for name in ("description", "runtime", "classes", "taught", "digest", "signatures")
        },
        "examples": [{name: getattr(each, name) for name in _EXAMPLE_FACTS} for each in examples],
        "checksum": _checksum(tensors),
    }
    with drafting(path.parent) as draft:
        draft.write_bytes(save(tensors, {"fewvos": json.dumps(header, default=sorted)}))
        if path.exists():
            try:
                _read_header(path)
            except (FewvosError, *_DAMAGE):
                set_aside(path)
        rename(draft, path)


def read_fit(path: Path) -> Fit:
    try:
        header = _read_header(path)  # before PyTorch is imported, so that a wrong file is refused at once
        with safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118 (not a dict)
        if _checksum(tensors) != header["checksum"]:
            raise ValueError("its checksum is wrong")
        return _as_fit(header, tensors)
    except _DAMAGE as error:
        raise FewvosError(
            f"{path} is damaged or not a saved fit ({error}); make it again with `fewvos fit`."
        ) from error


def _read_header(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise FewvosError(f"{path} does not exist; make it with `fewvos fit EXAMPLES --out {path.name}`.")
    with safe_open(path, "np") as file:
        header = json.loads((file.metadata() or {})["fewvos"])
    if header["version"] not in (1, VERSION):
        raise FewvosError(f"{path} has format {header['version']}, and this release reads {VERSION}; upgrade fewvos.")
    return header


def _as_fit(header: dict[str, Any], tensors: Mapping[str, "Tensor"]) -> Fit:
    classes = tuple(header["classes"])
    files = {name: tensor.numpy() for name, tensor in tensors.items() if not name.startswith(_STATE)}
    stored = [_StoredExample.of(number, facts, files) for number, facts in enumerate(header["examples"])]

    def examples() -> ExampleSet:
        return ExampleSet(classes, tuple(each.decode() for each in stored))

    signatures = header.get("signatures") or [signature(each.image) for each in examples().examples]
    return Fit(
        choice=Choice(**header["choice"]),
        description=header["description"],
        runtime=header["runtime"],
        classes=classes,
        taught=tuple(header["taught"]),
        digest=header["digest"],
        state={name.removeprefix(_STATE): tensor for name, tensor in tensors.items() if name.startswith(_STATE)},
        corrections=[correction for each in stored if (correction := each.correction())],
        examples=examples,
        signatures=tuple(signatures),
    )


class _StoredExample(NamedTuple):
    """With its arrays still PNG files."""

    facts: dict[str, Any]
    image: NDArray[np.uint8]
    labels: bytes
    objects: bytes | None

    @classmethod
    def of(cls, number: int, facts: Mapping[str, Any], files: Mapping[str, NDArray[np.uint8]]) -> "_StoredExample":
        known = {name: facts.get(name) for name in _EXAMPLE_FACTS}
        known["speaks_for"] = None if facts["speaks_for"] is None else frozenset(facts["speaks_for"])
        objects = files[name].tobytes() if (name := f"objects/{number}") in files else None
        return cls(known, files[f"image/{number}"], files[f"labels/{number}"].tobytes(), objects)

    def decode(self) -> Example:
        objects = read_objects(self.objects) if self.objects else None
        return Example(read_picture(self.image.tobytes()), read_labels(self.labels), objects=objects, **self.facts)

    def correction(self) -> Correction | None:
        video, frame, speaks_for = (self.facts[name] for name in ("video", "frame", "speaks_for"))
        return (
            None if video is None or frame is None else Correction(video, frame, speaks_for, self.labels, self.objects)
        )


def _checksum(tensors: Mapping[str, "Tensor"]) -> int:
    import torch

    checksum = 0
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].reshape(-1).view(torch.uint8).numpy().data, checksum)
    return checksum
