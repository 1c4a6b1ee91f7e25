"""What a video's results were made from, and how far they got."""

import json
import uuid
from dataclasses import asdict, dataclass, field, replace
from fractions import Fraction
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.files import replacing

FORMAT = "fewvos-results"
VERSION = 1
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
    threshold: float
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

    @property
    def is_amended(self) -> bool:
        return self.fingerprint.startswith(_AMENDED)

    def amended(self) -> "Manifest":
        """For masks that were changed without a run: no fit has this fingerprint."""
        return replace(self, fingerprint=f"{_AMENDED}{uuid.uuid4().hex}")

    def difference(self, other: "Manifest") -> str | None:
        """Say, as the end of "the results are ...", why their masks may not equal those of `other`."""
        if self.identity != other.identity:
            return f"of another video ({self.source})" if self.source != other.source else "of the video as it was"
        if self.fingerprint != other.fingerprint:
            ours, theirs = (f"{each.method}, {each.preset}, {each.runtime}" for each in (self, other))
            return "from other examples or settings" if ours == theirs else f"from other settings ({ours})"
        if (self.start, self.stop, self.every) != (other.start, other.stop, other.every):
            return "for another --start, --end or --every"
        if self.threshold != other.threshold:
            return f"at threshold {self.threshold:g} (`fewvos threshold` changes that without a new run)"
        return None

    def save(self, path: Path) -> None:
        record = {"format": FORMAT, "version": VERSION} | asdict(self)
        with replacing(path) as draft:
            draft.write_text(json.dumps(record, indent=2, default=str) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> "Manifest":
        try:
            record = json.loads(path.read_bytes())
            if (record.pop("format"), record.pop("version")) != (FORMAT, VERSION):
                raise FewvosError(f"{path} has a format that this release does not know; upgrade fewvos.")
            record |= {
                "source": Path(record["source"]),
                "rate": Fraction(record["rate"]),
                "classes": tuple(record["classes"]),
                "threshold": float(record["threshold"]),
                **{name: int(record[name]) for name in ("width", "height", "start", "every", "frames")},
            }
            return cls(**record)
        except (ValueError, KeyError, TypeError, AttributeError, ArithmeticError) as error:
            raise FewvosError(f"{path} is damaged ({error}); delete its folder and segment again.") from error
