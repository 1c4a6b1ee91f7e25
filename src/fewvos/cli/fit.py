"""`fewvos fit`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from fewvos.cli import options
from fewvos.cli.terminal import counted, printable
from fewvos.errors import FewvosError


def fit(
    examples: options.Examples,
    out: Annotated[Path, typer.Option(metavar="FILE.fewvos", help="The file to write. It then serves as EXAMPLES.")],
    preset: options.Preset = None,
    classes: options.Classes = None,
    sheet: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the examples as they were understood (.jpg or .png).")
    ] = None,
    check: Annotated[bool, typer.Option(help="Report how well the other examples predict each one.")] = True,
    as_json: options.Json = False,
    method: options.Method = None,
    weights: options.Weights = None,
    settings: options.Settings = None,
    recipe: options.Recipe = None,
    online_learning: options.OnlineLearning = False,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Learn the examples once, check them against each other, and save the result."""
    chosen = options.parse_settings(settings, recipe, online_learning)
    if sheet and sheet.suffix.lower() not in (".jpg", ".jpeg", ".png"):
        raise FewvosError(f"The sheet cannot be saved as {sheet}; name a file that ends in .jpg or .png.")

    from fewvos.cli.report import note_examples
    from fewvos.segmenter import Segmenter
    from fewvos.segmenter.fit_file import check_fit_path

    check_fit_path(out)
    segmenter = Segmenter.fit(
        examples,
        method=method,
        preset=preset,
        weights=weights,
        settings=chosen,
        classes=options.parse_classes(classes),
        device=device,
        precision=precision,
    )
    segmenter.save(out)
    note_examples(segmenter)
    names = [example.name for example in segmenter.examples.examples]
    scores: list[float | None] = segmenter.check() if check else [None] * len(names)
    if sheet:
        from fewvos.export.sheet import contact_sheet
        from fewvos.files import replacing
        from fewvos.media.images import write_picture
        from fewvos.segmenter.examples import at_picture_size

        with replacing(sheet) as draft:
            write_picture(draft, contact_sheet(at_picture_size(segmenter.examples), scores if check else None))
    if as_json:
        rows = [{"name": name, "J": score} for name, score in zip(names, scores, strict=True)]
        record = {"version": 1, "out": str(out), "fingerprint": segmenter.fingerprint, "classes": segmenter.classes}
        print(json.dumps(record | {"examples": rows}))
        return
    _show_scores(names, scores)
    print(printable(f"Saved {out}: {', '.join(segmenter.classes)}, from {counted(len(names), 'example')}."))
    if sheet:
        print(printable(f"Sheet: {sheet}"))


def _show_scores(names: list[str], scores: list[float | None]) -> None:
    from fewvos.export.sheet import DOUBTFUL_SCORE

    if all(score is None for score in scores):
        return
    print("How well the other examples predict each one (J, 0 to 100):")
    for name, score in zip(names, scores, strict=True):
        remark = "  <- check its mask, or add another like it" if score is not None and score < DOUBTFUL_SCORE else ""
        print(f"{'-' if score is None else round(100 * score):>5}  {printable(name)}{remark}")
