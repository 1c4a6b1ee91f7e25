"""The time stamp of every frame of a video file, found without decoding, so that a frame number can be sought."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from fewvos.media.containers import video_stream

# These may store a picture that is never shown in a packet of its own.
_UNEVEN_CODECS = frozenset({"vp8", "theora"})


@dataclass(frozen=True)
class Timeline:
    stamps: NDArray[np.int64]  # [frames], ascending: frame i is shown at stamps[i]
    keys: NDArray[np.int64]  # [key frames, 2]: when each is shown, and when it is decoded

    def key_before(self, index: int) -> int:
        """The row of `keys` from which this frame can be decoded; -1 if there is none."""
        return int(np.searchsorted(self.keys[:, 0], self.stamps[index], side="right")) - 1


def read_timeline(path: Path, opening: Sequence[int | None]) -> Timeline | None:
    """`opening` holds the stamps of the first few decoded frames.

    None if the packets' stamps cannot be trusted to number the frames: they are missing, repeat or jump back, or
    differ from the opening, as when each field of interlaced video has a packet.
    """
    first_stamp = opening[0]
    shown, keys, latest = array("q"), array("q"), None
    with video_stream(path) as (container, stream):
        if first_stamp is None or stream.codec_context.name in _UNEVEN_CODECS:
            return None
        try:
            for packet in container.demux(stream):
                if not packet.size:
                    continue
                stamp, decoded = packet.pts, packet.dts
                if stamp is None or (decoded is not None and latest is not None and decoded <= latest):
                    return None
                latest = decoded
                if packet.is_keyframe:
                    keys.extend((stamp, stamp if decoded is None else decoded))
                if stamp >= first_stamp and not packet.is_discard:  # a trimmed file keeps packets that it hides
                    shown.append(stamp)
        except av.FFmpegError:
            return None
    stamps = np.sort(np.array(shown, np.int64))
    if not keys or stamps[: len(opening)].tolist() != list(opening) or (np.diff(stamps) == 0).any():
        return None
    return Timeline(stamps, np.array(keys, np.int64).reshape(-1, 2))
