"""How good the examples are that a search by name proposes, and what it costs on ten minutes of video.

python benchmarks/finding.py ../shared/bench proposals OUT   # their own IoU, and proposals where there is nothing
python benchmarks/finding.py ../shared/bench segment OUT     # J with the examples that `proposals` left in OUT
python benchmarks/finding.py ../shared/bench speed OUT
"""

import argparse
import itertools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import av
from inputs import measured
from tracks import Episode, Scores
from yardstick import pass_seconds

from fewvos import ExampleSet, Segmenter, find_examples
from fewvos.formats import read_examples, write_examples
from fewvos.formats.folder import read_classes
from fewvos.media.masks import read_labels
from fewvos.media.video import open_video
from fewvos.metrics import region_similarity
from fewvos.records import VOID

SCENES, VISITOR = ("bear", "blackswan", "bus", "camel", "car-shadow", "hike"), "goat"  # all encoded alike
CLIPS = 228  # of two to three seconds, each with one key frame
SEARCHED = {"bear": "often in view", VISITOR: "one visit of two seconds", "giraffe": "never in view"}


class Search(NamedTuple):
    episode: str
    track: str
    name: str
    video: Path
    truth: list[Path]
    present: bool


def searches(root: Path, tracks: Sequence[str]) -> Iterator[Search]:
    for entry in json.loads((root / "episodes.json").read_text(encoding="utf-8")):
        if entry["track"] in tracks:
            (name,), video = read_classes(root / "examples" / entry["examples"]), entry["video"]
            truth = sorted((root / "truth" / video).glob("*.png"))
            yield Search(entry["name"], entry["track"], name, root / f"videos/{video}.mp4", truth, entry["present"])


def propose(search: Search, out: Path, scores: Scores) -> None:
    proposals = find_examples([search.name], [search.video])
    scores.note(f"{search.track} episodes with a proposal", "", [bool(proposals)])
    overlaps = []
    for proposal in proposals if search.present else ():
        truth = read_labels(search.truth[proposal.frame])
        overlaps.append(region_similarity((proposal.example.labels == 1) & (truth != VOID), truth == 1))
    scores.note(f"{search.track} IoU", search.name, overlaps)
    print(search.episode, len(proposals), *(f"{100 * overlap:.0f}" for overlap in overlaps), flush=True)
    if proposals:
        write_examples(out / search.episode, ExampleSet((search.name,), tuple(each.example for each in proposals)))


def segment(search: Search, out: Path, scores: Scores) -> None:
    if not (out / search.episode).exists():
        scores.note(f"{search.track} J", search.name, [0])
        return
    examples, truth = read_examples(out / search.episode), list(map(read_labels, search.truth))
    frames = [frame.image for frame in open_video(search.video).frames()]
    masks = [prediction.labels for prediction in Segmenter.fit(examples).segment(frames)]
    for each in (scores, own := Scores()):
        each.add(Episode(search.track, examples, frames, truth, search.present), masks)
    print(search.episode, own.figures(), flush=True)


def write_ten_minutes(root: Path, path: Path) -> None:
    """Joins the clips' packets as they are."""
    names = list(itertools.islice(itertools.cycle(SCENES), CLIPS))
    names.insert(CLIPS // 3, VISITOR)
    with av.open(path, "w") as joined, av.open(root / f"videos/{VISITOR}.mp4") as first:
        stream, start = joined.add_stream_from_template(first.streams.video[0]), 0
        for name in names:
            with av.open(root / f"videos/{name}.mp4") as clip:
                for packet in (each for each in clip.demux(video=0) if each.size):
                    packet.pts, packet.dts, packet.stream = packet.pts + start, packet.dts + start, stream
                    joined.mux(packet)
                start += clip.streams.video[0].duration


def speed(root: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    write_ten_minutes(root, video := out / "ten-minutes.mp4")
    unit = pass_seconds()
    print(f"One pass takes {unit:.3f} s. Start-up is included.\n| Name | Examples | Passes | CPU seconds | MB |")
    for name, case in SEARCHED.items():
        usage = measured("find", name, video, "--out", out / name)
        figures = len(list((out / name).glob("masks/*"))), usage.seconds / unit, usage.cpu_seconds
        print(f"| {case} |", *(f"{figure:.0f} |" for figure in (*figures, usage.peak_megabytes)), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("root", type=Path)
    parser.add_argument("measure", choices=["proposals", "segment", "speed"])
    parser.add_argument("out", type=Path, help="a new folder, except for `segment`")
    parser.add_argument("--tracks", nargs="+")
    options = parser.parse_args()
    if options.measure == "speed":
        speed(options.root, options.out)
        return
    step, tracks = (propose, ["stills", "absent"]) if options.measure == "proposals" else (segment, ["stills"])
    scores = Scores()
    for search in searches(options.root, options.tracks or tracks):
        step(search, options.out, scores)
    print(scores.figures())


if __name__ == "__main__":
    main()
