"""Pairing pictures with their mask files: images/ with masks/, VOC's and DAVIS's folders, or side by side."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.formats.class_files import Names, names_in
from fewvos.formats.dataset import Dataset, MaskValues
from fewvos.formats.documents import IMAGE_FOLDERS, Location, folder_of
from fewvos.formats.mask_sets import MaskPair, mask_dataset
from fewvos.formats.notes import NOTES_FILE, Note, read_notes
from fewvos.media.paths import files_under, is_picture, is_video, listing, walk
from fewvos.text import folded

_CLASS_FOLDERS = ("masks", "segmentationclasspng", "segmentationclass", "mask", "annotations", "labels", "gt")
_OBJECT_FOLDERS = ("objects", "segmentationobjectpng", "segmentationobject", "instances")
_MASK_WORD = "(?:cp_masks|masks?|seg|labels?|gt)"
_MASK_AFFIX = re.compile(
    rf"^{_MASK_WORD}(?:[-_.]| of )|[-_. ]+{_MASK_WORD}$|\.(?:jpe?g|png|tiff?|bmp|webp)$", re.IGNORECASE
)
_LONE_MASK = re.compile(rf"{_MASK_WORD}(?: \[\d+\]|-\d)?", re.IGNORECASE)  # named after napari's layer or Fiji's window
_CELLPOSE_MASK = re.compile(r"_masks$")
_CELLPOSE_EXTRA = re.compile(r"_(?:flows|dP|cellprob|outlines|cp_output)$")


@dataclass
class _Found:
    """The pairs that share their names of classes."""

    names: Names
    pairs: list[MaskPair] = field(default_factory=list)
    unlabelled: int = 0


def read(location: Location) -> list[Dataset]:
    """Sets that keep their masks in a folder of their own."""
    found: list[_Found] = []
    done: set[Path] = set()
    for folder, _ in walk(location.root, skip=lambda child: child.parent in done) if location.path.is_dir() else ():
        if (each := _in_folders(folder, location)) and each.pairs:
            found.append(each)
            done.add(folder)
    return _datasets(found, location)


def read_beside(location: Location) -> list[Dataset]:
    """x.jpg with x.png, or x.png with x_mask.png, in one folder, such as each split of Roboflow's."""
    found = []
    for folder, listed in walk(location.root) if location.path.is_dir() else ():
        files, videos = _pictures(listed), list(filter(is_video, listed))
        if masks := _masks_among(files, videos):
            images = [file for file in files if file not in masks]
            lone = len(masks) == 1 == len(images or videos)
            # Cellpose is run on some pictures of a folder, and saves its masks among them.
            sparse = all(_CELLPOSE_MASK.search(mask.stem) for mask in masks)
            matched = {(images or videos)[0]: next(iter(masks))} if lone else {}
            matched = matched or _matched(images, folder, list(masks), folder, sparse=sparse, videos=videos)
            pairs = [_pair(location.name_of(image), image, mask) for image, mask in matched.items()]
            found.append(_Found(_nearest_names(folder, location), pairs, len(set(images) - set(matched))))
    return _datasets(found, location)


def read_alone(location: Location) -> list[Dataset]:
    """Masks without pictures, which serve only as truth: one file, or every picture under a folder."""
    if location.needs_pictures:
        return []
    masks = location.files(".png", ".tif", ".tiff", ".bmp", ".npy")
    pairs = [_pair(location.name_of(mask), None, mask) for mask in masks]
    return _datasets([_Found(_nearest_names(location.root, location), pairs)] if pairs else [], location)


def is_mask_of(mask: Path, stem: str) -> bool:
    return _bare(mask.stem) == folded(stem)


def _datasets(found: Sequence[_Found], location: Location) -> list[Dataset]:
    merged: list[_Found] = []
    for each in found:
        if same := next((other for other in merged if other.names == each.names), None):
            same.pairs += each.pairs
            same.unlabelled += each.unlabelled
        else:
            merged.append(each)
    return [mask_dataset(each.pairs, each.names, location.mask_values, each.unlabelled) for each in merged]


def _in_folders(folder: Path, location: Location) -> _Found | None:
    loose, folders = listing(folder)
    children = {child.name.lower(): child for child in folders}
    images = _first(children, IMAGE_FOLDERS)
    if (masks := _mask_folder(folder, children, location)) is None:
        return None
    files, sources = _mask_files(masks), files_under(images) if images else loose
    pictures, videos = _pictures(sources), list(filter(is_video, sources))
    is_theirs = not {_bare(file.stem) for file in files}.isdisjoint(folded(file.stem) for file in pictures)
    if not images and (not is_theirs or _has_documents(location)):
        pictures = videos = []  # what lies loose beside the masks' folder is not their pictures
    if pictures or videos:
        # VOC and YouTube-VOS annotate only some of their pictures.
        sparse = not images or images.name.lower() == "jpegimages" or not location.needs_pictures
        matched = _matched(pictures, images or folder, files, masks, sparse=sparse, videos=videos)
        owners: dict[Path, Path | None] = {mask: image for image, mask in matched.items()}
    elif not location.needs_pictures:
        owners = dict.fromkeys(files)
    elif files and (images or masks.name.lower().startswith("segmentation")):
        raise FewvosError(f"The mask {files[0]} has no picture. Put the pictures in {images or folder / 'JPEGImages'}.")
    else:
        return None

    objects = _first(children, _OBJECT_FOLDERS)
    object_files = {_key(file, objects): file for file in _mask_files(objects)} if objects and objects != masks else {}
    notes, pairs = read_notes(folder), []
    for mask, image in owners.items():
        relative = image.relative_to(images or folder) if image else mask.relative_to(masks)
        numbers = object_files.get(_key(mask, masks)) or object_files.get(_key(relative, Path()))
        # DAVIS and YouTube-VOS keep a folder of numbered objects for each video.
        is_davis = masks.name == "Annotations" and mask.parent != masks
        holds: MaskValues | None = "classes" if object_files else "objects" if masks == objects or is_davis else None
        note = notes.get(relative.with_suffix("").as_posix())
        pairs.append(_pair(location.name_of(folder / relative), image, mask, holds, objects=numbers, note=note))
    return _Found(_nearest_names(folder, location), pairs, len(set(pictures) - set(owners.values())))


