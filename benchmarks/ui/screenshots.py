"""Take the pictures of docs/ui.md again, on the demo's footage.

python -m benchmarks ui screenshots docs/images
"""

import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from support import BIKES, CARPHONE
from ui_support import Server, User, launch


def screenshot(user: User, path: Path) -> None:
    user.page.mouse.move(0, 0)
    user.page.locator(".toast").wait_for(state="detached")
    user.page.wait_for_load_state("networkidle")
    user.page.wait_for_timeout(1500)
    user.page.screenshot(path=path, quality=85)


def main(out: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = Path(scratch, "demo")
        folder.mkdir()
        shutil.copy(BIKES, folder / "bikes.mp4")
        shutil.copy(CARPHONE, folder / "carphone.mp4")
        server = Server(folder)
        try:
            user = User(launch(playwright), server.address, viewport={"width": 1280, "height": 720})
            user.add_class("person")
            user.open("carphone", 0)
            user.click(85, 60)
            user.add_class("car")
            user.open("bikes", 120)
            user.drag((2, 30), (295, 271))
            user.click(140, 140)
            user.press("1")
            user.drag((342, 14), (480, 262))
            user.click(418, 85)
            user.settle()
            screenshot(user, out / "ui-teach.jpg")
            user.page.select_option("#preset", "balanced")
            user.page.click("#run-all")
            user.page.locator("#suggestions button").first.wait_for(timeout=0)
            user.page.click("#estimate", timeout=0)
            user.page.locator("#accuracy b").wait_for(timeout=0)
            user.press("1")
            user.open("bikes", 80)
            screenshot(user, out / "ui-review.jpg")
        finally:
            server.kill()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
