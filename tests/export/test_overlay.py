"""Overlay videos and the contact sheet."""

from fractions import Fraction

import av
import numpy as np
import pytest
from export_support import DISC, NOTHING, filmed, instance, write_results
from formats_support import HEIGHT, WIDTH, disc, encode, moving, refusal, save
from support import contents

from fewvos.export import export
from fewvos.media.drawing import class_colour
from fewvos.media.sheets import contact_sheet
from fewvos.media.video import open_video
from fewvos.records import Example, ExampleSet


def test_an_overlay_shows_the_masks_on_their_frames(tmp_path):
    filmed(tmp_path, "clip", [NOTHING, disc(50, 45, 12), NOTHING])
    path = export(tmp_path / "results", format="overlay", out=tmp_path / "look.mp4").path
    for frame, picture in zip(open_video(path).frames(), moving(3, HEIGHT, WIDTH), strict=True):
        expected = 0.55 * picture[45, 50] + 0.45 * np.array(class_colour(1)) if frame.index == 1 else picture[45, 50]
        assert frame.image[45, 50] == pytest.approx(expected, abs=20)
    filmed(tmp_path, "other", [DISC])
    assert "Give a folder" in refusal(export, tmp_path / "results", format="overlay", out=tmp_path / "both.mp4")
    assert sorted(contents(export(tmp_path / "results", format="overlay", out=tmp_path / "both").path)) == [
        "clip.mp4",
        "other.mp4",
    ]


def test_an_overlay_of_odd_sized_frames(tmp_path):
    video = encode(tmp_path / "odd.mkv", moving(2, 75, 101), "ffv1", pixels="yuv420p10le")
    results = write_results(tmp_path / "odd", [disc(height=75, width=101)] * 2, source=video)
    assert open_video(export(results, format="overlay", out=tmp_path / "look.mp4").path).count_frames() == 2


def test_touching_objects_have_colours_of_their_own_and_keep_them(tmp_path):
    video = encode(tmp_path / "grey.mp4", np.full((2, HEIGHT, WIDTH, 3), 100, np.uint8))
    left, right = instance(disc(30, 45, 9)), instance(disc(49, 45, 9))
    results = write_results(tmp_path / "clip", [[left, right], [right, left]], source=video)
    overlay = open_video(export(results, format="overlay", out=tmp_path / "look.mp4").path)
    first, second = (frame.image[45, [30, 49]].astype(int) for frame in overlay.frames())
    assert np.abs(first[0] - first[1]).max() > 50
    assert np.abs(first - second).max() < 15


def test_an_overlay_keeps_the_shape_of_anamorphic_pixels(tmp_path):
    video = encode(tmp_path / "wide.mp4", moving(2, HEIGHT, WIDTH), options={"x264-params": "sar=4/3"})
    path = export(
        write_results(tmp_path / "clip", [DISC] * 2, source=video), format="overlay", out=tmp_path / "o.mp4"
    ).path
    with av.open(path) as container:
        assert container.streams.video[0].display_aspect_ratio == Fraction(16, 9)


def test_a_picture_too_large_for_players_is_scaled_down(tmp_path):
    mask = np.zeros((40, 20_000), bool)
    mask[:, 15_000:] = True
    results = write_results(
        tmp_path / "wide", [mask], source=save(tmp_path / "wide.png", np.zeros(mask.shape, np.uint8))
    )
    image = open_video(export(results, format="overlay", out=tmp_path / "look.mp4").path).frame_at(0).image
    assert image.shape == (8, 4096, 3)
    assert (image[4, 3000].max() < 20, image[4, 3100].max() > 80) == (True, True)


def test_a_time_lapse_plays_at_a_watchable_rate(tmp_path):
    results = filmed(tmp_path, "clip", [DISC] * 3, rate=Fraction(1, 600))
    overlay = open_video(export(results, format="overlay", out=tmp_path / "look.mp4").path)
    assert [frame.seconds for frame in overlay.frames()] == pytest.approx([0, 0.1, 0.2])


def test_the_sheet_shows_each_example_in_its_classes_colour():
    grey = np.full((HEIGHT, WIDTH, 3), 100, np.uint8)
    examples = ExampleSet(("a", "猫"), tuple(Example(grey, (n * DISC).astype(np.uint8), "x") for n in (2, 0, 1, 1)))
    sheet = contact_sheet(examples, [0.9, None, 0.1, 0.5])
    cells = [cell for row in np.array_split(sheet, 2) for cell in np.array_split(row, 2, axis=1)]
    shown = [[n for n in (1, 2) if (cell == class_colour(n)).all(axis=2).any()] for cell in cells]
    assert shown == [[2], [], [1], [1]]
    assert (contact_sheet(examples) != sheet).any()
