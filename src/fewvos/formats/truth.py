"""Every labelled frame of a data set, to score results against."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.formats.dataset import Entry, MaskValues
from fewvos.formats.decoding import Masks, decode_masks, decode_picture, size_of
from fewvos.formats.documents import reading
from fewvos.formats.examples import ordered_classes, speaking_for_own_classes
from fewvos.formats.readers import open_datasets
from fewvos.formats.sampling import scan
from fewvos.media.images import check_size
from fewvos.records import Picture


@dataclass(frozen=True, eq=False)
class TruthFrame:
    name: str
    group: str | None  # its video or sub-folder
    index: int | None  # its frame number, where the format states one
    video: str | None  # the video's identity, for a correction
    read: Callable[[], Masks]  # at full size, with boxes filled
    picture: Callable[[], Picture | None]  # None where the truth has none

    @property
    def stem(self) -> str:
        return self.name.rpartition("/")[2]


@dataclass(frozen=True, eq=False)
class Truth:
    classes: tuple[str, ...]
    frames: tuple[TruthFrame, ...]


@contextmanager
def open_truth(
    path: Path | str, *, classes: Sequence[str] = (), mask_values: MaskValues | None = None
) -> Iterator[Truth]:
    """Open any format of examples, or masks without their pictures. The frames can be read until the block ends.

    `classes` names the values 1, 2... of masks that have no file of names.
    """
    with open_datasets(Path(path), mask_values=mask_values, needs_pictures=False, default_classes=classes) as datasets:
        shown = {entry: names for dataset in datasets for entry, names in scan(dataset, (), None).items()}
        classes = ordered_classes(datasets, {name for names in shown.values() for name in names}, Path(path))
        tracks: dict[str | None, dict[Hashable, int]] = defaultdict(dict)

        def read(entry: Entry) -> Masks:
            with reading(entry.origin):
                width, height = entry.size() or size_of(entry.picture())
                check_size(width, height, entry.origin)
                return decode_masks(entry, classes, height, width, tracks=tracks[entry.group])

        entries = speaking_for_own_classes((entry for entry in shown if not entry.is_lookalike), datasets, classes)
        frames = (
            TruthFrame(e.name, e.group, e.index, e.video, partial(read, e), partial(_picture, e)) for e in entries
        )
        yield Truth(tuple(classes), tuple(frames))


def _picture(entry: Entry) -> Picture | None:
    try:
        return decode_picture(entry)
    except FewvosError:
        return None
