import shutil
import struct
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from formats_support import encode, moving, put, refusal
from support import SHARED, needs_shared

from fewvos.errors import FewvosError
from fewvos.media.source import Metadata
from fewvos.media.timeline import read_timeline
from fewvos.media.video import open_video

LONG_GROUPS = {"g": "40", "bf": "3", "sc_threshold": "0"}
OPEN_GROUPS = {"x264-params": "keyint=20:open-gop=1:bframes=3:b-adapt=0:scenecut=0"}
KINDS = {
    "long-groups.mp4": ("libx264", LONG_GROUPS),
    "open-groups.mp4": ("libx264", OPEN_GROUPS),
    "open-groups.mkv": ("libx264", OPEN_GROUPS),
    "transport.ts": ("libx264", LONG_GROUPS),
    "flash.flv": ("libx264", LONG_GROUPS),
    "reordered.avi": ("libx264", LONG_GROUPS),
    "plain.avi": ("libx264", {"g": "30", "bf": "0"}),
    "bare.h264": ("libx264", LONG_GROUPS),
    "hevc.mov": ("libx265", {"preset": "ultrafast", "x265-params": "keyint=25:log-level=none:pools=none"}),
    "vp9.webm": ("libvpx-vp9", {"g": "30", "deadline": "realtime"}),
    "vp8.webm": ("libvpx", {"g": "30", "deadline": "realtime"}),
    "mpeg4.avi": ("mpeg4", {"g": "30", "bf": "2"}),
    "mpeg2.mpg": ("mpeg2video", {"g": "15", "bf": "2"}),
    "camera.avi": ("mjpeg", {"strict": "-1"}),
}


def same(first, second):
    return (first.index, first.seconds) == (second.index, second.seconds) and (first.image == second.image).all()


def check_seeking(path, starts):
    whole = list(open_video(path).frames())
    video = open_video(path)
    assert [frame.index for frame in whole] == list(range(video.count_frames()))
    for start in starts:
        assert same(video.frame_at(start), whole[start])
        assert all(same(*pair) for pair in zip(video.frames(start, every=3), whole[start::3], strict=True))
        assert video.index_at(whole[start].seconds) == start
    assert not list(video.frames(len(whole)))
    assert "has no frame" in refusal(video.frame_at, len(whole))
    return whole


@pytest.mark.parametrize("name", KINDS)
def test_seeking_gives_the_frames_of_decoding_from_the_start(tmp_path, name):
    codec, options = KINDS[name]
    path = encode(tmp_path / name, moving(90), codec, options=options)
    whole = check_seeking(path, [57, 58, 39, 40, 19, 89, 0, 78, 23])
    assert [frame.seconds for frame in whole] == pytest.approx(np.arange(90) / 25)


@pytest.mark.parametrize("name", sorted(KINDS.keys() - {"reordered.avi", "mpeg4.avi", "bare.h264", "vp8.webm"}))
def test_a_seek_does_not_decode_from_the_start(tmp_path, name, monkeypatch):
    codec, options = KINDS[name]
    video = open_video(encode(tmp_path / name, moving(90), codec, options=options))
    monkeypatch.delattr(type(video), "_decode_from_first")
    assert [video.frame_at(index).index for index in (85, 59, 40, 89, 39, 20)] == [85, 59, 40, 89, 39, 20]
    assert video.seek_points()[:2] == [0, 40] or options is not LONG_GROUPS


def test_packets_that_are_not_the_decoded_frames_are_not_trusted(tmp_path):
    path = encode(tmp_path / "clip.mkv", moving(9))
    assert len(read_timeline(path, [0, 40, 80]).stamps) == 9
    assert read_timeline(path, [0, 80, 160]) is None


def test_a_file_trimmed_without_encoding_starts_at_its_first_shown_frame(tmp_path):
    source = encode(tmp_path / "whole.mp4", moving(90), options=LONG_GROUPS)
    with av.open(str(source)) as whole, av.open(str(tmp_path / "trimmed.mp4"), "w") as trimmed:
        stream = trimmed.add_stream_from_template(whole.streams.video[0])
        for packet in whole.demux():
            if packet.size:
                shift = 10 * packet.duration
                packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, stream
                trimmed.mux(packet)
    frames = check_seeking(tmp_path / "trimmed.mp4", [20, 35, 79])
    assert len(frames) == 80
    assert (frames[0].image == open_video(source).frame_at(10).image).all()


