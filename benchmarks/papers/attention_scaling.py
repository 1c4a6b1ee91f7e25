"""Figures 6 and 7 of the DANet paper: memory and time of DANet and FAN as shots and frames grow from 5 to 40.

    python -m benchmarks papers attention_scaling measure figures.json [--size 65x113]
    python -m benchmarks papers attention_scaling draw figures.json docs/images/attention-scaling.png

As in the paper, all frames form one clip and the time includes encoding the support. "explicit" builds the
attention matrices, as the paper's program does; "fused" is what fewvos runs. Weights and pictures are random.
"""

import argparse
import json
import re
import time
from contextlib import nullcontext
from pathlib import Path

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from fewvos.backbones.runtime import Runtime
from fewvos.papers.methods.danet.network import DomainAgentNetwork, FullAttentionNetwork
from fewvos.papers.networks.canvas import LETTERBOX, Canvas
from fewvos.papers.networks.layers import for_inference, network_input

COUNTS = (5, 10, 20, 30, 40)
TIMED_SHOTS = (5, 20, 40)
NETWORKS = {"DANet": DomainAgentNetwork, "FAN": FullAttentionNetwork}


def cost(network, shots, frames, canvas, runtime):
    """Seconds, the best of three, and peak gigabytes: the GPU's, or on Linux the process's."""
    on_gpu = runtime.device.type == "cuda"
    pictures = network_input(torch.randint(256, (shots + frames, *canvas.shape, 3), dtype=torch.uint8), runtime)
    masks = torch.ones(1, shots, *canvas.shape, device=runtime.device)  # the worst case: no background to merge
    if on_gpu:
        torch.cuda.reset_peak_memory_stats()
    else:
        Path("/proc/self/clear_refs").write_text("5")
    seconds = []
    for _ in range(3):
        started = time.perf_counter()
        network.segment({0: pictures[shots:]}, network.encode_support({0: pictures[:shots]}, masks)).sum().item()
        seconds.append(time.perf_counter() - started)
    if on_gpu:
        return min(seconds), torch.cuda.max_memory_allocated() / 1e9
    return min(seconds), int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e6


def measure(path, size):
    runtime, rows = Runtime.choose(), []
    cases = sorted({(count, count) for count in COUNTS} | {(k, count) for k in TIMED_SHOTS for count in COUNTS})
    for name, network_class in NETWORKS.items():
        network = for_inference(network_class("deep"), runtime)
        for kernel in ("fused", "explicit"):
            with sdpa_kernel(SDPBackend.MATH) if kernel == "explicit" else nullcontext():
                for shots, frames in cases:
                    seconds, gigabytes = cost(network, shots, frames, Canvas.parse(size), runtime)
                    row = {"shots": shots, "frames": frames, "seconds": seconds, "gigabytes": gigabytes}
                    rows.append({"network": name, "kernel": kernel} | row)
    machine = torch.cuda.get_device_name() if runtime.device.type == "cuda" else "CPU"
    path.write_text(json.dumps({"title": f"{size}, {machine}, {runtime.precision}", "rows": rows}))


def draw(path, picture):
    from matplotlib.figure import Figure

    measured = json.loads(path.read_text())
    figure = Figure((13, 4), layout="constrained")
    memory, *times = figure.subplots(1, 3)
    for name, colour in zip(NETWORKS, ("tab:blue", "tab:orange"), strict=True):
        for kernel, style, axes in zip(("explicit", "fused"), ("--", "-"), times, strict=True):
            rows = [row for row in measured["rows"] if (row["network"], row["kernel"]) == (name, kernel)]
            gigabytes = [row["gigabytes"] for row in rows if row["shots"] == row["frames"]]
            memory.plot(COUNTS, gigabytes, style, color=colour, marker="o", label=f"{name}, {kernel}")
            for shots, marker in zip(TIMED_SHOTS, "os^", strict=True):
                each = [1000 * row["seconds"] / row["frames"] for row in rows if row["shots"] == shots]
                axes.plot(COUNTS, each, color=colour, marker=marker, label=f"{name}, {shots} shots")
            axes.set(title=f"Time, {kernel} attention (figure 7)", xlabel="frames", ylabel="milliseconds a frame")
    memory.set(title="Memory (figure 6)", xlabel="shots, and as many frames", ylabel="gigabytes at the peak")
    for axes in figure.axes:
        axes.set_ylim(bottom=0)
        axes.grid(alpha=0.3)
    memory.legend(fontsize=8, handlelength=4)
    figure.legend(*times[0].get_legend_handles_labels(), loc="outside right center", fontsize=8)
    figure.suptitle(measured["title"])
    figure.savefig(picture, dpi=90)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=("measure", "draw"))
    parser.add_argument("figures", type=Path)
    parser.add_argument("picture", type=Path, nargs="?", default="attention-scaling.png")
    parser.add_argument("--size", default=LETTERBOX)
    options = parser.parse_args()
    measure(options.figures, options.size) if options.action == "measure" else draw(options.figures, options.picture)
