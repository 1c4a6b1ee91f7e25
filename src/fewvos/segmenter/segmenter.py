"""Examples in, a prediction for each frame out."""

import inspect
import os
from collections import defaultdict
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import cv2
import numpy as np

from fewvos.errors import FewvosError
from fewvos.formats import read_examples, select_classes
from fewvos.media.labels import renumbering
from fewvos.media.masks import encode_labels, read_labels
from fewvos.media.video import Video, open_video
from fewvos.methods import create_method
from fewvos.methods.protocol import Choice, Chunking, Method, OnProgress, Preset, ignore_progress
from fewvos.methods.streaming import check_range, frames_needed, stream
from fewvos.records import DEFAULT_THRESHOLD, Estimate, ExampleSet, Frame, Picture, Prediction
from fewvos.results.corrections import corrected
from fewvos.results.presence import check_threshold, gated
from fewvos.segmenter import examples as prepare
from fewvos.segmenter.fit import Correction, Fit, description_of
from fewvos.segmenter.fit_file import is_fit_file, read_fit, write_fit
from fewvos.segmenter.frames import as_frames, decoded_ahead
from fewvos.segmenter.options import Options, Place, chosen, chosen_runtime

if TYPE_CHECKING:
    from fewvos.backbones.runtime import Runtime

_PRESENCE_DECIMALS = 4  # rounded before the threshold is applied, so that stored scores decide as the run did


