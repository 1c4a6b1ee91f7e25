"""Reading annotation files within limits, and finding the pictures that they name without leaving the data."""

import csv
import io
import json
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from itertools import zip_longest
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, TypeVar

from fewvos.errors import FewvosError, cause_of, unreadable
from fewvos.formats.dataset import Item, MaskValues
from fewvos.media.paths import files_under, is_picture, listing
from fewvos.media.video import open_video
from fewvos.records import Picture
from fewvos.text import folded, one_line

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

Key = TypeVar("Key", bound=Hashable)

MAX_ANNOTATION_BYTES = 1_500_000_000  # COCO's training set takes 0.5 GB and LVIS's 1.1
MAX_XML_BYTES = 500_000_000  # its tree takes several times as much memory
MAX_LIST_BYTES = 10_000_000  # class names, and one picture's YOLO rows
IMAGE_FOLDERS = ("images", "jpegimages", "image", "imgs", "img", "frames")
_HEAD_BYTES = 4096
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(?:-|__)")  # Label Studio puts it before the name of an uploaded file


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Blame the file for whatever is missing from it, or of the wrong kind, while the block takes it apart."""
    try:
        yield
    except OSError as error:
        raise unreadable(path, error) from error
    except UnicodeDecodeError as error:
        raise FewvosError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except KeyError as error:
        raise FewvosError(f"{path} lacks {error}. Export it again from the tool that made it.") from error
    except (
        ValueError,
        TypeError,
        IndexError,
        AttributeError,
        ArithmeticError,
        SyntaxError,
        RecursionError,
        csv.Error,
    ) as error:
        raise FewvosError(f"{path} is malformed ({cause_of(error)}). Mend it, or export it again.") from error


def read_bytes(path: Path, limit: int = MAX_ANNOTATION_BYTES) -> bytes:
    with reading(path):
        if (size := path.stat().st_size) > limit:
            raise FewvosError(f"{path} has {size:,} bytes, over the limit of {limit:,}. Give a part of it.")
        return path.read_bytes()


def read_text(path: Path, limit: int = MAX_LIST_BYTES) -> str:
    with reading(path):
        return read_bytes(path, limit).decode("utf-8-sig")


def read_lines(path: Path) -> list[str]:
    """Those that are not blank."""
    return list(filter(None, map(one_line, read_text(path).splitlines())))


def read_table(path: Path, column: str, limit: int = MAX_LIST_BYTES) -> list[dict[str, str]]:
    """The rows of a CSV file under the header that has this column. Headers are in lower case.

    A spreadsheet may have saved it with other separators, or with a title above the header.
    """
    text = read_text(path, limit)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    with reading(path):
        for delimiter in ",;\t":
            reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
            rows = ([cell.strip() for cell in row] for row in reader)
            if header := next((row for row in rows if column in map(folded, row)), None):
                return [
                    dict(zip_longest(map(folded, header), row[: len(header)], fillvalue="")) for row in rows if any(row)
                ]
    raise FewvosError(f"{path} lacks the column {column!r}. Export it again from the tool that made it.")


def read_json(path: Path) -> Any:
    with reading(path):
        return json.loads(read_bytes(path))


def read_xml(path: Path) -> "Element":
    from defusedxml import DefusedXmlException, ElementTree

    with reading(path):
        try:
            return ElementTree.fromstring(read_bytes(path, MAX_XML_BYTES))
        except DefusedXmlException as error:
            raise FewvosError(f"{path} declares XML entities, which are not read. Remove its DOCTYPE.") from error


def read_yaml(path: Path) -> Any:
    """Every value stays text: YAML would otherwise turn a class named "no" or "007" into something else."""
    import yaml

    with reading(path):
        try:
            return yaml.load(read_text(path), yaml.BaseLoader)
        except yaml.YAMLError as error:
            raise ValueError(" ".join(str(error).split())) from error


def clean_name(name: object) -> str:
    if name is None or not (text := one_line(str(name))):
        raise ValueError("a class has no name")
    return text


class Location:
    """What the user pointed at: one annotation file, or a folder that is searched for them."""

    def __init__(
        self,
        path: Path,
        *,
        mask_values: MaskValues | None = None,
        needs_pictures: bool = True,
        default_classes: Sequence[str] = (),
        beside: Sequence[Path] = (),
    ) -> None:
        """`beside` lists the files that lie beside the archive that `path` was unpacked from."""
        self.settings = path if path.suffix.lower() in (".yaml", ".yml") and path.is_file() else None
        self.path = path.parent if self.settings else path  # Ultralytics' YAML file stands for its folder
        self.mask_values = mask_values
        self.needs_pictures = needs_pictures
        self.default_classes = default_classes  # of masks that no file names
        self.beside = beside
        self.root = path if path.is_dir() else path.parent
        self.malformed: dict[Path, FewvosError] = {}  # the JSON files that `documents` passed over
        self._documents: dict[Path, Any] = {}
        self._open_video = lru_cache(maxsize=1)(open_video)

    @cached_property
    def _files(self) -> list[Path]:
        return files_under(self.path) if self.path == self.root else [self.path]

    def files(self, *suffixes: str) -> list[Path]:
        return [file for file in self._files if file.suffix.lower() in suffixes]

    def documents(self, suffix: str = ".json") -> Iterator[tuple[Path, Any]]:
        """Each JSON file with its content, parsed once for all the formats that ask."""
        for file in self.files(suffix):
            if file not in self._documents and file not in self.malformed:
                try:
                    self._documents[file] = read_json(file)
                except FewvosError as error:
                    self.malformed[file] = error
            if file in self._documents:
                yield file, self._documents[file]

    def frame(self, stack: Path, index: int) -> Picture:
        return self._open_video(stack).frame_at(index).image

    def name_of(self, file: Path) -> str:
        """An example's name: its file's path within the data, without the suffix."""
        return file.relative_to(self.root).with_suffix("").as_posix()

    @cached_property
    def pictures(self) -> list[Path]:
        """All that an annotation may refer to."""
        found = [file for folder in (self.root, *self._image_folders_beside) for file in files_under(folder)]
        return list(filter(is_picture, found)) or list(filter(is_picture, self.beside))

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        return grouped(self.pictures, lambda file: folded(file.stem))

    @cached_property
    def _by_uploaded_stem(self) -> dict[str, list[Path]]:
        return grouped(self.pictures, lambda file: as_uploaded(file.stem))

    def pictures_named(self, stem: str) -> list[Path]:
        """Those of this stem, or else those that had it before Label Studio renamed them."""
        for name in (stem, without_upload_prefix(stem)):
            if found := self._by_stem.get(folded(name)) or self._by_uploaded_stem.get(as_uploaded(name)):
                return found
        return []

    @cached_property
    def _image_folders_beside(self) -> list[Path]:
        """Annotations are often kept next to their pictures' folder: `images`, or `val2017` for `x_val2017.json`."""
        here = self.root.resolve()
        splits = {file.stem.rpartition("_")[2] for file in self.files(".json") if here.name.lower() == "annotations"}
        try:
            folders = listing(here.parent)[1]
        except FewvosError:
            return []
        return [f for f in folders if f != here and (f.name.lower() in IMAGE_FOLDERS or f.name in splits)]

    def picture(self, origin: Path, *names: str) -> Path:
        """The picture in the data whose path ends most like one of these names, which `origin` gives it.

        A name is only ever compared with the files that are there, so it cannot lead anywhere else.
        """
        for name in names:
            wanted = PurePosixPath(name.replace("\\", "/"))
            if not wanted.is_absolute() and ".." not in wanted.parts and ":" not in name:
                for folder in (origin.parent, origin.parent / "images"):
                    if is_picture(folder / wanted) and (folder / wanted).is_file():
                        return folder / wanted
            # CVAT names video frames without a suffix, and people convert their pictures after labelling.
            found = self.pictures_named(wanted.stem if is_picture(Path(wanted)) else wanted.name)
            ranks = {file: _path_rank(file, wanted, origin) for file in found}
            top = max(ranks.values(), default=None)
            best = [file for file in found if ranks[file] == top]
            if len(best) > 1:
                raise FewvosError(f"{origin} names {name!r}, which may be {best[0]} or {best[1]}. Remove one of them.")
            if best:
                return best[0]
        raise FewvosError(
            f"{origin} names the picture {names[0]!r}, which is not under {self.root}. "
            "Put the pictures beside the annotations, or in a folder named images."
        )

    def picture_for(self, origin: Path, *stems: str) -> Path:
        """For a file that does not name its picture: one of these stems, or else the only picture around."""
        for stem in stems:
            bare = Path(stem).stem if is_picture(Path(stem)) else stem
            if named := [name for name in (bare, f"{bare}.ome") if self.pictures_named(name)]:
                return self.picture(origin, named[0])
        nearby = [file for file in self.pictures if file.parent == origin.parent] or self.pictures
        if len(nearby) != 1:
            raise FewvosError(
                f"{origin} does not say which picture it belongs to. Put it beside the picture, under the same name."
            )
        return nearby[0]


