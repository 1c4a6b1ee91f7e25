"""A real cluster of two nodes, on loopback."""

import os
import shutil
import signal
import socket

import pytest
from support import CARPHONE, contents, pictures, write_frames, write_video

from fewvos import FewvosError, segment_videos
from fewvos.runs.cluster import connect, on_this_machine_only
from fewvos.runs.pieces import RayWorkers

psutil = pytest.importorskip("psutil")
pytest.importorskip("ray")


@pytest.fixture(scope="module")
def cluster():
    with on_this_machine_only():
        os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112 (or they starve on a busy machine)
        from ray.cluster_utils import Cluster

        nodes = Cluster(initialize_head=True, head_node_args={"include_dashboard": False})
        try:
            nodes.add_node()
            with connect(nodes.address, "cpu") as joined:
                yield joined
        finally:
            nodes.shutdown()


def descendants():
    return psutil.Process().children(recursive=True)


def test_pieces_from_two_nodes_equal_one_process_though_a_worker_is_killed(cluster, rough_person, tmp_path):
    import ray

    short = write_video(tmp_path / "short.mp4", pictures()[:40])
    (tmp_path / "cut.mp4").write_bytes(short.read_bytes()[: short.stat().st_size * 3 // 4])
    frames = write_frames(tmp_path / "frames", pictures()[:35])
    for index in (31, 32, 34):  # at the ends of pieces
        (frames / f"frame_{index}.png").write_bytes(b"")
    videos = [shutil.copy(CARPHONE, tmp_path), tmp_path / "cut.mp4", short, frames]
    killed = []

    def kill_a_busy_worker(progress):
        for worker in descendants() if progress.frames and not killed else ():
            if worker.status() != psutil.STATUS_ZOMBIE and "ray::_call" in " ".join(worker.cmdline()):
                os.kill(worker.pid, signal.SIGKILL)
                killed.append(worker.pid)
                return

    workers = RayWorkers(cluster, rough_person, piece_frames=1)
    spread = segment_videos(rough_person, videos, tmp_path / "ray", workers=workers, on_progress=kill_a_busy_worker)
    alone = segment_videos(rough_person, videos, tmp_path / "one")
    assert killed and len(ray.nodes()) == 2
    assert [each.status for each in spread] == [each.status for each in alone] == ["done", "failed", "done", "done"]
    assert list(spread[3].unreadable) == [31, 32, 34]
    assert contents(tmp_path / "ray") == contents(tmp_path / "one")
    assert segment_videos(rough_person, short, tmp_path / "one", workers=workers)[0].status == "skipped"


def test_calls_come_back_in_order_and_errors_keep_their_words(cluster):
    def halve(number, name):
        if number % 2:
            raise FewvosError(f"{name} {number} is odd")
        return number // 2

    assert list(cluster.map(halve, range(0, 40, 2), "item")) == [(2 * half, half) for half in range(20)]
    assert [result for _, result in cluster.map(halve, [1, 2], "item", on_failure=str)] == ["item 1 is odd", 1]
    with pytest.raises(FewvosError, match=r"^item 3 is odd$"):
        list(cluster.map(halve, [3], "item"))


def test_the_nodes_keep_to_loopback_and_start_no_usage_reporter(cluster):
    running = [process for process in descendants() if process.status() != psutil.STATUS_ZOMBIE]
    sockets = [each for process in running for each in process.net_connections()]
    assert sockets and {each.laddr.ip for each in sockets} <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert not [process for process in running if "UsageStatsHead" in " ".join(process.cmdline())]


def test_an_address_where_nothing_listens_is_refused(monkeypatch):
    monkeypatch.setattr("ray.is_initialized", lambda: False)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with (
            pytest.raises(FewvosError, match="No Ray cluster answers"),
            connect(f"127.0.0.1:{closed.getsockname()[1]}"),
        ):
            pass
