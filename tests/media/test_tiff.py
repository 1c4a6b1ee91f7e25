from datetime import datetime
from fractions import Fraction

import numpy as np
import pytest
import tifffile
from formats_support import moving, refusal, save
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from fewvos.errors import FewvosError
from fewvos.media.images import read_picture
from fewvos.media.video import open_video

CELLS = np.random.default_rng(0).integers(0, 256, (5, 3, 2, 12, 16), np.uint8)  # TZCYX
PLAIN = CELLS[:, 0, 0]


def stack(folder, values, axes=None, **options):
    options["metadata"] = options.get("metadata", {}) | ({"axes": axes} if axes else {})
    tifffile.imwrite(folder / "stack.tif", values, **options)
    return folder / "stack.tif"


def frames(path):
    return np.array([frame.image for frame in open_video(path).frames()])


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True},
        {"imagej": True, "truncate": True, "byteorder": ">"},  # as ImageJ saves over 4 GB
        {"ome": True},
        {"ome": True, "bigtiff": True, "compression": "lzw", "tile": (16, 16)},
        {"compression": "zlib"},
    ],
)
def test_channels_become_colours_and_slices_their_maximum(tmp_path, options):
    path = stack(tmp_path, CELLS, "TZCYX", photometric="minisblack", **options)
    assert (frames(path)[..., :2] == np.moveaxis(CELLS.max(axis=1), 1, -1)).all()
    assert (read_picture(path, page=3) == frames(path)[3]).all()
    assert "2 channels" in open_video(path).metadata.note and "3 z-slices" in open_video(path).metadata.note


@settings(max_examples=12)
@given(st.permutations("TZC"))
def test_the_order_of_the_axes_changes_nothing(tmp_path_factory, order):
    values = CELLS.transpose(*map("TZC".index, order), 3, 4)
    path = stack(tmp_path_factory.mktemp("ome"), values, "".join(order) + "YX", ome=True, photometric="minisblack")
    assert (frames(path)[..., :2] == np.moveaxis(CELLS.max(axis=1), 1, -1)).all()


def test_channels_keep_their_own_colours_and_scales(tmp_path):
    values = np.zeros((3, 2, 12, 16), np.uint16)
    values[:, 0, :4], values[:, 1, 8:] = 40_000, 300
    luts = [np.outer(colour, np.arange(256)).astype(np.uint8) for colour in ((0, 0, 1), (1, 1, 0))]
    path = stack(tmp_path, values, "TCYX", imagej=True, metadata={"LUTs": luts})
    assert frames(path)[0, [0, 5, 9], 0].tolist() == [[0, 0, 255], [0, 0, 0], [255, 255, 0]]


def test_slices_and_appended_pages_stand_for_time_where_there_is_none(tmp_path):
    assert (frames(stack(tmp_path, PLAIN, "ZYX", imagej=True))[..., 0] == PLAIN).all()
    for page in PLAIN:
        tifffile.imwrite(tmp_path / "appended.tif", page, append=True)
    assert (frames(tmp_path / "appended.tif")[..., 0] == PLAIN).all()
    assert not open_video(tmp_path / "appended.tif").metadata.timed


@pytest.mark.parametrize("kind", [np.uint16, np.int32, np.int64, np.float32, np.float64])
@pytest.mark.parametrize("colour", [False, True])
def test_a_stack_has_one_scale(tmp_path, kind, colour):
    values = np.full((5, 12, 16, 3) if colour else (5, 12, 16), 100, kind)
    for index in range(5):
        values[index, :6] += 500 * index
    assert frames(stack(tmp_path, values, photometric="rgb" if colour else None))[:, 0, 0, 0].tolist() == [
        0,
        64,
        128,
        191,
        255,
    ]


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "YCbCr"])
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_a_picture_looks_as_it_does_in_pillow(tmp_path, mode, compression):
    image = Image.fromarray(next(moving(1))).convert(mode)
    picture = read_picture(save(tmp_path / "a.tif", image, compression=compression))
    assert (picture == np.array(image.convert("RGB"))).all()


def test_jpeg_within_and_inverted_grey(tmp_path):
    picture = next(moving(1))
    assert np.abs(read_picture(stack(tmp_path, picture, compression="jpeg")) - picture.astype(int)).mean() < 4
    assert (read_picture(stack(tmp_path, PLAIN[0], photometric="miniswhite"))[..., 0] == 255 - PLAIN[0]).all()


@pytest.mark.parametrize(
    ("options", "metadata"),
    [
        ({"imagej": True, "resolution": (2, 4)}, {"unit": "micron", "finterval": 30}),
        ({"imagej": True, "resolution": (1 / 500, 1 / 250)}, {"unit": "nm", "finterval": 0.5, "tunit": "min"}),
        ({"ome": True}, {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "TimeIncrement": 30}),
        ({"ome": True}, {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "Plane": {"DeltaT": [1, 31, 61, 91, 121]}}),
    ],
)
def test_the_pixel_size_and_the_interval(tmp_path, options, metadata):
    video = open_video(stack(tmp_path, PLAIN, "TYX", metadata=metadata, **options))
    assert (video.rate, video.metadata.timed, video.frame_at(2).seconds) == (Fraction(1, 30), True, 60)
    assert video.metadata.pixel_size == pytest.approx((0.5, 0.25))


def test_a_printers_resolution_and_a_playing_speed_are_no_calibration(tmp_path):
    metadata = open_video(stack(tmp_path, PLAIN, "TYX", imagej=True, resolution=(72, 72), metadata={"fps": 7})).metadata
    assert (metadata.timed, metadata.pixel_size) == (False, None)


def test_the_date_of_an_acquisition(tmp_path):
    path = stack(tmp_path, PLAIN, "TYX", ome=True, metadata={"AcquisitionDate": "2024-05-01T06:30:00"})
    assert open_video(path).metadata.captured == datetime(2024, 5, 1, 6, 30)


def test_what_could_be_read_in_two_ways_is_refused(tmp_path):
    assert "not clear which is time" in refusal(open_video, stack(tmp_path, CELLS[:, 0]))
    with tifffile.TiffWriter(tmp_path / "wells.ome.tif") as file:
        for _ in range(2):
            file.write(PLAIN, metadata={"axes": "TYX"})
    assert "2 separate stacks" in refusal(open_video, tmp_path / "wells.ome.tif")


@pytest.mark.parametrize("options", [{}, {"imagej": True}, {"ome": True}, {"compression": "zlib"}])
@pytest.mark.parametrize("axes", ["TYX", "TCYX"])
@pytest.mark.parametrize("share", [0.3, 0.7])
def test_a_truncated_stack_is_never_taken_for_a_whole_one(tmp_path, options, axes, share):
    values = np.tile(PLAIN if axes == "TYX" else CELLS[:, 0], (8, 8))
    path = stack(tmp_path, values, axes, **options)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(FewvosError):
        video = open_video(path)
        assert len(list(video.frames())) < 5
        raise FewvosError(video.unreadable[4])


def test_a_damaged_page_does_not_stop_the_rest(tmp_path):
    path = stack(tmp_path, PLAIN, compression="zlib")
    with tifffile.TiffFile(path) as file:
        offset = file.pages[2].dataoffsets[0]
    data, before = bytearray(path.read_bytes()), open_video(path).checksum
    data[offset : offset + 9] = bytes(9)
    path.write_bytes(data)
    video = open_video(path)
    assert ([frame.index for frame in video.frames()], list(video.unreadable)) == ([0, 1, 3, 4], [2])
    assert video.checksum != before