def head(path: Path) -> bytes:
    """A file's first bytes, to tell its kind by. Without zeros, so that UTF-16 reads as ASCII does."""
    with reading(path), path.open("rb") as stream:
        return stream.read(_HEAD_BYTES).replace(b"\0", b"")


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def folder_of(name: str) -> str | None:
    """The sub-folder in a picture's relative path, less the folders that only say what kind of file it is."""
    folders = PurePosixPath(name.replace("\\", "/")).parent.parts
    if ".." in folders or any(folder == "/" or ":" in folder for folder in folders):
        return None
    return "/".join(folder for folder in folders if folder.lower() not in (*IMAGE_FOLDERS, "labels")) or None


def without_upload_prefix(stem: str) -> str:
    return _UPLOAD_PREFIX.sub("", stem)


def as_uploaded(stem: str) -> str:
    """Label Studio turns spaces into underscores, and drops other punctuation."""
    return re.sub(r"[^\w.-]", "", folded(stem).replace(" ", "_"))


def _path_rank(file: Path, wanted: PurePosixPath, origin: Path) -> tuple[int, bool, bool, bool, bool]:
    """How many last folders agree; whether it is by the annotation, in its split, among images, of the same type."""
    pairs = zip(reversed(file.parent.parts), reversed(wanted.parent.parts), strict=False)
    agreeing = [folded(here) == folded(there) for here, there in pairs]
    return (
        [*agreeing, False].index(False),
        file.is_relative_to(origin.parent),
        bool({origin.stem.rpartition("_")[2], f"{origin.stem}_images"} & set(file.parent.parts[-2:])),
        any(part.lower() in IMAGE_FOLDERS for part in file.parent.parts[-3:]),
        file.suffix.lower() == wanted.suffix.lower(),
    )
