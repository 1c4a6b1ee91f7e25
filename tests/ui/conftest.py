import multiprocessing
import threading
from contextlib import ExitStack, closing

import pytest
import uvicorn
from fastapi.testclient import TestClient
from playwright.sync_api import sync_playwright
from support import write_video
from ui_scene import ByColour, scene
from ui_support import CHROMIUM, Api, User, launch

from fewvos.ui.server import create_app, listen
from fewvos.ui.worker import serve_tasks
from fewvos.ui.workspace import Workspace


@pytest.fixture(scope="session")
def footage(tmp_path_factory):
    """Two short videos of coloured boxes, as the bytes of their files."""
    folder = tmp_path_factory.mktemp("footage")
    videos = {"yard.mp4": range(12), "lane.mp4": range(11, 3, -1)}
    return {name: write_video(folder / name, map(scene, frames)).read_bytes() for name, frames in videos.items()}


@pytest.fixture
def folder(tmp_path, footage):
    (tmp_path / "videos").mkdir()
    for name, content in footage.items():
        (tmp_path / "videos" / name).write_bytes(content)
    return tmp_path / "videos"


class WorkerThread(threading.Thread):
    """The worker within the test's process, where it takes the test's method."""

    def __init__(self):
        self.ours, self.theirs = multiprocessing.Pipe()
        super().__init__(target=serve_tasks, args=[self.theirs], daemon=True)
        self.start()

    def kill(self):
        """A thread cannot be killed. It is left waiting."""


@pytest.fixture
def method(monkeypatch):
    """Runs and jobs of this test use `ByColour`, whose hooks it may set."""
    own = type("ByColour", (ByColour,), {})
    monkeypatch.setattr("fewvos.segmenter.segmenter.create_method", own)
    monkeypatch.setattr("fewvos.ui.jobs.spawn_worker", lambda: (worker := WorkerThread(), worker.ours))
    return own


@pytest.fixture
def start(folder, method):
    """Starts the server's application in this process, in place of the one before."""
    with ExitStack() as stack:

        def start(**options):
            stack.close()
            workspace = stack.enter_context(closing(Workspace(folder, **options)))
            return Api(stack.enter_context(TestClient(create_app(workspace), "http://127.0.0.1:8714")), workspace)

        yield start


@pytest.fixture
def api(start):
    return start()


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def visit(browser):
    """Opens a tab on the workspace of an `Api`. No tab may have met a fault in the page's code."""
    users, addresses = [], {}
    with ExitStack() as stack:

        def visit(api):
            if api not in addresses:
                listener = stack.enter_context(listen(0))
                server = uvicorn.Server(uvicorn.Config(create_app(api.workspace), log_level="warning", ws="none"))
                thread = threading.Thread(target=server.run, args=[[listener]])
                addresses[api] = f"http://127.0.0.1:{listener.getsockname()[1]}/"
                thread.start()
                stack.callback(thread.join)
                stack.callback(setattr, server, "should_exit", True)
            users.append(User(browser, addresses[api]))
            stack.callback(users[-1].page.close)
            return users[-1]

        yield visit
    assert not [fault for user in users for fault in user.errors]
