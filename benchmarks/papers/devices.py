"""How far the published methods' masks on a GPU agree with those on the CPU in float32.

python -m benchmarks papers devices ../shared/bench WORK    # after short_training.py has filled WORK
"""

import argparse
from pathlib import Path

import numpy as np

from fewvos.backbones.runtime import Runtime
from fewvos.formats import read_examples
from fewvos.media.video import open_video
from fewvos.methods import create_method
from fewvos.methods.protocol import Choice
from fewvos.methods.streaming import stream
from fewvos.metrics import region_similarity


def masks(choice, runtime, bench):
    method = create_method(choice, runtime)
    method.fit(read_examples(bench / "examples" / "bear-stills"))
    frames = open_video(bench / "videos" / "bear.mp4").frames(0, 5)
    return np.stack([estimate.labels > 0 for _, estimate in stream(method, frames)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--pretrained", help="a folder that holds the pretrained networks")
    options = parser.parse_args()
    choices = {
        backbone: Choice("tti", weights=options.pretrained, settings={"backbone": backbone})
        for backbone in ("dinov2-small", "resnet50")
    }
    choices["shipped danet"] = Choice("danet", weights=options.pretrained)
    for name in ("pspnet", "danet", "fan", "pfenet", "pmms", "ppnet"):
        if (weights := options.work / name / "last.safetensors").exists():
            choices[name] = Choice("tti" if name == "pspnet" else name, weights=str(weights))
    for name, choice in choices.items():
        expected = masks(choice, Runtime.choose("cpu", "float32"), options.bench)
        for precision in ("float32", "auto"):
            runtime = Runtime.choose(options.device, precision)
            agreement = region_similarity(masks(choice, runtime, options.bench), expected)
            print(f"{name} on {runtime.name}: IoU {agreement:.4f}; {expected.mean():.0%} is marked", flush=True)
