import socket

import pytest
from support import noise, write_examples, write_frames

from fewvos.cli.app import run
from fewvos.errors import FewvosError
from fewvos.ui.server import listen
from fewvos.ui.workspace import Workspace


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "other.example"},
        {"host": "localhost.other.example:8714"},
        {"host": "other.example:8714", "origin": "http://other.example:8714"},
        {"origin": "http://other.example"},
        {"origin": "http://127.0.0.1:9999"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
)
def test_other_hosts_and_origins_are_refused(api, folder, headers):
    assert api.client.get("/api/picture?video=yard.mp4", headers=headers).status_code == 403
    assert api.client.post("/api/classes/add", json={"name": "x"}, headers=headers).status_code == 403
    assert not (folder / "examples").exists()


def test_the_page_opens_by_either_name_on_any_port_and_loads_nothing_foreign(api):
    for host in ("localhost:9000", "127.0.0.1:8714"):
        response = api.client.get("/", headers={"host": host, "sec-fetch-site": "cross-site"})
        assert response.status_code == 200
        assert response.headers["content-security-policy"].startswith("default-src 'self';")


def test_names_are_not_paths(api, folder, footage):
    (folder.parent / "private.mp4").write_bytes(footage["yard.mp4"])
    for name in ("../private.mp4", str(folder.parent / "private.mp4")):
        assert "no video" in api.refusal("GET", "picture", params={"video": name})
        assert "no example" in api.refusal("GET", "picture", params={"example": name})
        assert "no video" in api.refusal("GET", "filmstrip", params={"video": name, "stills": 2})
    assert api.client.get("/%2e%2e/app.py").status_code == 404
    assert "no format" in api.refusal("POST", "export", json={"format": "../x"})


def test_links_out_of_the_folder_are_not_followed(start, folder, footage):
    outside = write_frames(folder.parent / "outside", [noise(0)])
    (outside / "private.mp4").write_bytes(footage["yard.mp4"])
    (folder / "link.mp4").symlink_to(outside / "private.mp4")
    (folder / "linked folder").symlink_to(outside)
    (write_frames(folder / "frames", [noise(1)]) / "frame_1.png").symlink_to(outside / "frame_0.png")
    api = start()
    assert [video["name"] for video in api.project()["videos"]] == ["lane.mp4", "link.mp4", "yard.mp4", "frames"]
    assert [each["name"] for each in api.project()["left_out"]["files"]] == ["linked folder"]
    for name in ("link.mp4", "frames"):
        assert "outside the folder" in api.refusal("GET", "picture", params={"video": name})


def test_an_example_that_links_out_of_the_folder_is_refused(folder):
    picture = write_examples(folder / "examples") / "images" / "carphone.png"
    picture.symlink_to(picture.rename(folder.parent / "private.png"))
    with pytest.raises(FewvosError, match="outside the folder"):
        Workspace(folder)


def test_a_second_server_on_the_folder_is_refused(api, folder):
    with pytest.raises(FewvosError, match="Another `fewvos ui`"):
        Workspace(folder)


def test_it_listens_on_loopback_only():
    with listen(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


def test_the_command_names_what_is_wrong(folder, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        cases = [
            ([folder / "missing"], "does not exist"),
            ([folder / "yard.mp4"], "is a file"),
            ([folder, "--save-in", folder / "yard.mp4"], "Nothing can be saved"),
            ([folder, "--port", taken.getsockname()[1]], "is in use"),
        ]
        for arguments, message in cases:
            assert run(["ui", *map(str, arguments)]) == 1
            assert message in capsys.readouterr().err
