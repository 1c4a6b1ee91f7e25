"""Examples in, a prediction for each frame out."""

import logging
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import cv2
import numpy as np

from fewvos.errors import FewvosError
from fewvos.formats import MaskValues, NoAnnotationsError, read_examples, select_classes
from fewvos.formats.examples import DEFAULT_LIMIT
from fewvos.media.labels import renumbering
from fewvos.media.video import Video, open_video
from fewvos.methods import create_method
from fewvos.methods.protocol import (
    Choice,
    Chunking,
    Method,
    OnProgress,
    Precision,
    Preset,
    SettingError,
    ignore_progress,
)
from fewvos.methods.streaming import check_range, frames_needed, stream
from fewvos.records import DEFAULT_THRESHOLD, Box, Estimate, ExampleSet, Frame, Instance, Labels, Picture, Threshold
from fewvos.results.components import with_objects
from fewvos.results.drawings import corrected
from fewvos.results.prediction import Prediction
from fewvos.results.presence import check_threshold, thresholded
from fewvos.scoring.signatures import signature
from fewvos.segmenter.examples import digest, for_method, prepared, taught_classes
from fewvos.segmenter.fit import Correction, Fit, description_of
from fewvos.segmenter.fit_file import is_fit_file, read_fit, write_fit
from fewvos.segmenter.frames import VideoPictures, WaitingPictures, as_frames, decoded_ahead
from fewvos.segmenter.options import Options, Place, chosen, chosen_runtime
from fewvos.tracking import Tracker

if TYPE_CHECKING:
    from fewvos.backbones.runtime import Runtime
    from fewvos.segmenter.cross_validation import Accuracy

# Rounded before the threshold and the tracker see them, so that stored values decide as the run's did.
_SCORE_DECIMALS, _MOTION_DECIMALS = 4, 1
_PUBLISHED_METHOD_EXAMPLES = 32  # their memory grows with every example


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
        mask_values: MaskValues | None = None,
        device: str | None = None,
        precision: Precision | None = None,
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
            mask_values: What the values in the examples' mask files are, where the files leave that open.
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
        if isinstance(examples, ExampleSet):
            examples = prepared(select_classes(examples, classes) if classes else examples, copy=True)
        else:
            examples = prepared(_read(Path(examples), choice, options, mask_values))
        return cls._fit(examples, choice, chosen_runtime(options), on_progress=on_progress)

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
        precision: Precision | None = None,
        on_progress: OnProgress = ignore_progress,
    ) -> Self:
        """Take up a fit that `save` wrote.

        Under other options, or a method that has changed since, it is fitted again from the examples in the file.

        Args:
            path: A `.fewvos` file. Loading it runs no code.
            method: This option and the next five are those of `fit`. Where one is None, it has its saved value.
            preset: "fast", "balanced" or "best".
            weights: A published method's checkpoint, or a folder that holds the pretrained networks.
            live: If true, no mask depends on a later frame. Changing it needs no new fit.
            settings: Laid over the saved ones.
            classes: Use only these of its classes, numbered in this order.
            device: "cpu", "cuda", "cuda:N" or "mps". The default is the fastest.
            precision: "float32", "bfloat16" or "float16". The default is the fastest.
            on_progress: Called with the share that is done, if it is fitted again.

        Raises:
            FewvosError: If the file is missing, damaged or from a later release.
        """
        options = Options(method=method, preset=preset, weights=weights, live=live, settings=settings)
        options |= Options(device=device, precision=precision)
        stored = read_fit(Path(path))
        runtime = chosen_runtime(options)
        choice, created = _saved_method(stored.choice, options, runtime)
        if classes and tuple(classes) != stored.classes:
            examples = prepared(select_classes(stored.examples(), classes))
            return cls._fit(examples, choice, runtime, created, on_progress)
        same_choice = (choice.method, choice.preset) == (stored.choice.method, stored.choice.preset)
        if not same_choice or description_of(created) != stored.description:
            return cls._fit(stored.examples(), choice, runtime, created, on_progress)
        created.restore(stored.state)
        return cls(replace(stored, choice=choice), runtime, created)

    def save(self, path: Place) -> None:
        """Write the fit and its examples to a `.fewvos` file, from which `load` gives the same masks.

        Args:
            path: It must end in `.fewvos`. An earlier fit there is replaced, and any other file is moved aside.
        """
        write_fit(Path(path), self.fitted)

    @property
    def classes(self) -> tuple[str, ...]:
        """Label 1 is `classes[0]`."""
        return self.fitted.classes

    @property
    def examples(self) -> ExampleSet:
        """As they were fitted: at most 2048 pixels a side."""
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
        threshold: Threshold = DEFAULT_THRESHOLD,
        track: bool = True,
    ) -> Generator[Prediction, None, None]:
        """Yield a prediction for each frame, in order. A part of a video gets the masks that it has in the whole.

        Args:
            video: The path of a video or of a folder of frames, or an iterable of uint8 RGB arrays or of `Frame`s,
                which may be endless. Bare arrays are timed at 25 a second.
            start: The number of the first frame.
            stop: The number of the first frame that is left out.
            every: Take only the frames whose numbers are multiples of this.
            threshold: The score from which an object counts as found: one for all classes, or `{"dog": 0.8}` for
                some, in which case the others have 0.5, or the value of the key "*".
            track: Whether to link the objects into tracks, which are numbered from `start` on. If not, all are 0.

        Raises:
            FewvosError: If the video cannot be read, after the predictions of the frames before the fault.
        """
        check_range(start, stop, every)
        check_threshold(threshold, self.classes)
        source = open_video(Path(video)) if isinstance(video, str | os.PathLike) else video
        corrections: dict[int, list[Correction]] = defaultdict(list)
        pictures: WaitingPictures | VideoPictures
        if isinstance(source, Iterable):
            pictures = WaitingPictures()
            frames = pictures.holding(as_frames(source), range(start + -start % every, stop or sys.maxsize, every))
        else:
            pictures = VideoPictures(source, every)
            frames = decoded_ahead(source, *frames_needed(self.chunking, start, stop, every), every)
            for correction in self.fitted.corrections:
                if correction.video == source.identity:
                    corrections[correction.frame].append(correction)

        def predictions() -> Generator[Prediction, None, None]:
            tracker = Tracker()
            with closing(frames), closing(pictures):
                for info, estimate in stream(self._method, frames, start=start, stop=stop, every=every):
                    drawings = [each.drawing() for each in corrections.get(info.index, ())]
                    estimate = corrected(with_objects(self._for_all_classes(estimate)), drawings)
                    tracks = tracker.link(estimate.objects or (), info.seconds, estimate.cut) if track else None
                    prediction = thresholded(info, estimate, self.classes, threshold, bool(drawings), tracks)
                    yield replace(prediction, read_image=pictures.reader(info.index))

        return predictions()

    def estimate_accuracy(self, *, on_progress: OnProgress = ignore_progress) -> "Accuracy":
        """Estimate J on footage like the examples, by leaving out whole groups of them. It costs about one fit.

        Args:
            on_progress: Called with the share of the work that is done, from 0 to 1.

        Returns:
            J with its 95% interval, each example's own J, and a forecast for more examples.
        """
        from fewvos.segmenter.cross_validation import estimate_accuracy, fold_choice

        choice = fold_choice(self.fitted.choice, self.fitted.description)

        def refit(rest: ExampleSet, on_progress: OnProgress) -> Callable[[Picture], Labels]:
            segmenter = self._fit(rest, choice, self.runtime, on_progress=on_progress)
            return lambda picture: next(segmenter.segment([picture])).labels

        return estimate_accuracy(self.examples, refit, on_progress)

    def check(self) -> list[float | None]:
        """How well the other examples predict each example: J from 0 to 1, or None where they cannot."""
        return self.estimate_accuracy().scores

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
        taught = taught_classes(examples)
        method.fit(for_method(examples, taught), on_progress)
        on_progress(1.0)
        fitted = Fit(
            choice=choice,
            description=description_of(method),
            runtime=runtime.name,
            classes=examples.classes,
            taught=taught,
            digest=digest(examples),
            state=method.state(),
            corrections=list(filter(None, map(Correction.of, examples.examples))),
            examples=lambda: examples,
            signatures=tuple(signature(each.image) for each in examples.examples),
            sampled_from=examples.sampled_from,
        )
        return cls(fitted, runtime, method)

    def _for_all_classes(self, estimate: Estimate) -> Estimate:
        """Renumber from the taught classes to all of them, and round as results are stored.

        A class that no example shows is never present.
        """
        labels, taught, objects = estimate.labels, self.fitted.taught, estimate.objects
        table = renumbering(taught, self.classes)
        if taught != self.classes:
            labels = np.asarray(cv2.LUT(labels, table))
        if objects is not None:
            objects = tuple(_rounded(each, int(table[each.label])) for each in objects if each.area)
        scores = dict(zip(taught, estimate.presence, strict=True))
        presence = tuple(round(float(scores.get(name, 0)), _SCORE_DECIMALS) for name in self.classes)
        return Estimate(labels, presence, objects, bool(estimate.cut))