class Segmenter:
    """Finds the classes of a few examples in any number of videos. Make one with `fit` or `load`."""

    def __init__(self, fitted: Fit, runtime: "Runtime", method: Method[Any] | None = None) -> None:
        if method is None:
            method = create_method(fitted.choice, runtime)
            if description_of(method) != fitted.description:
                raise FewvosError(
                    "The method differs from the one that was fitted; use one release and one checkpoint."
                )
            method.restore(fitted.state)
        self.fitted, self.runtime, self._method = fitted, runtime, method

    @classmethod
    def fit(
        cls,
        examples: Place | ExampleSet,
        *,
        method: str | None = None,
        preset: Preset | None = None,
        weights: Place | None = None,
        live: bool | None = None,
        settings: Mapping[str, bool | int | float | str] | None = None,
        classes: Sequence[str] | None = None,
        device: str | None = None,
        precision: str | None = None,
        on_progress: OnProgress = ignore_progress,
    ) -> Self:
        """Learn the classes of some labelled pictures.

        An option that is None has its default or, for a `.fewvos` file, its saved value.

        Args:
            examples: An `ExampleSet`, a folder or file of examples in any format that is read, or a `.fewvos` file.
            method: "fewvos", the engine and the default, or a published method such as "tti" or "danet".
            preset: Speed against accuracy: "fast", "balanced" (the default) or "best".
            weights: A published method's checkpoint, or a folder that holds the pretrained networks.
            live: If true, no mask depends on a later frame.
            settings: The method's own settings, by name.
            classes: Use only these classes of the examples, numbered in this order.
            device: "cpu", "cuda", "cuda:N" or "mps". The default is the fastest.
            precision: "float32", "bfloat16" or "float16". The default is the fastest.
            on_progress: Called with the share of the fit that is done, from 0 to 1. It may raise to stop the fit.

        Raises:
            FewvosError: If the examples cannot be read or show no class, or an option is not known.
        """
        options = Options(method=method, preset=preset, weights=weights, live=live, settings=settings)
        options |= Options(classes=classes, device=device, precision=precision)
        if not isinstance(examples, ExampleSet) and is_fit_file(Path(examples)):
            return cls.load(examples, **options, on_progress=on_progress)
        choice = chosen(Choice(), options)
        if not isinstance(examples, ExampleSet):
            examples = _read(Path(examples), choice, options)
        elif classes:
            examples = select_classes(examples, classes)
        return cls._fit(prepare.kept(examples), choice, chosen_runtime(options), on_progress=on_progress)

    @classmethod
    def load(
        cls,
        path: Place,
        *,
        method: str | None = None,
        preset: Preset | None = None,
        weights: Place | None = None,
        live: bool | None = None,
        settings: Mapping[str, bool | int | float | str] | None = None,
        classes: Sequence[str] | None = None,
        device: str | None = None,
        precision: str | None = None,
        on_progress: OnProgress = ignore_progress,
    ) -> Self:
        """Take up a fit that `save` wrote. The options are those of `fit`.

        Under other options, or a method that has changed since, it is fitted again from the examples in the file.

        Raises:
            FewvosError: If the file is missing, damaged or from a later release.
        """
        options = Options(method=method, preset=preset, weights=weights, live=live, settings=settings)
        options |= Options(device=device, precision=precision)
        stored = read_fit(Path(path))
        choice, runtime = chosen(stored.choice, options), chosen_runtime(options)
        created = create_method(choice, runtime)
        if classes and tuple(classes) != stored.classes:
            examples = prepare.kept(select_classes(stored.examples(), classes))
            return cls._fit(examples, choice, runtime, created, on_progress)
        same_choice = (choice.method, choice.preset) == (stored.choice.method, stored.choice.preset)
        if not same_choice or description_of(created) != stored.description:
            return cls._fit(stored.examples(), choice, runtime, created, on_progress)
        created.restore(stored.state)
        return cls(replace(stored, choice=choice), runtime, created)

    def save(self, path: Place) -> None:
        write_fit(Path(path), self.fitted)

    @property
    def classes(self) -> tuple[str, ...]:
        """Label 1 is `classes[0]`."""
        return self.fitted.classes

    @property
    def examples(self) -> ExampleSet:
        return self.fitted.examples()

    @property
    def fingerprint(self) -> str:
        """Segmenters with one fingerprint give the same masks."""
        return self.fitted.fingerprint(self.runtime.name)

    @property
    def chunking(self) -> Chunking:
        return self._method.chunking

    @property
    def lookahead(self) -> int:
        """The most frames that are read beyond a frame before its prediction comes."""
        return self.chunking.lookahead

    def segment(
        self,
        video: Place | Video | Iterable[Picture] | Iterable[Frame],
        *,
        start: int = 0,
        stop: int | None = None,
        every: int = 1,
        threshold: float = DEFAULT_THRESHOLD,
    ) -> Generator[Prediction, None, None]:
        """Predict the frames from `start` up to `stop` whose numbers are multiples of `every`.

        A part of a video gets the masks that it has in the whole. An iterable of RGB arrays may be endless.
        """
        check_range(start, stop, every)
        check_threshold(threshold)
        source = open_video(Path(video)) if isinstance(video, str | os.PathLike) else video
        corrections: dict[int, list[Correction]] = defaultdict(list)
        if isinstance(source, Iterable):
            frames = as_frames(source)
        else:
            frames = decoded_ahead(source, *frames_needed(self.chunking, start, stop, every), every)
            for correction in self.fitted.corrections:
                if correction.video == source.identity:
                    corrections[correction.frame].append(correction)

        def predictions() -> Generator[Prediction, None, None]:
            with closing(frames):
                for stamp, estimate in stream(self._method, frames, start=start, stop=stop, every=every):
                    drawings = [(read_labels(each.mask), each.speaks_for) for each in corrections.get(stamp.index, ())]
                    estimate = corrected(self._for_all_classes(estimate), drawings)
                    yield gated(stamp, estimate, self.classes, threshold, bool(drawings))

        return predictions()

    def check(self) -> list[float | None]:
        """How well the other examples predict each example: J from 0 to 1, or None where they cannot."""
        from fewvos.segmenter.held_out import held_out_scores

        return held_out_scores(self.examples, lambda rest: self._fit(rest, self.fitted.choice, self.runtime).segment)

    @classmethod
    def _fit(
        cls,
        examples: ExampleSet,
        choice: Choice,
        runtime: "Runtime",
        method: Method[Any] | None = None,
        on_progress: OnProgress = ignore_progress,
    ) -> Self:
        method = method or create_method(choice, runtime)
        taught = prepare.taught_classes(examples)
        progress = [on_progress] if "on_progress" in inspect.signature(method.fit).parameters else []
        method.fit(prepare.for_method(examples, taught), *progress)
        on_progress(1.0)
        fitted = Fit(
            choice=choice,
            description=description_of(method),
            runtime=runtime.name,
            classes=examples.classes,
            taught=taught,
            digest=prepare.digest(examples),
            state=method.state(),
            corrections=[
                Correction(each.video, each.frame, each.speaks_for, encode_labels(each.labels))
                for each in examples.examples
                if each.video is not None and each.frame is not None
            ],
            examples=lambda: examples,
            sampled_from=examples.sampled_from,
        )
        return cls(fitted, runtime, method)

    def _for_all_classes(self, estimate: Estimate) -> Estimate:
        """Renumber from the taught classes to all of them. One that no example shows is never present."""
        labels, taught = estimate.labels, self.fitted.taught
        if taught != self.classes:
            labels = np.asarray(cv2.LUT(labels, renumbering(taught, self.classes)))
        scores = dict(zip(taught, estimate.presence, strict=True))
        return Estimate(labels, tuple(round(float(scores.get(name, 0)), _PRESENCE_DECIMALS) for name in self.classes))


def _read(path: Path, choice: Choice, options: Options) -> ExampleSet:
    def outlined(picture: Picture, boxes: np.ndarray) -> np.ndarray:
        from fewvos.backbones.sam import boxes_to_masks, load_sam

        folder = choice.weights if choice.weights and Path(choice.weights).is_dir() else None
        return boxes_to_masks(load_sam(chosen_runtime(options), folder), picture, boxes)

    return read_examples(path, classes=options.get("classes"), boxes_to_masks=outlined)
