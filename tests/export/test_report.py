"""Events, their table and their page."""

from fractions import Fraction

import pytest
from export_support import DAWN, DISC, NOTHING, as_version_1, columns, filmed, photograph, read_table, write_results
from formats_support import WIDTH, disc
from playwright.sync_api import sync_playwright
from ui_support import CHROMIUM, launch

from fewvos.export import export

TWO = disc(15, 20, 8) | disc(50, 20, 8)


def events_of(results, out, **options):
    return read_table(export(results, format="report", out=out, **options).path / "report.csv")


def test_visits_in_a_video(tmp_path):
    frames = [NOTHING, DISC, NOTHING, TWO, NOTHING, NOTHING, NOTHING, 2 * DISC, DISC]
    results = write_results(tmp_path / "clip", frames, ("fox", "cat"), rate=Fraction(1), captured=f"{DAWN}+02:00")
    rows = events_of(results, tmp_path / "report", pictures=False)
    assert columns(rows, "class", "captured", "start_seconds", "duration_seconds", "individuals", "best_frame") == [
        ("fox", "2026-05-01 05:30:01", "1.0", "2.0", "2", "3"),
        ("cat", "2026-05-01 05:30:07", "7.0", "0.0", "1", "7"),
        ("fox", "2026-05-01 05:30:08", "8.0", "0.0", "1", "8"),
    ]
    assert len(events_of(results, tmp_path / "longer", pictures=False, gap="10s")) == 2


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("as_folder", [True, False])
def test_photographs_form_bursts_by_their_times(tmp_path, as_folder, version):
    shots = {0: NOTHING, 1: DISC, 3: TWO, 7200: NOTHING, 7201: NOTHING, 3 * 86_400: DISC}
    files = [photograph(tmp_path / f"card/P{number}.JPG", seconds) for number, seconds in enumerate(shots)]
    if as_folder:
        write_results(tmp_path / "results/card", list(shots.values()), source=tmp_path / "card")
    for file, mask in () if as_folder else zip(files, shots.values(), strict=True):
        write_results(tmp_path / "results" / file.stem, [mask], source=file)
    for manifest in tmp_path.rglob("manifest.json") if version == 1 else ():
        as_version_1(manifest.parent)
    rows = events_of(tmp_path / "results", tmp_path / "report")
    assert columns(rows, "status", "file", "captured", "duration_seconds", "frames", "individuals") == [
        ("event", str(files[1]), "2026-05-01 05:30:01", "2.0", "2", "2"),
        ("empty", str(files[3]), "2026-05-01 07:30:00", "1.0", "2", "0"),
        ("event", str(files[5]), "2026-05-04 05:30:00", "0.0", "1", "1"),
    ]


def test_frames_without_times_get_none(tmp_path):
    results = write_results(tmp_path / "clip", [DISC, DISC, NOTHING, DISC], timed=False)
    rows = events_of(results, tmp_path / "report", pictures=False)
    assert columns(rows, "first_frame", "last_frame", "duration_seconds") == [("0", "1", ""), ("3", "3", "")]


def test_every_input_is_listed(tmp_path):
    write_results(tmp_path / "results/empty", [NOTHING])
    write_results(tmp_path / "results/stopped", [DISC], complete=False)
    (write_results(tmp_path / "results/lost", [DISC]) / "frames.jsonl").unlink()
    exported = export(tmp_path / "results", format="report", out=tmp_path / "card.html")
    assert columns(read_table(tmp_path / "card.csv"), "video", "status") == [
        ("empty", "empty"),
        ("stopped", "event"),
        ("stopped", "unfinished"),
        ("lost", "damaged"),
    ]
    assert any("thumbnails missing for empty and 1 more" in note for note in exported.notes)


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_the_page_sorts_filters_and_keeps_names_as_text(tmp_path):
    odd = "</script><img src=x onerror=alert(1)>$data"
    frames = [DISC, NOTHING] * 110 + [2 * TWO]
    filmed(tmp_path, "a<b> #1", frames, classes=("=fox", odd), captured=str(DAWN))
    path = export(tmp_path / "results", format="report", out=tmp_path / "card.html", interval="1h").path
    assert read_table(tmp_path / "card.csv")[0]["class"] == "'=fox"
    with sync_playwright() as driver:
        page = launch(driver).new_page()
        errors, requests = [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        rows = page.locator("tbody tr")
        assert (page.inner_text("#summary"), rows.count(), page.locator("figure").count()) == ("111 events", 100, 2)
        assert rows.first.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)") == WIDTH
        assert rows.first.locator("a").get_attribute("href") == (tmp_path / "videos/a<b> #1.mp4").as_uri()
        page.click("#next")
        assert rows.count() == 11
        page.get_by_role("button", name="Most at once").click()
        assert odd in rows.first.inner_text()
        page.fill("[name=to]", "2026-05-01")
        assert rows.count() == 10
        page.select_option("[name=className]", odd)
        assert page.inner_text("#range") == "No row matches"
    assert (errors, [url for url in requests if not url.startswith("data:")]) == ([], [path.as_uri()])
