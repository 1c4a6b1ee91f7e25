"""Passes a frame of the published methods at 5 shots, from decoding to the PNG's bytes.

    python -m benchmarks papers speed ../shared/bench [METHOD...] [--device cuda] [--memory]

ResNets have random weights and the papers' 241x425. "solver" is TTI's optimisation alone, on 512x31x54 features.
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import torch
import torch.nn.functional as F

from benchmarks.yardstick import pass_seconds
from fewvos.backbones.runtime import Runtime
from fewvos.formats import read_examples
from fewvos.media.masks import encode_labels
from fewvos.media.video import open_video
from fewvos.methods import create_method, method_class
from fewvos.methods.protocol import Choice
from fewvos.methods.streaming import stream
from fewvos.papers.methods.tti.classifiers import Query, Support
from fewvos.papers.methods.tti.settings import TTISettings
from fewvos.papers.methods.tti.solver import solve
from fewvos.papers.networks.canvas import LETTERBOX
from fewvos.papers.networks.checkpoints import Checkpoint, save_checkpoint
from fewvos.papers.networks.pspnet import PSPNet

NETWORKS = ("pspnet", "danet", "fan", "pfenet", "pmms", "ppnet")
READY = {"danet:shipped": {}, "tti": {}, "repri": {}, "tti:resnet50": {"backbone": "resnet50"}}


def fitted(name, bench, runtime, pretrained):
    with tempfile.TemporaryDirectory() as folder:
        if name in READY:
            choice = Choice(name.partition(":")[0], weights=pretrained, settings=READY[name])
        else:
            network_class = PSPNet if name == "pspnet" else method_class(name).network_class
            tensors = network_class("standard" if name in ("pmms", "ppnet") else "deep", ["base"]).state_dict()
            save_checkpoint(path := Path(folder, "random.safetensors"), Checkpoint(name, tensors, LETTERBOX, ("base",)))
            choice = Choice("tti" if name == "pspnet" else name, weights=str(path))
        method = create_method(choice, runtime)
        method.fit(read_examples(bench / "examples" / "person-stills"))
    return method


def frame_seconds(method, bench, count):
    started = time.perf_counter()
    for _, estimate in stream(method, open_video(bench / "videos" / "parkour.mp4").frames(0, count)):
        encode_labels(estimate.labels)
    return (time.perf_counter() - started) / count


def solver_seconds(runtime, count):
    dtype = torch.float32 if runtime.dtype == torch.float16 else runtime.dtype
    inside = (torch.arange(31 * 54) < 400).float()
    positions = torch.randn(5 + count, 31 * 54, 512) + inside[:, None] * torch.randn(512) / 2
    positions = F.normalize(positions.relu(), dim=2).to(runtime.device, dtype)
    support = Support(positions[:5].flatten(0, 1), inside.repeat(5).to(runtime.device), 5)
    query = Query(positions[5:].unflatten(1, (31, 54)), torch.ones(241, 425, dtype=torch.bool, device=runtime.device))
    started = time.perf_counter()
    solve(support, query, TTISettings()).cpu()
    return (time.perf_counter() - started) / count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path)
    parser.add_argument("methods", nargs="*", default=["solver", *READY, *NETWORKS])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--precision")
    parser.add_argument("--pretrained", help="a folder that holds the pretrained networks")
    parser.add_argument("--memory", action="store_true", help="peak memory after 25, 125 and 225 frames instead")
    options = parser.parse_args()
    runtime = Runtime.choose(options.device, options.precision)
    unit = pass_seconds() if runtime.device.type == "cpu" and not options.memory else None
    print(runtime.name, f"one pass: {unit:.4f} s" if unit else "")
    for name in options.methods:
        torch.manual_seed(0)
        if name == "solver":
            seconds = [solver_seconds(runtime, TTISettings.chunk) for _ in range(2)][-1]
        else:
            method = fitted(name, options.bench, runtime, options.pretrained)
            if options.memory:
                for count in (25, 100, 100):
                    frame_seconds(method, options.bench, count)
                    print(f"{name}: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB", flush=True)
                continue
            frame_seconds(method, options.bench, 5)
            seconds = frame_seconds(method, options.bench, max(method.chunking.length, 20) if unit else 96)
        print(f"{name}: {1 / seconds:.1f} frames a second", f"{seconds / unit:.2f} passes" if unit else "", flush=True)


if __name__ == "__main__":
    main()
