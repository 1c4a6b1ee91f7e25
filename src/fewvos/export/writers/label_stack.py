"""A TIFF stack whose pixels are track numbers, in ImageJ's layout, which Fiji and napari open."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from fewvos.export.clips import Clip
from fewvos.export.target import Target
from fewvos.media.paths import EXPORT_TAG


def write(target: Target, clips: Sequence[Clip]) -> None:
    for clip in clips:
        path = target.path(target.file_name or f"{clip.slug}.tif")
        try:
            _write_stack(path, clip, np.uint16)
        except OverflowError:  # a track number past 65,535, which only shows when its frame is read
            _write_stack(path, clip, np.uint32)


def _write_stack(path: Path, clip: Clip, dtype: type[np.integer[Any]]) -> None:
    selection, units = clip.selection, clip.units
    indices = range(min(selection.frames), max(selection.frames) + 1, selection.step)
    shape = len(indices), clip.height, clip.width
    across, down, unit = units.pixel_size
    metadata: dict[str, Any] = {"axes": "TYX"} | ({} if unit == "px" else {"unit": unit})
    if units.interval:
        metadata["finterval"] = units.interval * selection.step
    tifffile.imwrite(
        path,
        _pages(clip, indices, dtype),
        shape=shape,
        dtype=dtype,
        imagej=dtype is np.uint16,  # its layout has no 32-bit integers
        photometric="minisblack",
        compression="zlib",
        compressionargs={"level": 1},
        resolution=(1 / across, 1 / down),
        resolutionunit="none",
        software=EXPORT_TAG,
        metadata=metadata,
    )


def _pages(clip: Clip, indices: range, dtype: type[np.integer[Any]]) -> Iterator[NDArray[Any]]:
    """A frame without results is a blank page, so that the later ones stay in step with the source."""
    frames = clip.frames()
    frame = next(frames, None)
    for index in indices:
        page = np.zeros((clip.height, clip.width), dtype)
        if frame and frame.row.index == index:
            for each in frame.objects:
                page[each.box.slices][each.box_mask] = dtype(each.track)
            frame = next(frames, None)
        yield page
