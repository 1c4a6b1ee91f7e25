"""`fewvos fit`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from fewvos.cli import options
from fewvos.cli.terminal import check_sheet_path
from fewvos.text import counted, printable


def fit(
    examples: options.Examples,
    out: Annotated[Path, typer.Option(metavar="FILE.fewvos", help="The file to write. It then serves as EXAMPLES.")],
    preset: options.Preset = None,
    classes: options.Classes = None,
    mask_values: options.MaskValues = None,
    sheet: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the examples as they were understood (.jpg or .png).")
    ] = None,
    check: Annotated[bool, typer.Option(help="Estimate the accuracy. It takes about as long as the fit.")] = True,
    as_json: options.Json = False,
    method: options.Method = None,
    weights: options.Weights = None,
    settings: options.Settings = None,
    recipe: options.Recipe = None,
    online_learning: options.OnlineLearning = False,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Learn the examples once, save the result, and estimate how accurate it will be."""
    chosen = options.parse_settings(settings, recipe, online_learning)
    check_sheet_path(sheet)

    from fewvos.cli.progress import percent_bar
    from fewvos.cli.report import note_examples
    from fewvos.segmenter import Segmenter
    from fewvos.segmenter.fit_file import check_fit_path

    check_fit_path(out)
    with percent_bar("the fit") as advance:
        segmenter = Segmenter.fit(
            examples,
            method=method,
            preset=preset,
            weights=weights,
            settings=chosen,
            classes=options.parse_classes(classes),
            mask_values=mask_values,
            device=device,
            precision=precision,
            on_progress=advance,
        )
    segmenter.save(out)
    note_examples(segmenter, examples)
    names = [example.name for example in segmenter.examples.examples]
    if not as_json:  # before the estimate, which takes longer and may be interrupted
        saved = f"Saved {out}: {', '.join(segmenter.classes)}, from {counted(len(names), 'example')}."
        print(printable(saved), flush=True)
    accuracy = None
    if check:
        with percent_bar("the accuracy estimate") as advance:
            accuracy = segmenter.estimate_accuracy(on_progress=advance)
    scores = accuracy.scores if accuracy else [None] * len(names)
    if sheet:
        from fewvos.media.sheets import contact_sheet, save_sheet

        save_sheet(sheet, contact_sheet(segmenter.examples, scores))
    if as_json:
        rows = [{"name": name, "J": score} for name, score in zip(names, scores, strict=True)]
        record = {"version": 1, "out": str(out), "fingerprint": segmenter.fingerprint, "classes": segmenter.classes}
        print(json.dumps(record | {"examples": rows, "accuracy": accuracy and accuracy.as_record()}))
        return
    _show_scores(names, scores)
    for line in accuracy.describe() if accuracy else ():
        print(printable(line))
    if sheet:
        print(printable(f"Sheet: {sheet}"))


def _show_scores(names: list[str], scores: Sequence[float | None]) -> None:
    from fewvos.media.sheets import DOUBTFUL_SCORE

    if all(score is None for score in scores):
        return
    print("How well the other examples predict each one (J, 0 to 100):")
    for name, score in zip(names, scores, strict=True):
        remark = "  <- check its mask, or add another like it" if score is not None and score < DOUBTFUL_SCORE else ""
        print(f"{'-' if score is None else round(100 * score):>5}  {printable(name)}{remark}")
