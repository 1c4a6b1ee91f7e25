"""How long the page takes from a click or a seek to the new picture, in Chromium on the same cores as the server.

The video is ten minutes of H.264 with a key frame every 250 frames, x264's default; cameras make one every 15 to 60.
Everything is timed once with nothing else going on, and once during a run on that video.

    python -m benchmarks ui latency [--height 480] [--keys-every 250] [--rounds 8]
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np
from playwright.sync_api import sync_playwright

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from support import BUNNY, pictures, scaled
from ui_support import Server, User, launch

RATE, GROUP, FRAMES = 25, 250, 15_000
# From the input event to the frame after the one in which the answer is drawn.
STOPWATCH = """async () => {
  const { state, watch, keyOf } = await import("./js/store.js");
  window.timed = (kind) => { window.outcome = new Promise((resolve) => addEventListener(kind, (event) => {
    const before = state.canvas.drawing;
    watch(["canvas"], () => {
      const { waiting, canvas, target } = state;
      if (waiting || keyOf(canvas.subject) !== keyOf(target)) return;
      if (kind === "pointerdown" && canvas.drawing === before) return;
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - event.timeStamp)));
    });
  }, { once: true, capture: true })); };
}"""


def write_long_video(path: Path, width: int, height: int, keys_every: int) -> None:
    """Ten seconds are encoded, and their packets are repeated."""
    there_and_back = [scaled(image, width, height) for image in pictures(BUNNY, 0, GROUP // 2)]
    with av.open(path, "w") as container:
        options = {"preset": "veryfast", "sc_threshold": "0", "g": str(keys_every)}
        stream = container.add_stream("libx264", RATE, options, width=width, height=height)
        images = islice(cycle(there_and_back + there_and_back[::-1]), GROUP)
        packets = [packet for image in images for packet in stream.encode(av.VideoFrame.from_ndarray(image))]
        stored = [
            (bytes(each), each.pts, each.dts, each.is_keyframe, each.time_base) for each in packets + stream.encode()
        ]
        for start in range(0, FRAMES, GROUP):
            for data, shown, decoded, is_key, time_base in stored:
                packet = av.Packet(data)
                packet.stream, packet.time_base, packet.is_keyframe = stream, time_base, is_key
                packet.pts, packet.dts, packet.duration = start + shown, start + decoded, 1
                container.mux(packet)


def measure(user: User, size: tuple[int, int], rounds: int, offsets: Iterator[int]) -> dict[str, list[float]]:
    page, times = user.page, defaultdict(list)
    timeline = page.locator("#timeline").bounding_box()

    def timed(name, event, action, *arguments):
        page.evaluate("timed", event)
        action(*arguments)
        times[name].append(page.evaluate("outcome"))

    def seek():
        timed("Seek", "pointerdown", page.mouse.click, timeline["x"] + next(offsets), timeline["y"] + 40)

    for turn in range(rounds):
        seek()
        page.wait_for_timeout(100)
        seek()
        page.wait_for_timeout(1000 * (turn % 2))
        name = "First click, a second after the seek" if turn % 2 else "First click, straight after the seek"
        for point in ((0.3, 0.5), (0.3, 0.7), (0.28, 0.3)):
            timed(name, "pointerup", user.click, *np.multiply(point, size))
            page.wait_for_timeout(250)
            name = "Further click"
        page.keyboard.press("Control+z")
        user.settle()
    return times


def frames_a_second(user: User) -> float:
    user.open("long", 1000)
    user.press("Space")
    user.page.wait_for_timeout(3000)
    user.press("Space")
    return (user.state("state.target.frame") - 1000) / 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--height", type=int, default=480)
    parser.add_argument("--keys-every", type=int, default=GROUP)
    parser.add_argument("--rounds", type=int, default=8, choices=range(2, 13), metavar="2..12")
    parser.add_argument("--video", type=Path, help="where to keep the video for the next time")
    given = parser.parse_args()
    size = 2 * round(given.height * 8 / 9), given.height

    # Far enough apart on the timeline that no click snaps to a frame which SAM has seen already.
    offsets = iter(np.random.default_rng(0).permutation(range(90, 800, 14)).tolist())

    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        video = given.video or Path(scratch, ".long.mp4")
        if not video.exists():
            write_long_video(video, *size, given.keys_every)
        Path(scratch, "long.mp4").write_bytes(video.read_bytes())
        server = Server(Path(scratch))
        try:
            user = User(launch(playwright), server.address)
            user.add_class("rabbit")
            user.open("long", 0)
            user.click(0.3 * size[0], 0.5 * size[1])
            user.settle()
            user.page.evaluate(STOPWATCH)
            user.page.wait_for_timeout(2000)
            idle, idle_rate = measure(user, size, given.rounds, offsets), frames_a_second(user)
            user.page.select_option("#preset", "balanced")
            user.page.click("#run-all")
            user.until("state.project.job?.done")
            busy, busy_rate = measure(user, size, given.rounds, offsets), frames_a_second(user)
            assert user.state("state.project.job.state") == "running"
        finally:
            server.kill()

    print(f"| {size[0]}x{size[1]}, ms: median (slowest) | Idle | During a run |\n|---|---|---|")
    for name in idle:
        print(f"| {name} |", *(f"{np.median(times[name]):.0f} ({max(times[name]):.0f}) |" for times in (idle, busy)))
    print(f"| Playback, of {RATE} frames a second | {idle_rate:.0f} | {busy_rate:.0f} |")


if __name__ == "__main__":
    main()