def test_a_recording_that_begins_between_key_frames(tmp_path):
    data = encode(tmp_path / "whole.ts", moving(120), options=LONG_GROUPS).read_bytes()
    (tmp_path / "late.ts").write_bytes(data[len(data) // 188 // 6 * 188 :])
    assert len(check_seeking(tmp_path / "late.ts", [20, 45, 79])) == 80


def test_joined_recordings_keep_time_moving_and_the_first_size(tmp_path):
    parts = [encode(tmp_path / f"{width}.ts", moving(20, 48, width)).read_bytes() for width in (64, 32)]
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    frames = check_seeking(tmp_path / "joined.ts", [15, 30])
    assert [frame.seconds for frame in frames] == pytest.approx(np.arange(40) / 25)
    assert {frame.image.shape for frame in frames} == {(48, 64, 3)}


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_display_rotation_is_applied(tmp_path, degrees, mirrored):
    stored = next(moving(1))
    path = encode(
        tmp_path / "phone.mp4", [stored] * 2, prepare=lambda s: s.set_display_rotation(degrees, hflip=mirrored)
    )
    upright = np.rot90(stored, degrees // 90)[:, :: -1 if mirrored else 1]
    video = open_video(path)
    assert (video.height, video.width) == upright.shape[:2]
    assert np.abs(video.frame_at(1).image.astype(int) - upright).mean() < 6


@needs_shared
def test_real_videos():
    phone = check_seeking(SHARED / "inputs/videos/iphone_rotated.mov", [50])
    assert (len(phone), phone[0].image.shape) == (66, (568, 320, 3))
    _, shown = cv2.VideoCapture(str(SHARED / "inputs/videos/iphone_rotated.mov")).read()  # OpenCV rotates it too
    assert np.abs(phone[0].image.astype(int) - shown[..., ::-1]).mean() < 3
    dog = open_video(SHARED / "inputs/videos/dog-720p.mp4")
    assert (dog.width, dog.height, dog.rate, dog.count_frames()) == (1280, 720, Fraction(30000, 1001), 289)


def test_times_are_the_true_ones(tmp_path):
    ntsc = open_video(encode(tmp_path / "ntsc.mp4", moving(31), rate=Fraction(30000, 1001)))
    assert ntsc.rate == Fraction(30000, 1001)
    assert ntsc.frame_at(30).seconds == pytest.approx(1.001)
    stamps = np.cumsum([500, *[20, 90, 33] * 10]).tolist()
    uneven = check_seeking(encode(tmp_path / "uneven.mkv", moving(31), stamps=stamps), [17, 30])
    assert [frame.seconds for frame in uneven] == pytest.approx([(stamp - 500) / 1000 for stamp in stamps])


@pytest.mark.parametrize("claimed", [7, 500])
def test_a_wrong_frame_count_in_the_header_changes_nothing(tmp_path, claimed):
    path = encode(tmp_path / "wrong.avi", moving(30), "mpeg4")
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.index(b"avih") + 24, claimed)
    struct.pack_into("<I", data, data.index(b"strh") + 40, claimed)
    path.write_bytes(data)
    assert open_video(path).estimated_frames == claimed
    assert len(check_seeking(path, [20])) == 30


@pytest.mark.parametrize("start", [0, 20])
@pytest.mark.parametrize(
    ("name", "muxer"),
    [
        ("front.mp4", {"movflags": "faststart"}),
        ("back.mp4", {}),
        ("fragments.mp4", {"movflags": "frag_keyframe+empty_moov"}),
        ("clip.mkv", {}),
        ("clip.avi", {}),
    ],
)
def test_a_truncated_file_is_never_taken_for_a_whole_one(tmp_path, name, muxer, start):
    noise = np.random.default_rng(0).integers(0, 256, (60, 48, 64, 3), np.uint8)
    path = encode(tmp_path / name, noise, "mpeg4", muxer=muxer)
    assert len(list(open_video(path).frames())) == 60
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(FewvosError, match=f"{name} is cut short"):
        list(open_video(path).frames(start))


def test_data_that_a_camera_appends_is_not_truncation(tmp_path):
    path = encode(tmp_path / "clip.mp4", moving(5))
    path.write_bytes(path.read_bytes() + b"SEFH trailer of a phone")
    assert len(list(open_video(path).frames())) == 5


def test_ten_bits_and_odd_sizes(tmp_path):
    picture = next(moving(1, 75, 101))
    video = open_video(encode(tmp_path / "deep.mkv", [picture], "ffv1", pixels="yuv420p10le"))
    assert np.abs(video.frame_at(0).image.astype(int) - picture).mean() < 4


def test_a_narrow_range_of_sixteen_bits_keeps_its_contrast(tmp_path):
    thermal = np.full((48, 64), 7000, np.uint16)
    thermal[10:20, 10:20] = 7100
    image = open_video(encode(tmp_path / "thermal.mkv", [thermal], "ffv1", pixels="gray16le")).frame_at(0).image
    assert (image[0, 0, 0], image[15, 15, 0]) == (0, 255)


def test_identity_follows_the_content_and_names_stay_text(tmp_path, monkeypatch):
    path = encode(tmp_path / "a.mp4", moving(5))
    monkeypatch.chdir(tmp_path)
    shutil.copy(path, "concat:猫 <b>&%03d.mp4")
    assert open_video("concat:猫 <b>&%03d.mp4").identity == open_video(path).identity
    assert open_video(encode(tmp_path / "b.mp4", moving(6))).identity != open_video(path).identity


def test_threads_may_share_a_video(tmp_path):
    video = open_video(encode(tmp_path / "clip.mp4", moving(60), options=LONG_GROUPS))
    whole, wanted = list(video.frames()), [50, 3, 51, 20, 59, 21, 4, 41]
    with ThreadPoolExecutor(4) as pool:
        assert all(
            same(frame, whole[index]) for index, frame in zip(wanted, pool.map(video.frame_at, wanted), strict=True)
        )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("empty.mp4", ""),
        ("words.mp4", "not a video"),
        ("notes.txt", "a line of text\n" * 500),
        ("list.mp4", "ffconcat version 1.0\nfile real.mp4\n"),
    ],
)
def test_what_is_not_a_video_is_named(tmp_path, name, content):
    encode(tmp_path / "real.mp4", moving(2))
    assert f"{name} is not a video" in refusal(open_video, put(tmp_path / name, content))


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("cam.h264", "libx264", 10),
        ("cam.m4v", "mpeg4", 12),
        ("cam.m2v", "mpeg2video", 30),
        ("cam.mjpeg", "mjpeg", None),
    ],
)
def test_a_raw_stream_has_the_rate_that_it_states_or_says_that_it_has_none(tmp_path, name, codec, rate):
    video = open_video(encode(tmp_path / name, moving(8), codec, rate=rate or 5, options={"strict": "-1"}))
    assert (video.rate, video.metadata.timed) == (rate or 25, bool(rate))
    assert video.frame_at(7).seconds == pytest.approx(7 / (rate or 25))


