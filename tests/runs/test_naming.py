import errno
import tempfile
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import noise, write_examples, write_frames, write_video

from fewvos import FewvosError, find_results, segment_videos
from fewvos.runs import name_videos


def touch(top, names):
    for name in names:
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).touch()
    return [top / name for name in names]


def named(top, given, **options):
    sources = name_videos([top / each for each in given], top / "out", **options)
    return {source.path.relative_to(top).as_posix(): source.name for source in sources}


@pytest.mark.parametrize(
    ("expected", "given"),
    [
        ({"a/clip.mp4": "clip", "b/walk.v2.mov": "walk.v2"}, None),
        ({"a/clip.mp4": "a/clip", "b/clip.mp4": "b/clip"}, None),
        ({"clip.mp4": "clip-mp4", "clip.mov": "clip-mov"}, None),
        ({"a/clip.mp4": "a/clip-mp4", "a/clip.mov": "a/clip-mov", "b/clip.mp4": "b/clip"}, None),
        ({"cards/1/IMG.AVI": "1/IMG", "cards/2/IMG.AVI": "2/IMG"}, ["cards"]),
        ({"1/DCIM/IMG.AVI": "1/DCIM/IMG", "2/DCIM/IMG.AVI": "2/DCIM/IMG"}, ["1", "2"]),
        ({"top/a.mp4": "a", "top/a/masks.mp4": "a/masks_"}, ["top"]),
        ({"...mp4": "video", '猫 <b>&" é.mp4': '猫 <b>&" é'}, None),
        ({"top/a/clip.mp4": "a/clip"}, ["top/a/clip.mp4", "top", "top/a/../a/clip.mp4"]),
    ],
)
def test_names(tmp_path, expected, given):
    touch(tmp_path, expected)
    given = given or list(expected)
    assert named(tmp_path, given) == named(tmp_path, given[::-1]) == expected


paths = st.builds(
    "{}{}{}".format,
    st.sampled_from(["", "a/", "A/", "b/a/"]),
    st.sampled_from(["clip", "Clip", "clip-mp4", "é", "e\u0301", "a"]),
    st.sampled_from([".mp4", ".MP4", ".mov"]),
)


@settings(max_examples=40)
@given(st.lists(paths, min_size=2, max_size=8, unique=True), st.randoms())
def test_names_never_collide_and_ignore_the_order(files, random):
    with tempfile.TemporaryDirectory() as folder:
        touch(Path(folder), files)
        names = named(Path(folder), files)
        assert names == named(Path(folder), random.sample(files, len(files)))
    assert len({unicodedata.normalize("NFC", name).casefold() for name in names.values()}) == len(files)


def test_a_video_keeps_its_results_when_a_namesake_joins_it(simple, tmp_path):
    first = write_video(tmp_path / "clip.mp4", map(noise, range(3)))
    segment_videos(simple, first, tmp_path / "out")
    second = write_video(tmp_path / "clip.mov", map(noise, range(4)))
    outcomes = segment_videos(simple, [second, first], tmp_path / "out")
    assert [(each.name, each.status) for each in outcomes] == [("clip-mov", "done"), ("clip", "skipped")]
    assert [(each.name, len(each.rows)) for each in find_results(tmp_path / "out")] == [("clip", 3), ("clip-mov", 4)]


def test_the_results_and_the_examples_are_not_taken_for_footage(tmp_path):
    touch(tmp_path, ["clip.mp4", "out/overlay.mp4"])
    write_frames(tmp_path / "out" / "clip" / "candidates", [noise(0)])
    assert named(tmp_path, ["."], ignore=[write_examples(tmp_path / "examples")]) == {"clip.mp4": "clip"}


@pytest.mark.parametrize("windows", [False, True])
def test_names_that_windows_refuses_change_only_where_the_disk_refuses_them(tmp_path, monkeypatch, windows):
    def refuse(**_):
        raise OSError(errno.EINVAL, "Invalid argument")

    names = {"CON": "CON_", "aux.1/com1": "aux_.1/com1_", "12:30": "12_30", "end.": "end_", "console": "console"}
    touch(tmp_path, [f"{name}.mp4" for name in names])
    if windows:
        monkeypatch.setattr(tempfile, "mkdtemp", refuse)
    assert named(tmp_path, ["."]) == {f"{name}.mp4": safe if windows else name for name, safe in names.items()}


def test_a_search_that_finds_nothing_says_what_it_met(tmp_path):
    touch(tmp_path, ["cells.czi"])
    with pytest.raises(FewvosError, match=r"cells\.czi is a microscope's own format"):
        name_videos([tmp_path], tmp_path / "out")
