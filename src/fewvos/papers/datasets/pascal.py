"""PASCAL VOC 2012 with the extra masks of SBD, in the four folds of PASCAL-5i."""

from pathlib import Path, PurePosixPath

from fewvos.errors import FewvosError
from fewvos.formats.dataset import IGNORED
from fewvos.formats.documents import read_text
from fewvos.formats.mask_pictures import Value
from fewvos.media.paths import is_picture, listing
from fewvos.papers.datasets.clips import MIN_PIXELS, ClipDataset, first_existing, require_files, size_note
from fewvos.papers.datasets.mask_files import MaskFileClip
from fewvos.records import VOID

FOLDS = (
    ("aeroplane", "bicycle", "bird", "boat", "bottle"),
    ("bus", "car", "cat", "chair", "cow"),
    ("diningtable", "dog", "horse", "motorbike", "person"),
    ("pottedplant", "sheep", "sofa", "train", "tvmonitor"),
)
CLASSES = tuple(name for fold in FOLDS for name in fold)
MASKS = "SegmentationClassAug"
PUBLISHED_IMAGES = {"train": 5953, "val": 1449}


def find_pascal(path: Path) -> Path | None:
    """The folder that holds JPEGImages, which the publishers' archive puts two levels down.

    Annotation tools export in this layout too. PASCAL itself is told by SBD's masks, or by its pictures' names.
    """
    roots = (path, path / "VOC2012", path / "VOCdevkit" / "VOC2012")
    return next((root for root in roots if (root / MASKS).is_dir() or any(root.glob("SegmentationClass/2007_*"))), None)


def read_pascal(path: Path, split: str, lists: Path | None = None) -> ClipDataset:
    """`lists` may hold train.txt and val.txt. If not, VOC's own list validates, and all other masks train."""
    root = find_pascal(path) or path
    masks = first_existing("the class masks of VOC 2012 and SBD together", root / MASKS)
    if lists and (lists / f"{split}.txt").exists():
        stems = _listed(lists / f"{split}.txt")
    else:
        stems = _listed(first_existing("VOC 2012's validation list", root / "ImageSets" / "Segmentation" / "val.txt"))
        if split == "train":
            stems = sorted({file.stem for file in listing(masks)[0] if is_picture(file)} - set(stems))
    names: dict[Value, str] = {VOID: IGNORED}
    names.update(enumerate(CLASSES, 1))
    clips = [
        MaskFileClip(stem, [root / "JPEGImages" / f"{stem}.jpg"], [masks / f"{stem}.png"], names) for stem in stems
    ]
    for clip in clips:
        clip.min_pixels = MIN_PIXELS
    require_files((file for clip in clips for file in clip.files), "PASCAL VOC 2012 and SBD's masks")
    notes = size_note(f"{split} images", len(clips), PUBLISHED_IMAGES[split])
    return ClipDataset("pascal-5i", CLASSES, clips, FOLDS, notes)


def _listed(path: Path) -> list[str]:
    """A line is an image's id, or begins with its path."""
    words = [line.split()[0] for line in read_text(path).splitlines() if line.strip()]
    if not words:
        raise FewvosError(f"{path} is empty. List an image's id on each line.")
    return list(dict.fromkeys(PurePosixPath(word.replace("\\", "/")).name.removesuffix(".jpg") for word in words))