def _rounded(instance: Instance, label: int) -> Instance:
    x, y = (round(float(part), _MOTION_DECIMALS) for part in instance.motion)
    box = Box(*map(int, instance.box))
    return Instance(label, box, instance.box_mask, round(float(instance.score), _SCORE_DECIMALS), (x, y))


def _saved_method(saved: Choice, options: Options, runtime: "Runtime") -> tuple[Choice, Method[Any]]:
    """The method of a saved fit, without any saved settings that this release no longer has."""
    choice = chosen(saved, options)
    try:
        return choice, create_method(choice, runtime)
    except SettingError as error:
        if error.name not in saved.settings or error.name in (options.get("settings") or {}):
            raise
        logging.getLogger("fewvos").warning("The saved setting %s no longer exists, and is left out.", error.name)
        settings = {name: value for name, value in saved.settings.items() if name != error.name}
        return _saved_method(replace(saved, settings=settings), options, runtime)


def _read(path: Path, choice: Choice, options: Options, mask_values: MaskValues | None) -> ExampleSet:
    folder = choice.weights if choice.weights and Path(choice.weights).is_dir() else None

    def outlined(picture: Picture, boxes: np.ndarray) -> np.ndarray:
        from fewvos.backbones.sam import boxes_to_masks, load_sam

        return boxes_to_masks(load_sam(chosen_runtime(options), folder), picture, boxes)

    limit = DEFAULT_LIMIT if choice.method == Choice().method else _PUBLISHED_METHOD_EXAMPLES
    classes = options.get("classes")
    try:
        return read_examples(path, classes=classes, limit=limit, boxes_to_masks=outlined, mask_values=mask_values)
    except NoAnnotationsError:
        from fewvos.find import read_photographs

        if examples := read_photographs(path, runtime=chosen_runtime(options), classes=classes, weights=folder):
            return examples
        raise
