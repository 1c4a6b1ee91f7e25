from urllib.parse import unquote

import pytest
from formats_support import refusal
from hypothesis import given
from hypothesis import strategies as st

from fewvos.errors import FewvosError
from fewvos.live.address import parse_address


@pytest.mark.parametrize(
    ("typed", "url", "shown"),
    [
        ("rtsp://cam.test/live", None, "rtsp://cam.test"),
        (" RTSP://me:p@ss@cam.test:554/1\n", "rtsp://me:p%40ss@cam.test:554/1", "rtsp://cam.test:554"),
        ("rtsp://me:a#b/c 100%@cam.test", "rtsp://me:a%23b%2Fc%20100%25@cam.test", "rtsp://cam.test"),
        ("rtsp://me:p@ss#1@cam.test", "rtsp://me:p%40ss%231@cam.test", "rtsp://cam.test"),
        ("rtsp://me:p%40ss@[::1]:8554/a", None, "rtsp://[::1]:8554"),
        ("http://cam.test/video.cgi?user=me&pwd=secret", None, "http://cam.test"),
        ("rtsp://cam.test/user=me_password=secret", None, "rtsp://cam.test"),
    ],
)
def test_addresses_as_people_type_them(typed, url, shown):
    address = parse_address(typed)
    assert (address.url, address.shown) == (url or typed, shown)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("me:secret@cam.test/live", "begins with"),
        ("file://secret", "begins with"),
        ("rtsp://me:12/secret@cam.test", "not clear"),
        ("rtsp://cam.test/live?mail=secret@b.test", "not clear"),
        ("rtsp://me:secret", "no host"),
    ],
)
def test_a_refusal_never_repeats_the_address(typed, cause):
    assert cause in (message := refusal(parse_address, typed)) and "secret" not in message


@given(st.text(st.sampled_from("aZ9:/?#@ é&=[]\\"), max_size=8))
def test_any_password_reaches_the_typed_host_whole_or_is_refused(password):
    try:
        address = parse_address(f"rtsp://me:{password}secret@cam.test:554/live")
    except FewvosError as error:
        assert "secret" not in str(error)
    else:
        assert unquote(address.url) == f"rtsp://me:{password}secret@cam.test:554/live" and address.url.count("@") == 1
        assert address.shown == "rtsp://cam.test:554" and "secret" not in repr(address)