def _mask_folder(folder: Path, children: Mapping[str, Path], location: Location) -> Path | None:
    """The first with masks in it. An empty masks/ counts too, unless it lies beside annotations of another kind."""
    stated = names_in(folder) if _first(children, IMAGE_FOLDERS) else None
    names = [stated.mask_folder.lower()] if stated and stated.mask_folder else []
    for name in (*names, *_CLASS_FOLDERS, *_OBJECT_FOLDERS):
        if name in children and _mask_files(children[name]):
            return children[name]
    return children["masks"] if "masks" in children and not _has_documents(location) else None


def _has_documents(location: Location) -> bool:
    """Whether there may be annotations of another kind."""
    return any(file.name != NOTES_FILE for file in location.files(".json", ".xml"))


def _first(children: Mapping[str, Path], names: Sequence[str]) -> Path | None:
    return next((children[name] for name in names if name in children), None)


def _pictures(files: Sequence[Path]) -> list[Path]:
    """Without those that Cellpose and LabelMe save to show their work."""
    if not any(_CELLPOSE_MASK.search(file.stem) for file in files):
        return [file for file in files if is_picture(file) and file.stem != "label_viz"]
    return [file for file in files if is_picture(file) and not _CELLPOSE_EXTRA.search(file.stem)]


def _pair(
    name: str,
    image: Path | None,
    mask: Path,
    holds: MaskValues | None = None,
    objects: Path | None = None,
    note: Note | None = None,
) -> MaskPair:
    is_cellpose = bool(_CELLPOSE_MASK.search(mask.stem))
    holds = holds or ("objects" if is_cellpose else None)
    # Cellpose and VOC number each picture's objects afresh.
    is_afresh = is_cellpose or (objects or mask).parent.name.lower().startswith("segmentationobject")
    return MaskPair(name, image, mask, objects, folder_of(name), note, holds, tracked=not is_afresh)


def _mask_files(folder: Path) -> list[Path]:
    """NumPy and GIF files count where there are no pictures: LabelMe writes each mask both ways."""
    files = files_under(folder)
    return _pictures(files) or [file for file in files if file.suffix.lower() in (".npy", ".gif")]


def _masks_among(files: list[Path], videos: list[Path]) -> dict[Path, None]:
    """In their order."""
    stems = {stem for file in files + videos for stem in _stems(file)}
    photographs = {folded(file.stem) for file in files if file.suffix.lower() != ".png"}
    marked = [file for file in files if (stem := _bare(file.stem)) != folded(file.stem) and stem in stems]
    lone = [file for file in files if _LONE_MASK.fullmatch(file.stem)] if len(files + videos) == 2 else []
    twins = [file for file in files if file.suffix.lower() == ".png" and folded(file.stem) in photographs]
    return dict.fromkeys(marked or twins or lone)


def _matched(
    images: list[Path], image_root: Path, masks: list[Path], mask_root: Path, *, sparse: bool, videos: list[Path]
) -> dict[Path, Path]:
    """The mask of each picture. A video counts only if a stack of labels has its name."""
    by_key: dict[tuple[str, ...], Path] = {}
    for image in images:
        if by_key.setdefault(key := _key(image, image_root), image) != image:
            raise FewvosError(f"{by_key[key]} and {image.name} would share one mask. Rename or remove one of them.")
    for image in images + videos:
        for stem in _stems(image):
            by_key.setdefault((*_key(image, image_root)[:-1], stem), image)
    found: dict[Path, Path] = {}
    for mask in masks:
        key = _key(mask, mask_root)
        owner = by_key.get(key) or by_key.get((*key[:-1], _bare(mask.stem)))
        if owner is None:
            raise FewvosError(
                f"The mask {mask} has no picture of the same name in {image_root}. Add it, or remove the mask."
            )
        if found.setdefault(owner, mask) != mask:
            raise FewvosError(f"{owner} has two masks, {found[owner]} and {mask.name}. Remove one of them.")
    if not sparse and (lonely := next((image for image in images if image not in found), None)):
        raise FewvosError(
            f"{lonely} has no mask. Add {lonely.stem}.png to {mask_root} "
            "(all black if the picture shows no class), or remove the picture."
        )
    return {image: found[image] for image in images + videos if image in found}


def _key(file: Path, root: Path) -> tuple[str, ...]:
    return (*file.parts[len(root.parts) : -1], folded(file.stem))


def _stems(image: Path) -> Iterator[str]:
    """What its mask may be named after: Cellpose pairs x_img.tif with x_masks.tif."""
    yield folded(image.stem)
    yield folded(image.stem).removesuffix(".ome").removesuffix("_img")


def _bare(stem: str) -> str:
    return folded(_MASK_AFFIX.sub("", stem.removesuffix(".ome")))


def _nearest_names(folder: Path, location: Location) -> Names:
    """From this folder up to the one that was given."""
    if names := names_in(folder):
        return names
    if folder != location.root:
        return _nearest_names(folder.parent, location)
    defaults = location.default_classes
    return Names("the results' list of classes", ("background", *defaults)) if defaults else Names()
