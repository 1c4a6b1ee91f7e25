"""Records which examples and classes each fit used, to tell whether its results are up to date."""

import threading
from contextlib import suppress

from fewvos.errors import FewvosError
from fewvos.results.manifest import Manifest
from fewvos.segmenter.examples import digest, prepared
from fewvos.ui.example_store import ExampleStore
from fewvos.ui.page_state import FitRecord, PageStateFile


class Provenance:
    def __init__(self, store: ExampleStore, state: PageStateFile) -> None:
        self._store, self._state = store, state
        self._compared: set[str] = set()  # digests that the examples did not have when their results first appeared
        self._comparing = threading.Lock()

    def record(self, examples_digest: str, examples_version: str | None, class_ids: list[int]) -> None:
        with self._state.changing() as state:
            state.fits[examples_digest] = FitRecord(class_ids=class_ids, examples_version=examples_version)

    def is_current(self, manifest: Manifest) -> bool:
        """Whether the results come from the current examples.

        Results of the command line are compared by digest, and only once, since that decodes every example.
        """
        with self._comparing:
            is_new = manifest.examples and manifest.examples not in self._compared
            if is_new and not self._lookup(manifest).examples_version:
                self._compared.add(manifest.examples)
                self._record_current_examples()
        return self._lookup(manifest).examples_version == self._store.version

    def class_ids(self, manifest: Manifest) -> list[int]:
        """The id of each of the results' classes, which may have been renamed or removed since."""
        return self._lookup(manifest).class_ids

    def _lookup(self, manifest: Manifest) -> FitRecord:
        key = manifest.examples or "\n".join(manifest.classes)  # results of version 1 have no digest
        known = self._state.values.fits.get(key)
        if not known or min(known.class_ids) < 0:
            earlier = known.class_ids if known else [-1] * len(manifest.classes)
            by_name = self._by_name(manifest.classes)
            class_ids = [old if old > 0 or new in earlier else new for old, new in zip(earlier, by_name, strict=True)]
            if not known or class_ids != earlier:
                self.record(key, None, class_ids)
        return self._state.values.fits[key]

    def _by_name(self, names: tuple[str, ...]) -> list[int]:
        ids = {name: class_id for class_id, name in self._store.classes.items()}
        return [ids.get(name, -label) for label, name in enumerate(names, 1)]

    def _record_current_examples(self) -> None:
        with self._store.locked(), suppress(FewvosError):  # there may be none
            examples = prepared(self._store.read_example_set())
            self.record(digest(examples), self._store.version, list(self._store.classes))
