"""A DAVIS-style folder: JPEGImages/<video>/ and Annotations/<video>/, with or without a level such as 480p."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.formats.class_files import Names, read_names
from fewvos.formats.dataset import IGNORED
from fewvos.formats.documents import read_text
from fewvos.formats.legend import Legend
from fewvos.formats.mask_pictures import Value, read_mask
from fewvos.media.paths import is_picture, listing
from fewvos.papers.datasets.clips import ClipDataset, first_existing, frames_by_class
from fewvos.papers.datasets.mask_files import MaskFileClip

MaskValues = Mapping[Path, Sequence[Value]]  # the values in each mask


def read_davis(root: Path, split: str | None = None) -> ClipDataset:
    """With a classes.txt, a mask's values are classes. Without, as in DAVIS, each object is a class of its own."""
    annotations = first_existing("a folder of masks for each video", root / "Annotations")
    level = next((name for name in ("480p", "Full-Resolution", "1080p") if (annotations / name).is_dir()), "")
    videos = {folder.name: folder for folder in listing(annotations / level)[1]}
    if split:
        listed = first_existing("the list of videos", *(root / "ImageSets" / y / f"{split}.txt" for y in ("2017", "")))
        names = [line.strip() for line in read_text(listed).splitlines() if line.strip()]
        if missing := [name for name in names if name not in videos]:
            raise FewvosError(f"{listed} names {missing[0]!r}, which is not in {annotations / level}. Put it there.")
        videos = {name: videos[name] for name in names}
    class_list = read_names(root / "classes.txt") if (root / "classes.txt").exists() else Names()
    numbered = max(len(class_list.lines) - 1, 0)
    by_video = {name: _mask_values(folder, numbered) for name, folder in videos.items()}
    shared = Legend({mask: found for by_mask in by_video.values() for mask, found in by_mask.items()}, class_list)
    clips = []
    for video, by_mask in by_video.items():
        meaning = _meanings(by_mask, shared) if class_list.lines else _objects(by_mask, video)
        clip = MaskFileClip(video, _pictures(root / "JPEGImages" / level / video, by_mask), list(by_mask), meaning)
        clip.numbered = numbered
        clip.class_frames = frames_by_class(
            [meaning[value] for value in values if meaning.get(value, IGNORED) != IGNORED]
            for values in by_mask.values()
        )
        clips.append(clip)
    return ClipDataset("davis", tuple(dict.fromkeys(name for clip in clips for name in clip.class_frames)), clips)


def _mask_values(folder: Path, numbered: int) -> MaskValues:
    masks = [file for file in listing(folder)[0] if is_picture(file)]
    if not masks:
        raise FewvosError(f"{folder} holds no masks. Put them there, or remove the folder.")
    return {mask: list(read_mask(mask, numbered).values.values()) for mask in masks}


def _meanings(by_mask: MaskValues, legend: Legend) -> dict[Value, str]:
    return {value: name for mask, values in by_mask.items() for value in values if (name := legend.name(value, mask))}


def _objects(by_mask: MaskValues, video: str) -> dict[Value, str]:
    renamed = {IGNORED: IGNORED, "object": video}
    meanings = _meanings(by_mask, Legend(by_mask, Names()))
    return {value: renamed.get(name, f"{video}/{name.removeprefix('class_')}") for value, name in meanings.items()}


def _pictures(folder: Path, by_mask: MaskValues) -> list[Path]:
    """Frames without a mask are left out, since some sets annotate only every fifth."""
    files = listing(first_existing("the video's frames", folder))[0]
    by_stem = {file.stem: file for file in files if is_picture(file)}
    if missing := [mask for mask in by_mask if mask.stem not in by_stem]:
        raise FewvosError(f"{missing[0]} has no frame of that name in {folder}. Put it there, or remove the mask.")
    return [by_stem[mask.stem] for mask in by_mask]
