"""MiniVSPW: the videos of VSPW that TTI's authors listed, under the names of PASCAL's classes."""

from collections import defaultdict
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.formats.documents import read_text
from fewvos.formats.mask_pictures import Value
from fewvos.papers.datasets.clips import ClipDataset, first_existing, require_files, size_note
from fewvos.papers.datasets.mask_files import MaskFileClip
from fewvos.papers.datasets.pascal import CLASSES, FOLDS

LISTS_ADDRESS = "lists/vspw in https://github.com/MSiam/tti_fsvos"
# VSPW has no bird or sheep. Every other value, void included, is background.
PASCAL_NAMES: dict[Value, str] = {
    57: "aeroplane",
    52: "bicycle",
    55: "boat",
    85: "bottle",
    50: "bus",
    49: "car",
    62: "cat",
    91: "chair",
    65: "cow",
    90: "diningtable",
    63: "dog",
    64: "horse",
    53: "motorbike",
    61: "person",
    109: "pottedplant",
    93: "sofa",
    124: "train",
    115: "tvmonitor",
}
# These were added to the lists later. Without them, the paper's 128 videos and 8,890 frames remain.
LATER_VIDEOS = frozenset(
    {"118_fgmRMeHommU", "131_eUiWFntut00", "198_b8euyKNT2wY", "1026_kJ_8F7YIEg4", "1035_248bbw7mpdw"}
    | {"1107_YXyd44eY_VY", "1146_lps8_r-6J00", "1154_B4zEa_7Ejtk", "1265_PBn1W-aOFUA", "1275_ARcg-EyKWrA"}
    | {"1278_C4zCNFn1xIs", "1282_cSmDnZFwqIM", "1302_OCLlE02BHGk", "1339_J73l0QCY8YM", "1353_CszoyQ3HMcM"}
    | {"1476_75AL-XN84cI", "1477_GkuOGCQiUlk", "1887_tUt0N6eGtGY", "2051_e0EI-QqHPIA"}
)
PUBLISHED_FRAMES = (2017, 3446, 5561, 1743)


def listed_frames(lists: Path, fold: int) -> dict[str, list[str]]:
    """The stems of each video's frames in a fold. Fold 1 is in 0.txt."""
    path = first_existing(f"the file of that name from {LISTS_ADDRESS}", lists / f"{fold - 1}.txt")
    videos = defaultdict(list)
    for number, line in enumerate(read_text(path).splitlines(), 1):
        match line.strip().replace("\\", "/").split("/"):
            case [*_, video, "mask", file] if video not in ("", "..") and file.endswith(".png"):
                videos[video].append(file.removesuffix(".png"))
            case [""]:
                pass
            case _:
                raise FewvosError(f"{path}, line {number}, is not data/VIDEO/mask/FRAME.png. Use {LISTS_ADDRESS}.")
    if not videos.keys() - LATER_VIDEOS:
        raise FewvosError(f"{path} lists none of the paper's videos. Use {LISTS_ADDRESS}.")
    return {video: stems for video, stems in videos.items() if video not in LATER_VIDEOS}


def read_minivspw(path: Path, lists: Path, fold: int) -> ClipDataset:
    data = first_existing("VSPW's videos", path / "data")
    clips = [
        MaskFileClip(
            f"{video} in fold {fold}",
            [data / video / "origin" / f"{stem}.jpg" for stem in stems],
            [data / video / "mask" / f"{stem}.png" for stem in stems],
            PASCAL_NAMES,
        )
        for video, stems in listed_frames(lists, fold).items()
    ]
    require_files((file for clip in clips for file in clip.files), "VSPW")
    notes = size_note(f"frames in fold {fold}", sum(map(len, clips)), PUBLISHED_FRAMES[fold - 1])
    return ClipDataset("minivspw", CLASSES, clips, FOLDS, notes)
