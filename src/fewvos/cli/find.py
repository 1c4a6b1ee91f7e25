"""`fewvos find`."""

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from fewvos.cli import options
from fewvos.cli.terminal import check_examples_and_out, check_exists
from fewvos.errors import FewvosError
from fewvos.text import counted, folded, one_line, printable

SHEET = "sheet.jpg"


def find(
    names: Annotated[str, typer.Argument(metavar="NAMES", help="What to look for, such as dog,goat.")],
    videos: Annotated[list[Path], typer.Argument(metavar="VIDEO...", help="Videos, photographs or folders of them.")],
    out: Annotated[Path, typer.Option(metavar="EXAMPLES", help="The examples folder to make or add to.")],
    count: Annotated[int, typer.Option("--count", "-n", min=1, help="The examples to propose for each name.")] = 5,
    looks: Annotated[int, typer.Option(min=1, help="The most frames to look at. Raise it for rare visitors.")] = 96,
    as_json: options.Json = False,
    weights: options.Weights = None,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Propose examples from names alone: look through footage, and outline what is found."""
    if os.path.isfile(names):  # noqa: PTH113 (`Path.is_file` raises if the names are too long for a path)
        raise FewvosError(
            f"{names} is a file. Give the names first, as in `fewvos find dog,goat VIDEO --out examples`."
        )
    for video in videos:
        check_exists(video, "video")
    check_examples_and_out(videos[0], out)

    from fewvos.cli.progress import count_bar
    from fewvos.files import free_path
    from fewvos.find import find_examples
    from fewvos.formats import select_classes, write_examples
    from fewvos.media.sheets import contact_sheet, save_sheet
    from fewvos.records import ExampleSet
    from fewvos.runs.naming import name_videos

    spellings = {folded(name): name for name in _classes_in(out)}  # "dog" adds to a folder's "Dog"
    wanted = [spellings.get(folded(name), one_line(name)) for name in options.parse_classes(names.splitlines()) or ()]
    sources = [source.path for source in name_videos(videos, out)]
    with count_bar("steps") as show:
        proposals = find_examples(
            wanted,
            sources,
            per_name=count,
            looks=looks,
            device=device,
            precision=precision,
            weights=weights,
            on_progress=show,
        )
    counts = {name: sum(name in proposal.names for proposal in proposals) for name in wanted}
    saved, sheet = [], None
    if proposals:
        examples = ExampleSet(tuple(wanted), tuple(proposal.example for proposal in proposals))
        examples = select_classes(examples, [name for name in wanted if counts[name]])
        saved = write_examples(out, examples, model_labelled=True)
        named = (replace(example, name=name) for example, name in zip(examples.examples, saved, strict=True))
        sheet = free_path(out / SHEET)
        save_sheet(sheet, contact_sheet(replace(examples, examples=tuple(named))))

    if as_json:
        rows = [
            {"name": name, "video": str(each.video), "frame": each.frame, "classes": each.names, "score": each.score}
            for name, each in zip(saved, proposals, strict=True)
        ]
        report = {"version": 1, "out": str(out), "sheet": sheet and str(sheet), "found": counts, "examples": rows}
        print(json.dumps(report))
    else:
        _report(counts, out, sheet)


def _classes_in(out: Path) -> Sequence[str]:
    """Adding images/ and masks/ to a folder in another format would hide what it holds."""
    from fewvos.formats.folder import read_classes
    from fewvos.media.paths import listing

    if not out.is_dir() or not any(listing(out)):
        return ()
    if not ((out / "masks").is_dir() and (classes := read_classes(out))):
        raise FewvosError(f"{out} holds other files. Give --out a new folder, or one with images/ and masks/.")
    return classes


def _report(counts: dict[str, int], out: Path, sheet: Path | None) -> None:
    for name, count in counts.items():
        print(printable(f"{name}: {counted(count, 'example') if count else 'nothing found'}"))
    if not all(counts.values()):
        print("Try a commoner English name, or more --looks. Parts, cells and defects need outlining in `fewvos ui`.")
    if sheet:
        print(printable(f"Models labelled the examples in {out}. Check {sheet}, where grey counts as unknown."))
