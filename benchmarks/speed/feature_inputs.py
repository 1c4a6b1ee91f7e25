"""A small and a large input for every feature, from footage that nothing was tuned on: a cartoon rabbit."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from fewvos import Example, ExampleSet, Frame, Segmenter, export_results, find_results, segment_videos
from fewvos.backbones.runtime import Runtime
from fewvos.backbones.sam import load_sam
from fewvos.demo import footage
from fewvos.formats.folder import save_example
from fewvos.media.images import write_picture
from fewvos.media.mp4 import write_mp4
from fewvos.media.video import open_video
from fewvos.methods import method_class
from fewvos.papers.networks.canvas import LETTERBOX
from fewvos.papers.networks.checkpoints import Checkpoint, save_checkpoint

DATA_SETS = ("coco", "cvat", "yolo", "labelme", "voc")
TRAINED = ("danet", "fan", "pfenet", "pmms", "ppnet")
RABBIT = (0.38, 0.55)  # a point on it, in the last frames


@dataclass(frozen=True)
class Inputs:
    folder: Path
    width: int
    frames: int
    shots: int
    canvas: str  # for training

    @property
    def height(self) -> int:
        return self.width * 9 // 16

    @property
    def video(self) -> Path:
        return self.folder / "rabbit.mp4"

    @property
    def examples(self) -> Path:
        return self.folder / "examples"

    @property
    def results(self) -> Path:
        return self.folder / "results"

    def data_set(self, name: str) -> Path:
        return self.examples if name == "masks" else self.folder / "sets" / name

    def checkpoint(self, method: str) -> Path | None:
        return self.folder.parent / f"{method}.safetensors" if method in TRAINED else None

    def make(self) -> None:
        """Once. The masks are model-labelled: SAM outlines one frame, and the engine does the rest."""
        if (self.folder / "made").exists():
            return
        shutil.rmtree(self.folder, ignore_errors=True)
        source = open_video(footage("bigbuckbunny")).frames(132 - self.frames)
        pictures = [cv2.resize(frame.image, (self.width, self.height)) for frame in source]
        write_mp4(self.video, (Frame(index, index / 25, picture) for index, picture in enumerate(pictures)))
        sam, box = load_sam(Runtime.choose()), np.multiply((0.13, 0.08, 0.53, 0.98), (self.width, self.height) * 2)
        outline = sam.outline(sam.embed(pictures[-1]), box=box.tolist()).astype(np.uint8)
        segmenter = Segmenter.fit(ExampleSet(("rabbit",), (Example(pictures[-1], outline),)), preset="fast")
        segment_videos(segmenter, self.video, self.results, threshold=0)
        (results,) = find_results(self.results)
        masks = [results.labels(row) for row in results.rows]
        for index in np.linspace(self.frames - 1, 0, self.shots, dtype=int):
            save_example(self.examples, ("rabbit",), Example(pictures[index], masks[index], str(index)))
        for name in DATA_SETS:
            export_results(self.results, format=name, out=self.data_set(name))
        _write_label_studio(self.data_set("label-studio"), pictures, masks)
        for method in TRAINED:  # random weights take as long as trained ones
            network = method_class(method).network_class(
                "standard" if method in ("pmms", "ppnet") else "deep", ["base"]
            )
            save_checkpoint(self.checkpoint(method), Checkpoint(method, network.state_dict(), LETTERBOX, ("base",)))
        (self.folder / "made").touch()


def _write_label_studio(folder: Path, pictures: list[np.ndarray], masks: list[np.ndarray]) -> None:
    folder.mkdir(parents=True)
    tasks = []
    for index, (picture, mask) in enumerate(zip(pictures, masks, strict=True)):
        write_picture(folder / f"{index}.jpg", picture)
        rings = [ring[:, 0] for ring in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]]
        values = [{"points": (100 * ring / mask.shape[::-1]).tolist(), "polygonlabels": ["rabbit"]} for ring in rings]
        kind = {"type": "polygonlabels", "original_width": mask.shape[1], "original_height": mask.shape[0]}
        regions = [kind | {"value": value} for value in values if len(value["points"]) > 2]
        tasks.append({"data": {"image": f"{index}.jpg"}, "annotations": [{"result": regions}]})
    (folder / "tasks.json").write_text(json.dumps(tasks))
