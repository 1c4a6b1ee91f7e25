from contextlib import ExitStack, closing

import pytest
from fastapi.testclient import TestClient
from support import BIKES, pictures, write_video
from ui_support import Api

from fewvos.ui.app import create_app
from fewvos.ui.workspace import Workspace


@pytest.fixture(scope="session")
def footage(tmp_path_factory):
    """Two short clips of real people, as the bytes of their files."""
    folder = tmp_path_factory.mktemp("footage")
    clips = {"car.mp4": pictures(stop=12), "street.mp4": pictures(BIKES, 30, 42)}
    return {name: write_video(folder / name, images).read_bytes() for name, images in clips.items()}


@pytest.fixture
def folder(tmp_path, footage):
    (tmp_path / "videos").mkdir()
    for name, content in footage.items():
        (tmp_path / "videos" / name).write_bytes(content)
    return tmp_path / "videos"


@pytest.fixture
def start(folder):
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
