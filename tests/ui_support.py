"""Using `fewvos ui` as its page does, and as a person does in real Chromium."""

import shutil
import time

import httpx
from playwright.sync_api import expect
from support import fewvos_process

from fewvos.ui.rle import from_runs, to_runs

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PATIENCE_MS = 90_000  # a busy machine is no failure


class Api:
    def __init__(self, client, workspace):
        self.client, self.workspace = client, workspace

    def get(self, path, **query):
        response = self.client.get(f"/api/{path}", params=query)
        assert response.is_success, response.text
        return response.json() if "json" in response.headers["content-type"] else response.content

    def post(self, path, **body):
        response = self.client.post(f"/api/{path}", json=body)
        assert response.is_success, response.text
        return response.json()

    def refusal(self, method, path, **request):
        response = self.client.request(method, f"/api/{path}", **request)
        assert response.status_code == 400, response.text
        return response.json()["message"]

    def project(self, until=lambda project: not project["opening"]):
        for _ in range(PATIENCE_MS // 20):
            if until(project := self.get("project")):
                return project
            time.sleep(0.02)
        raise AssertionError(project)

    def finished_job(self):
        return self.project(lambda project: project["job"]["state"] != "running")["job"]

    def labels(self, **subject):
        answer = self.get("labels", **subject)
        return from_runs(answer["runs"], answer["height"], answer["width"])

    def strokes(self, labels, classes=("person",), speaks_for=(1,), **subject):
        runs = None if labels is None else to_runs(labels)
        key = self.workspace.places.key
        return {"folder": key, "subject": subject, "classes": classes, "runs": runs, "speaks_for": speaks_for}

    def draw(self, *arguments, **subject):
        self.post("drawing", **self.strokes(*arguments, **subject))


class Server:
    def __init__(self, folder, port=0):
        arguments = "ui", folder, "--port", port, "--no-browser", "--preset", "fast"
        self.folder, self.process = folder, fewvos_process(*arguments, stderr=None)
        self.address = self.process.stdout.readline().split()[-1]
        self.port = httpx.URL(self.address).port

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


def launch(playwright):
    expect.set_options(timeout=PATIENCE_MS)
    return playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"])


class User:
    """Does what a person does, in the picture's own pixels."""

    def __init__(self, browser, address, **options):
        self.page = page = browser.new_page(**{"viewport": {"width": 1366, "height": 768}} | options)
        page.set_default_timeout(PATIENCE_MS)
        self.faults, self.requests = [], []
        page.on("pageerror", lambda error: self.faults.append(error))
        page.on("request", lambda request: self.requests.append(request.url))
        page.goto(address)

    def state(self, expression):
        return self.page.evaluate(f"import('./js/store.js').then(({{ state }}) => {expression})")

    def until(self, expression):
        for _ in range(PATIENCE_MS // 30):
            if self.state(f"Boolean(state.project && {expression})"):
                return
            self.page.wait_for_timeout(30)
        raise AssertionError(f"never true: {expression}; {self.faults} {self.page.inner_text('#toasts')}")

    def settle(self):
        self.until("!state.waiting && !state.unsaved")

    def open(self, video, frame):
        self.page.locator("#videos button", has_text=video).click()
        self.page.fill("#frame", str(frame))
        self.page.press("#frame", "Enter")
        self.page.locator("#frame").blur()
        self.until(f"state.sheet?.subject.frame === {frame} && state.sheet.subject.video === state.target.video")

    def add_class(self, name):
        self.page.fill("#class-name", name)
        self.page.keyboard.press("Enter")
        expect(self.page.locator("#class-name")).not_to_be_focused()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def _on_screen(self, x, y):
        placed = self.page.evaluate("import('./js/stage.js').then((stage) => stage.placement())")
        box = self.page.locator("#canvas").bounding_box()
        return box["x"] + placed["left"] + x * placed["scale"], box["y"] + placed["top"] + y * placed["scale"]

    def click(self, x, y, button="left"):
        self.page.mouse.click(*self._on_screen(x, y), button=button)

    def drag(self, start, end):
        self.page.mouse.move(*self._on_screen(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self._on_screen(*end), steps=4)
        self.page.mouse.up()
