"""One training loop for every network. Accelerate gives it mixed precision, several processes, logs and resuming."""

import hashlib
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from importlib.util import find_spec
from pathlib import Path

import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch import Tensor, nn
from torch.utils.data import DataLoader, Subset

from fewvos.backbones.runtime import Runtime
from fewvos.errors import FewvosError
from fewvos.papers.networks.checkpoints import Checkpoint, save_checkpoint
from fewvos.papers.networks.layers import channels_last
from fewvos.papers.training.data import TrainingData
from fewvos.papers.training.objectives import Objective, create_objective
from fewvos.papers.training.recipes import Recipe
from fewvos.papers.training.run_folder import RunFolder
from fewvos.papers.training.samples import CompositeSamples

MIXED_PRECISION = {torch.float32: "no", torch.bfloat16: "bf16", torch.float16: "fp16"}
LOG_EVERY = 20  # steps; reading a loss makes the GPU wait
VALIDATION_SAMPLES = 400  # at most


@dataclass(frozen=True)
class Machine:
    """How a run is carried out. None of it changes the samples, so it may differ when the run resumes."""

    runtime: Runtime
    workers: int = 0  # processes that read pictures
    save_every: int = 1000  # steps between validations and checkpoints
    pretrained: str | None = None  # a folder that holds the pretrained encoder


def training_runtime(device: str | None = None, precision: str | None = None) -> Runtime:
    """Unless a precision is named, a GPU that has bfloat16 takes it: its range needs no scaling of the loss."""
    runtime = Runtime.choose(device, precision)
    if precision not in (None, "auto") or runtime.device.type == "cpu":
        return runtime
    if runtime.device.type == "mps":
        return replace(runtime, dtype=torch.float32)
    return replace(runtime, dtype=torch.bfloat16) if torch.cuda.is_bf16_supported(False) else runtime


class Trainer:
    def __init__(self, name: str, data: TrainingData, recipe: Recipe, out: Path, machine: Machine) -> None:
        self.name, self.data, self.recipe, self.machine = name, data, recipe, machine
        self.accelerator = accelerator = Accelerator(
            cpu=machine.runtime.device.type == "cpu",
            mixed_precision=MIXED_PRECISION[machine.runtime.dtype],
            log_with="tensorboard" if find_spec("tensorboard") else None,
            project_dir=str(out),
        )
        self.batch, rest = divmod(recipe.batch, accelerator.num_processes)
        if rest:
            raise FewvosError(
                f"{accelerator.num_processes} processes cannot share a batch of {recipe.batch}; set batch."
            )
        if name == "pspnet" and self.batch * recipe.frames < 2:
            raise FewvosError("PSPNet's batch norms need two pictures in each process; raise the setting batch.")
        self.objective = create_objective(name, recipe, data.classes, machine.pretrained)
        self.samples = (CompositeSamples if recipe.composites else self.objective.samples)(data, recipe)
        self.held_out = self.objective.samples(data, recipe, validating=True)
        self.folder = RunFolder(out, accelerator)
        clips = hashlib.sha256(repr([(clip.name, dict(clip.class_frames)) for clip in data.training.clips]).encode())
        self.folder.claim({"network": name, **asdict(recipe), "classes": data.classes, "data": clips.hexdigest()})
        if accelerator.num_processes > 1 and accelerator.device.type == "cuda":
            nn.SyncBatchNorm.convert_sync_batchnorm(self.objective)
        channels_last(self.objective, accelerator.device)
        self.model, self.optimiser = accelerator.prepare(self.objective, _optimiser(self.objective, recipe))

    def train(self, on_progress: Callable[[int, int], None] = lambda done, total: None) -> None:
        """Carry on from the saved state, if there is one, to the recipe's last step."""
        recipe, accelerator = self.recipe, self.accelerator
        done, best = self.folder.resume()
        accelerator.init_trackers("tensorboard")
        left = Subset(self.samples, range(done * recipe.batch, recipe.steps * recipe.batch))
        loader = accelerator.prepare(DataLoader(left, self.batch, num_workers=self.machine.workers))
        recent: list[dict[str, Tensor]] = []
        started = time.perf_counter()
        self.model.train()
        for step, batch in enumerate(loader if done < recipe.steps else (), done + 1):
            recent.append(self._step(step, batch))
            saving = step % self.machine.save_every == 0 or step == recipe.steps
            if saving or step % LOG_EVERY == 0:
                self._log(step, recent, time.perf_counter() - started)
                best = self._save(step, best) if saving else best
                recent, started = [], time.perf_counter()
            on_progress(step, recipe.steps)
        accelerator.end_training()

    def save_weights(self, path: Path, **progress: float | None) -> None:
        recipe, tensors = self.recipe, self.objective.network.state_dict()
        about = asdict(recipe) | progress
        save_checkpoint(path, Checkpoint(self.name, tensors, recipe.checkpoint_size, self.data.classes, about))

    def _step(self, step: int, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        # Dropout then draws the same whether or not the run was resumed.
        torch.manual_seed(hash((self.recipe.seed, step, self.accelerator.process_index)))
        for group in self.optimiser.param_groups:
            group["lr"] = group["factor"] * self.recipe.rate_at(step - 1)
        losses = self.model(batch)
        self.accelerator.backward(sum(losses.values()))
        self.optimiser.step()
        self.optimiser.zero_grad()
        return {name: loss.detach() for name, loss in losses.items()}

    def _log(self, step: int, recent: list[dict[str, Tensor]], seconds: float) -> None:
        means = {name: torch.stack([losses[name] for losses in recent]).mean() for name in recent[0]}
        means = self.accelerator.reduce(means, "mean")
        if not all(mean.isfinite() for mean in means.values()):
            raise FewvosError(f"The loss is no longer a number at step {step}. Start again with a lower rate.")
        pace = {"rate": self.recipe.rate_at(step - 1), "seconds_a_step": seconds / len(recent)}
        self.folder.log(step, {f"{name}_loss": float(mean) for name, mean in means.items()} | pace)

    def _save(self, step: int, best: float) -> float:
        """Validate, and write the checkpoints and the state. Returns the best score so far."""
        if self.accelerator.is_main_process:
            score = self._validate()
            self.save_weights(self.folder.last, step=step, validation=score)
            if score is not None:
                self.folder.log(step, {f"validation_{self.objective.metric}": 100 * score})
            if score is None or score > best:
                self.save_weights(self.folder.best, step=step, validation=score)
                best = best if score is None else score
        self.folder.save_state(step, best)
        return best

    @torch.no_grad()
    def _validate(self) -> float | None:
        """None if no class has enough clips to hold one out."""
        if not (count := min(self.held_out.available, VALIDATION_SAMPLES)):
            return None
        loader = DataLoader(Subset(self.held_out, range(count)), self.batch, num_workers=self.machine.workers)
        self.objective.eval()
        with self.accelerator.autocast():
            score = self.objective.validate(send_to_device(batch, self.accelerator.device) for batch in loader)
        self.objective.train()
        return score


def _optimiser(objective: Objective, recipe: Recipe) -> torch.optim.Optimizer:
    groups, decay = objective.parameter_groups(), recipe.weight_decay
    if recipe.optimiser == "adam":
        return torch.optim.Adam(groups, recipe.rate, weight_decay=decay, fused=True)
    return torch.optim.SGD(groups, recipe.rate, 0.9, weight_decay=decay, nesterov=recipe.optimiser == "nesterov")
