"""Examples proposed by `fewvos.find`. They are kept apart from the project's until they are accepted."""

import shutil
import threading
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from fewvos.errors import FewvosError
from fewvos.formats import folder as plain
from fewvos.media.images import read_picture
from fewvos.ui import previews
from fewvos.ui.example_folder import ExampleFolder, StoredExample
from fewvos.ui.example_store import ExampleStore
from fewvos.ui.paths import ProjectPaths

_PICTURE_SIDE = 640


class Proposals:
    def __init__(self, paths: ProjectPaths, store: ExampleStore) -> None:
        self._paths, self._store, self._lock = paths, store, threading.Lock()
        self._folder = ExampleFolder(paths.proposals, paths.check_inside)

    def replace(self) -> None:
        """Replace the proposals with those that a search has just written."""
        with self._lock:
            shutil.rmtree(self._paths.proposals, ignore_errors=True)
            self._paths.new_proposals.rename(self._paths.proposals)
            self._folder.refresh()

    def describe(self, video_names: dict[str, str]) -> list[dict[str, Any]]:
        """The proposals as JSON. `video_names` maps each video's identity to its name."""
        with self._lock:
            return [
                {
                    "name": name,
                    "title": f"{video_names.get(each.note.video or '', name).rpartition('/')[2]} · {each.note.frame}",
                    "classes": [self._folder.classes[class_id] for class_id in sorted(each.drawing.present)],
                    "version": each.version,
                }
                for name, each in self._folder.examples.items()
            ]

    def picture(self, name: str) -> bytes:
        if not (example := self._folder.examples.get(name)):
            raise FewvosError(f"There is no proposal {name!r}. It may have been accepted or rejected.")
        picture = read_picture(example.picture)
        return previews.encode_overlay(picture, example.drawing.objects, example.size, _PICTURE_SIDE)

    def decide(self, names: Collection[str], *, accept: bool) -> None:
        with self._lock:
            for example in [each for name, each in self._folder.examples.items() if name in names]:
                if accept:
                    self._store.import_examples(self._folder, [_without_absences(example)], same_ids=False)
                plain.remove_example(self._folder.path, example.name)
                self._folder.refresh()


def _without_absences(example: StoredExample) -> StoredExample:
    """Accepting confirms the marked objects, not that the other classes are absent."""
    return replace(example, drawing=example.drawing.only(example.drawing.present))
