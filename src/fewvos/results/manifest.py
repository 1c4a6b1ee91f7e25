"""What a video's results were made from, and how far they got."""

import json
import mimetypes
import uuid
from dataclasses import asdict, dataclass, field, replace
from fractions import Fraction
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.files import replacing
from fewvos.records import Threshold
from fewvos.results.presence import by_class

FORMAT = "fewvos-results"
VERSION = 2
_AMENDED = "amended-"


@dataclass(frozen=True)
class Manifest:
    source: Path  # absolute
    identity: str  # of the video's content
    width: int
    height: int
    rate: Fraction  # of the source, in frames a second
    classes: tuple[str, ...]
    fingerprint: str  # of the examples, the method, its settings and the precision
    threshold: Threshold  # kept as one number, unless the classes differ
    start: int = 0
    stop: int | None = None
    every: int = 1
    method: str = ""
    preset: str = ""
    runtime: str = ""  # device and precision
    relative_source: str = ""  # from the results, for when both are moved together
    complete: bool = False
    frames: int = 0  # while a run goes on, the rows may be a moment ahead of this
    found: dict[str, int] = field(default_factory=dict)  # the frames in which each class has a mask
    error: str | None = None  # why the video could not be finished
    unreadable: dict[int, str] = field(default_factory=dict)  # the frames that were passed over, and why
    last_track: int = 0  # the highest track number
    rows_checksum: int | None = None  # CRC-32 of frames.jsonl, once it is complete
    checksum: str = ""  # of the video, where its identity misses the change of a single frame
    timed: bool = True  # if not, `rate` and the frames' seconds are only assumed
    captured: str | None = None  # when the first frame was taken, in ISO 8601
    pixel_size: tuple[float, float] | None = None  # (x, y) in micrometres
    pixel_aspect: Fraction = Fraction(1)
    examples: str = ""  # their digest
    example_signatures: tuple[str, ...] = field(default=(), repr=False)  # thumbnails, by which scoring knows them

    def __post_init__(self) -> None:
        thresholds = self.thresholds
        values = set(thresholds.values())
        object.__setattr__(self, "threshold", values.pop() if len(values) == 1 else thresholds)

    @property
    def thresholds(self) -> dict[str, float]:
        """By class name."""
        return by_class(self.threshold, self.classes)

    @property
    def is_amended(self) -> bool:
        return self.fingerprint.startswith(_AMENDED)

    def amended(self) -> "Manifest":
        """For masks that were changed without a run: no fit has this fingerprint."""
        return replace(self, fingerprint=f"{_AMENDED}{uuid.uuid4().hex}")

    def difference(self, other: "Manifest") -> str | None:
        """Say, as the end of "the results are ...", why their masks may not equal those of `other`."""
        if self.identity != other.identity or (self.checksum and other.checksum and self.checksum != other.checksum):
            return f"of another video ({self.source})" if self.source != other.source else "of the video as it was"
        if self.fingerprint != other.fingerprint:
            ours, theirs = (f"{each.method}, {each.preset}, {each.runtime}" for each in (self, other))
            return "from other examples or settings" if ours == theirs else f"from other settings ({ours})"
        if (self.start, self.stop, self.every) != (other.start, other.stop, other.every):
            return "for another --start, --end or --every"
        if self.threshold != other.threshold:
            each = ",".join(f"{name}={value:g}" for name, value in self.thresholds.items())
            told = f"{self.threshold:g}" if isinstance(self.threshold, float) else each
            return f"at threshold {told} (`fewvos threshold` changes that without a new run)"
        return None

    def save(self, path: Path) -> None:
        record = {"format": FORMAT, "version": VERSION} | asdict(self)
        with replacing(path) as draft:
            draft.write_text(json.dumps(record, indent=2, default=str) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> "Manifest":
        try:
            record = json.loads(path.read_bytes())
            version = record.pop("version")
            if record.pop("format") != FORMAT or version not in (1, VERSION):
                raise FewvosError(f"{path} has a format that this release does not know; upgrade fewvos.")
            record |= {
                "source": Path(record["source"]),
                "rate": Fraction(record["rate"]),
                "classes": tuple(record["classes"]),
                "unreadable": {int(index): why for index, why in record.get("unreadable", {}).items()},
                "pixel_size": tuple(size) if (size := record.get("pixel_size")) else None,
                "example_signatures": tuple(record.get("example_signatures", ())),
                "pixel_aspect": Fraction(record.get("pixel_aspect", 1)),
                **{name: int(record[name]) for name in ("width", "height", "start", "every", "frames")},
            }
            if version == 1:
                record["timed"] = record["rate"] != 25 or not _is_pictures(record["source"])
            manifest = cls(**record)
            if not all(0 <= value <= 1 for value in manifest.thresholds.values()):
                raise ValueError("its threshold is no score")
            return manifest
        except (ValueError, KeyError, TypeError, AttributeError, ArithmeticError) as error:
            raise FewvosError(f"{path} is damaged ({error}); move its folder away and segment again.") from error


def is_manifest(path: Path) -> bool:
    """Other programs have files of this name too."""
    return path.is_file() and f'"{FORMAT}"'.encode() in path.read_bytes()


def _is_pictures(source: Path) -> bool:
    """Version 1 timed pictures, and folders of them, at 25 a second without noting that it had."""
    return not source.suffix or source.is_dir() or (mimetypes.guess_type(source)[0] or "").startswith("image/")
