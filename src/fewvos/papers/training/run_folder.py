"""A training run's folder: what it is a run of, its log, its checkpoints, and the state from which it resumes."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from accelerate import Accelerator

from fewvos.errors import FewvosError
from fewvos.files import replacing
from fewvos.formats.documents import read_json, reading

FORMAT_VERSION = 1


class RunFolder:
    def __init__(self, path: Path, accelerator: Accelerator) -> None:
        self.path, self._accelerator = path, accelerator
        self.best, self.last = path / "best.safetensors", path / "last.safetensors"
        self._states = path / "state"

    def claim(self, plan: Mapping[str, Any]) -> None:
        """Start a run here, or find that the one here is the same."""
        plan, file = json.loads(json.dumps({"version": FORMAT_VERSION, **plan})), self.path / "training.json"
        if file.exists() and (self._states.exists() or self.last.exists() or self.best.exists()):
            with reading(file):
                found = {"composites": 0} | read_json(file)  # the first release did not write it
                changed = [name for name in plan if found.get(name) != plan[name]]
            if changed:
                raise FewvosError(f"{self.path} holds a run with another {changed[0]}. Choose another --out.")
        elif taken := [path for path in (self.best, self.last, self._states) if path.exists()]:
            raise FewvosError(f"{taken[0]} is not from this run, and would be lost. Choose another --out.")
        elif self._accelerator.is_main_process:
            with replacing(file) as draft:
                draft.write_text(json.dumps(plan, indent=1) + "\n")

    def resume(self) -> tuple[int, float]:
        """Load the latest state, if there is one. Returns its step, and the best validation score up to it."""
        steps = [int(state.name) for state in self._states.glob("[0-9]*") if state.name.isdecimal()]
        if not steps:
            return 0, -1
        state = self._states / str(max(steps))
        try:
            self._accelerator.load_state(str(state))
        except Exception as error:  # a broken pickle can raise nearly anything
            raise FewvosError(f"{state} is damaged ({type(error).__name__}). Delete it to start again.") from error
        with reading(state / "progress.json"):
            return max(steps), float(read_json(state / "progress.json")["best"])

    def save_state(self, step: int, best: float) -> None:
        """The older state goes only once the new one is whole."""
        draft = self._states / "draft"
        self._accelerator.save_state(str(draft))
        self._accelerator.wait_for_everyone()
        if self._accelerator.is_main_process:
            (draft / "progress.json").write_text(json.dumps({"best": best}))
            whole = draft.rename(self._states / str(step))
            for older in set(self._states.iterdir()) - {whole}:
                shutil.rmtree(older)
        self._accelerator.wait_for_everyone()

    def log(self, step: int, values: Mapping[str, float]) -> None:
        self._accelerator.log(dict(values), step=step)
        if self._accelerator.is_main_process:
            with (self.path / "log.jsonl").open("a") as file:
                file.write(json.dumps({"step": step, **values}) + "\n")
