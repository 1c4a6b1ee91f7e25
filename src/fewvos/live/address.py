"""A stream's address as the user typed it, and the part of it that may be shown."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote

from fewvos.errors import FewvosError

# The protocols that FFmpeg may use for each scheme. None of them reads a file.
_PROTOCOLS = {
    "rtsp": "tcp,udp,rtp",
    "rtsps": "tls,tcp",
    "rtmp": "rtmp,tcp",
    "rtmps": "rtmps,tls,tcp",
    "http": "http,tcp",
    "https": "https,tls,tcp",
    "tcp": "tcp",
    "udp": "udp",
    "rtp": "rtp,udp",
}
_HOST = r"(\[[0-9A-Fa-f:.]+\]|[\w.-]+)(:\d{1,5})?"


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)
    protocols: str
    shown: str  # the scheme and the host alone: cameras also take passwords in the path and in the query


def is_address(text: object) -> bool:
    """Also for one that was made a `Path`, which drops a slash."""
    return re.match(r"\s*[A-Za-z][A-Za-z0-9+.-]+:[/\\]", str(text)) is not None


def parse_address(text: str) -> Address:
    """No message repeats the text, which may hold a password."""
    scheme, _, rest = text.strip().partition("://")
    if (scheme := scheme.lower()) not in _PROTOCOLS:
        raise FewvosError(f"A stream's address begins with one of {', '.join(f'{each}://' for each in _PROTOCOLS)}.")
    login, at, place = rest.rpartition("@")
    before_path = re.split(r"[/?]", login)[0]
    if before_path != login and re.fullmatch(f"(.*@)?{_HOST}", before_path):
        raise FewvosError(
            "It is not clear where the password in the address ends. Write / ? # @ in a password as %2F %3F %23 %40, "
            "and an @ after the host as %40."
        )
    if not (host := re.match(f"{_HOST}(?=[/?]|$)", place)):
        raise FewvosError(f"The address has no host. Write it as {scheme}://USER:PASSWORD@HOST:PORT/PATH.")
    escaped = re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", quote(login, safe=":%", errors="surrogateescape"))
    return Address(f"{scheme}://{escaped}{at}{place}", _PROTOCOLS[scheme], f"{scheme}://{host[0]}")
