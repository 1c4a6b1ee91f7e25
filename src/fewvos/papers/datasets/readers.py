"""Choosing the reader of a data set by its layout on disk."""

from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.formats.documents import read_json
from fewvos.formats.readers import NoAnnotationsError
from fewvos.media.paths import listing
from fewvos.papers.datasets.clips import MIN_PIXELS, ClipDataset, first_existing
from fewvos.papers.datasets.coco import YOUTUBE_VIS_FILES, read_coco, read_youtube_vis
from fewvos.papers.datasets.davis import read_davis
from fewvos.papers.datasets.labelled_pictures import read_labelled_pictures
from fewvos.papers.datasets.pascal import find_pascal, read_pascal


def open_dataset(
    path: Path,
    *,
    split: str | None = None,
    lists: Path | None = None,
    min_pixels: int = MIN_PIXELS,
    training: bool = False,
) -> ClipDataset:
    """Read YouTube-VIS, PASCAL, a COCO file, a DAVIS-style folder (`split` names its list), or any examples."""
    if not path.exists():
        raise FewvosError(f"{path} does not exist. Check the path of the data set.")
    if path.is_dir():
        if find_pascal(path):
            return read_pascal(path, "train" if training else "val", lists)
        if (path / "Annotations").is_dir() and listing(path / "Annotations")[1]:
            return read_davis(path, split)
        files = [path / name for name in (*YOUTUBE_VIS_FILES, "instances.json")]
        if (path / "train" / "JPEGImages").is_dir() or any(file.exists() for file in files):
            return open_dataset(first_existing("YouTube-VIS's training annotations", *files), min_pixels=min_pixels)
    elif path.suffix.lower() == ".json" and isinstance(document := read_json(path), dict):
        if "videos" in document:
            return read_youtube_vis(path, document)
        if "images" in document:
            return read_coco(path, document, min_pixels)
    try:
        return read_labelled_pictures(path)
    except NoAnnotationsError as error:
        raise FewvosError(
            f"{path} is no data set that can be read here. Give YouTube-VIS (train/train.json), PASCAL VOC "
            "(SegmentationClassAug/), a DAVIS-style folder (JPEGImages/ and Annotations/), or examples as `fewvos fit` "
            "takes them, such as images/ and masks/."
        ) from error