def test_a_tag_in_another_encoding_changes_nothing(tmp_path):
    path = encode(tmp_path / "clip.mp4", moving(3))
    path.write_bytes(path.read_bytes().replace(b"VideoHandler", "VidéoHandler".encode("latin-1")))
    assert open_video(path).count_frames() == 3


@pytest.mark.parametrize(
    ("size", "tag", "matrix"),
    [((720, 1280), 2, "ITU709"), ((48, 64), 2, "ITU601"), ((48, 64), 3, "ITU601"), ((720, 1280), 6, "ITU601")],
)
def test_colours_are_those_that_a_player_shows(tmp_path, size, tag, matrix):
    rgb = av.VideoFrame.from_ndarray(np.full((*size, 3), (200, 40, 60), np.uint8), format="rgb24")
    picture = rgb.reformat(format="yuv420p", dst_colorspace=matrix, dst_color_range="MPEG")
    with av.open(str(tmp_path / "clip.mp4"), "w") as container:
        stream = container.add_stream("libx264", rate=25, options={"preset": "ultrafast"})
        codec = stream.codec_context
        (codec.height, codec.width), codec.colorspace = size, tag
        container.mux([*stream.encode(picture), *stream.encode()])
    assert open_video(tmp_path / "clip.mp4").frame_at(0).image[9, 9].tolist() == pytest.approx([200, 40, 60], abs=4)


def test_the_date_and_the_shape_of_the_pixels(tmp_path):
    def prepare(stream):
        stream.container.metadata["creation_time"] = "2024-05-01T06:30:00Z"
        stream.set_display_rotation(90)

    path = encode(tmp_path / "clip.mp4", moving(2), options={"x264-params": "sar=4/3"}, prepare=prepare)
    metadata = open_video(path).metadata
    assert (metadata.captured.isoformat(), metadata.pixel_aspect) == ("2024-05-01T06:30:00+00:00", Fraction(3, 4))
    assert open_video(encode(tmp_path / "plain.mp4", moving(2))).metadata == Metadata(timed=True)


def damage(path, number):
    with av.open(str(path)) as container:
        packet = list(container.demux(video=0))[number]
        data = path.read_bytes()
        path.write_bytes(data.replace(bytes(packet), b"\xff" * packet.size))


@pytest.mark.parametrize(
    ("name", "codec", "options"), [("camera.avi", *KINDS["camera.avi"]), ("clip.mp4", "libx264", LONG_GROUPS)]
)
def test_reading_goes_on_past_a_damaged_frame_and_keeps_the_numbers(tmp_path, name, codec, options):
    path = encode(tmp_path / name, moving(90), codec, options=options)
    whole = list(open_video(path).frames())
    damage(path, 20)
    video = open_video(path)
    frames = list(video.frames())
    assert video.unreadable and sorted([*video.unreadable, *(frame.index for frame in frames)]) == list(range(90))
    assert all(same(*pair) for pair in zip(frames[-50:], whole[40:], strict=True))
    assert all(same(*pair) for pair in zip(open_video(path).frames(15), frames[15:], strict=True))
    assert "is damaged" in refusal(video.frame_at, min(video.unreadable))


def test_damage_at_the_end_is_not_taken_for_the_end(tmp_path):
    damage(path := encode(tmp_path / "camera.avi", moving(9), "mjpeg", options={"strict": "-1"}), 8)
    assert "damaged after 8 frames" in refusal(list, open_video(path).frames())


def test_frames_of_sixteen_bits_share_one_scale(tmp_path):
    frames = np.full((3, 48, 64), 7000, np.uint16)
    frames[1, :20], frames[2, :20] = 7050, 7100
    video = open_video(encode(tmp_path / "thermal.mkv", frames, "ffv1", pixels="gray16le"))
    assert [frame.image[0, 0, 0] for frame in video.frames()] == [0, 128, 255]
