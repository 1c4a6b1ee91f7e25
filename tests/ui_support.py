"""Using `fewvos ui` as its page does, and as a person does in real Chromium."""

import shutil
import time
import uuid

import httpx
import numpy as np
from playwright.sync_api import expect
from support import fewvos_process

from fewvos.formats.spans import mask_to_spans, spans_to_mask
from fewvos.metrics import region_similarity

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
TIMEOUT_MS = 90_000  # a busy machine is no failure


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
        for _ in range(TIMEOUT_MS // 20):
            if until(project := self.get("project")):
                return project
            time.sleep(0.02)
        raise AssertionError(project)

    def finished_job(self):
        return self.project(lambda project: project["job"]["state"] != "running")["job"]

    def job(self, path, **body):
        """Start a job, and see it succeed."""
        self.post(path, **body)
        job = self.finished_job()
        assert (job["state"], job["failures"]) == ("done", {}), job["message"]
        return job

    def run(self, *videos, **choice):
        return self.job("run", videos=videos or [video["name"] for video in self.project()["videos"]], **choice)

    def results(self, name):
        return next(video["results"] for video in self.project()["videos"] if video["name"] == name)

    def add_classes(self, *names):
        return [self.post("classes/add", name=name)["id"] for name in names]

    def class_names(self):
        return [each["name"] for each in self.project()["classes"]]

    def drawn(self, **subject):
        """The drawing as ([(class id, kind, mask)], absent), in the order of the objects' first pixels."""
        answer = self.get("labels", **subject)
        objects = sorted(answer["drawing"]["objects"], key=lambda each: (each["spans"][0], each["class_id"]))
        size = answer["height"], answer["width"]
        masks = [(each["class_id"], each["kind"], Pixels(spans_to_mask(each["spans"], *size))) for each in objects]
        return masks, answer["drawing"]["absent"]

    def request(self, objects=(), absent=(), undo=False, **subject):
        """An edit that adds these objects and marks, or takes them back."""
        change = {"before" if undo else "after": {"objects": objects, "absent": absent}, "undo": undo}
        return {"id": uuid.uuid4().hex, "folder": self.workspace.paths.key, "subject": subject, "edit": change}

    def draw(self, *objects, **more):
        self.post("edit", **self.request(objects, **more))


class Pixels:
    """A mask that equals another if their J is at least `least`."""

    def __init__(self, mask, least=1):
        self.mask, self.least = np.asarray(mask, bool), least

    def __eq__(self, other):
        return region_similarity(self.mask, other.mask) >= min(self.least, other.least)

    def __repr__(self):
        rows, columns = np.nonzero(self.mask)
        return f"<{len(rows)} pixels from x {min(columns, default=0)}, y {min(rows, default=0)}>"


def member(class_id, mask, kind="member"):
    spans = mask_to_spans(np.asarray(mask, bool))
    return {
        "id": 1 + hash((class_id, kind == "member", spans)) % 20_000,
        "class_id": class_id,
        "kind": kind,
        "spans": spans,
    }


def lookalike(class_id, mask):
    return member(class_id, mask, "lookalike")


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
    expect.set_options(timeout=TIMEOUT_MS)
    return playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"])


class User:
    """Does what a person does, in the picture's own pixels."""

    def __init__(self, browser, address, **options):
        self.page = page = browser.new_page(**{"viewport": {"width": 1280, "height": 720}} | options)
        page.set_default_timeout(TIMEOUT_MS)
        self.errors, self.requests = [], []
        page.on("pageerror", lambda error: self.errors.append(error))
        page.on("request", lambda request: self.requests.append(request.url))
        page.goto(address)

    def state(self, expression):
        return self.page.evaluate(f"import('./js/store.js').then(({{ state }}) => {expression})")

    def until(self, expression):
        for _ in range(TIMEOUT_MS // 30):
            if self.state(f"Boolean(state.project && {expression})"):
                return
            self.page.wait_for_timeout(30)
        raise AssertionError(f"never true: {expression}; {self.errors} {self.page.inner_text('#toasts')}")

    def settle(self):
        self.until("!state.waiting && !state.unsaved")

    def open(self, video, frame):
        self.page.locator("#videos button", has_text=video).click()
        self.until("state.canvas?.subject.video === state.target.video")
        self.page.fill("#frame", str(frame))
        self.page.press("#frame", "Enter")
        self.until(f"state.canvas?.subject.frame === {frame} && state.canvas.subject.video === state.target.video")

    def look(self):
        """Wait as long as a person needs to see a frame."""
        self.until("performance.now() - state.canvas.shownAt > 300")

    def shown(self):
        """The class of each object on the stage, and whether it is predicted."""
        listing = "shownObjects(state.canvas).map((each) => [each.class_id, 'score' in each ? 'predicted' : each.kind])"
        return sorted(map(tuple, self.state(f"import('./js/canvas.js').then(({{ shownObjects }}) => {listing})")))

    def add_class(self, name):
        self.page.fill("#class-name", name)
        self.page.keyboard.press("Enter")
        expect(self.page.locator("#class-name")).not_to_be_focused()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def shift_click(self, x, y):
        self.page.keyboard.down("Shift")
        self.click(x, y)
        self.page.keyboard.up("Shift")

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
