"""The scores of finished tasks, a line each, from which a stopped evaluation carries on."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fewvos.scoring.scorer import Sums

FORMAT_VERSION = 1
Scores = dict[str, Sums]  # by class


def key_of(*facts: Any) -> str:
    """A score is found again only under the same facts, so one that is out of date is never used."""
    return hashlib.sha256(json.dumps([FORMAT_VERSION, *facts], sort_keys=True).encode()).hexdigest()[:32]


class ScoreLog:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.scores: dict[str, Scores] = {}
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(ValueError, KeyError, TypeError, AttributeError):  # a torn line's task is simply run again
                row = json.loads(line)
                self.scores[row["key"]] = {name: Sums(**sums) for name, sums in row["scores"].items()}

    def add(self, key: str, scores: Scores, **about: Any) -> None:
        self.scores[key] = scores
        row = {"version": FORMAT_VERSION, "key": key, **about, "scores": {n: asdict(s) for n, s in scores.items()}}
        with self.path.open("a") as file:
            file.write("\n" + json.dumps(row))  # the break comes first, so that it also ends a torn line
