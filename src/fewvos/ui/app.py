"""The server's routes. Each is a thin call into the workspace."""

import mimetypes
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool

from fewvos.errors import FewvosError
from fewvos.ui import canvas, exporting, overview, recycle_bin, schemas, uploads
from fewvos.ui.frames import as_jpeg, filmstrip, key_frames
from fewvos.ui.guard import Guard
from fewvos.ui.paths import as_text, explained
from fewvos.ui.workspace import Workspace

api = APIRouter(prefix="/api")
Answer = dict[str, Any]


async def _workspace(request: Request) -> Workspace:
    return request.app.state.workspace


Work = Annotated[Workspace, Depends(_workspace)]


def create_app(workspace: Workspace) -> Guard:
    mimetypes.add_type("text/javascript", ".js")  # Windows may have another type on record, which browsers refuse
    app = FastAPI(openapi_url=None)
    app.state.workspace = workspace
    app.include_router(api)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    for kind in (FewvosError, OSError, RequestValidationError, Exception):
        app.add_exception_handler(kind, _refusal)
    return Guard(app)


def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return JSONResponse({"message": as_text(f"The {first['loc'][-1]} is not valid: {first['msg']}.")}, 400)
    return JSONResponse({"message": explained(error)}, 400 if isinstance(error, FewvosError) else 500)


@api.get("/project")
def project(work: Work) -> Response:
    return JSONResponse(overview.project(work))


@api.get("/timeline")
def timeline(work: Work, video: str) -> Response:
    return JSONResponse(overview.timeline(work, work.library.video(video)))


@api.get("/keys")
def keys(work: Work, video: str) -> Response:
    return JSONResponse(key_frames(work.library.video(video)))


@api.get("/suggestions")
def suggestions(work: Work) -> Response:
    return JSONResponse(overview.suggestions(work))


@api.get("/picture")
def picture(work: Work, query: Annotated[schemas.PictureQuery, Query()]) -> Response:
    return Response(as_jpeg(canvas.canvas_of(work, query).picture(), query.side), media_type="image/jpeg")


@api.get("/thumbnail")
def thumbnail(work: Work, query: Annotated[schemas.ThumbnailQuery, Query()]) -> Response:
    return _lasting(canvas.thumbnail_of(work, canvas.canvas_of(work, query), query.masks))


@api.get("/filmstrip")
def film(work: Work, video: str, stills: Annotated[int, Query(ge=1, le=32)]) -> Response:
    return _lasting(filmstrip(work.library.video(video), stills))


def _lasting(jpeg: bytes) -> Response:
    """The page puts the content's version in these addresses."""
    return Response(jpeg, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})


@api.get("/labels")
def labels(work: Work, subject: Annotated[schemas.Subject, Query()]) -> Response:
    try:
        return JSONResponse(canvas.labels_of(work, canvas.canvas_of(work, subject)))
    except (FileNotFoundError, FewvosError):  # a run may have put new results in place between two reads
        return JSONResponse(canvas.labels_of(work, canvas.canvas_of(work, subject)))


@api.post("/prepare")
def prepare(work: Work, subject: schemas.Subject) -> Answer:
    shown = canvas.canvas_of(work, subject)
    work.outliner.prepare(shown.key, shown.picture)
    return {}


@api.post("/outline")
def outline(work: Work, prompt: schemas.Prompt) -> Response:
    return JSONResponse(canvas.outline(work, prompt))


@api.post("/edit")
def edit(work: Work, request: schemas.EditRequest) -> Answer:
    canvas.apply_edit(work, request)
    return {}


@api.post("/examples/remove")
def remove_example(work: Work, example: schemas.Named) -> Answer:
    item = recycle_bin.remove_picture(work.paths, work.store, example.name)
    work.amend_soon()
    return {"item": item.name}


@api.post("/classes/add")
def add_class(work: Work, new: schemas.Named) -> Answer:
    return {"id": work.store.add_class(new.name)}


@api.post("/classes/rename")
def rename_class(work: Work, change: schemas.Renaming) -> Answer:
    work.store.rename_class(change.id, change.name)
    return {}


@api.post("/classes/remove")
def remove_class(work: Work, old: schemas.ClassId) -> Answer:
    item = work.store.remove_class(old.id)
    work.amend_soon()
    return {"item": item.name}


@api.get("/bin")
def bin_items(work: Work) -> Response:
    return JSONResponse([recycle_bin.describe(item) for item in recycle_bin.items(work.paths).values()])


@api.get("/bin/thumbnail")
def bin_thumbnail(work: Work, name: str) -> Response:
    return Response(recycle_bin.thumbnail(work.paths, name), media_type="image/jpeg")


@api.post("/bin/restore")
def restore(work: Work, item: schemas.Named) -> Answer:
    recycle_bin.restore(work.paths, work.store, item.name)
    work.amend_soon()
    return {}


@api.post("/photos/add")
async def add_photo(work: Work, name: str, request: Request) -> Answer:
    taken = {*work.store.examples, *work.paths.photo_files(), *recycle_bin.picture_names(work.paths)}
    return {"example": await uploads.add_photo(work.paths, name, request.stream(), taken)}


@api.post("/videos/add")
async def add_video(work: Work, name: str, request: Request, last: bool = True) -> Answer:
    path = await uploads.add_video(work.paths, name, request.stream())
    if last:  # of those that were dropped together
        await run_in_threadpool(work.library.scan)
    return {"video": work.library.name_of(path), "frame": 0} if path else {"passed_over": True}


@api.post("/preset")
def preset(work: Work, choice: schemas.PresetChoice) -> Answer:
    work.choose_preset(choice.preset)
    return {}


@api.post("/run")
def run(work: Work, choice: schemas.RunChoice) -> Answer:
    return {"job": work.start_run(choice)}


@api.post("/estimate")
def estimate(work: Work) -> Answer:
    return {"job": work.start_estimate()}


@api.post("/thresholds")
def thresholds(work: Work, choice: schemas.Thresholds) -> Answer:
    return {"job": work.start_thresholds(choice.thresholds)}


@api.post("/find")
def find(work: Work, search: schemas.Search) -> Answer:
    return {"job": work.start_search(search.names)}


@api.get("/proposals/picture")
def proposal_picture(work: Work, name: str) -> Response:
    return _lasting(work.proposals.picture(name))


@api.post("/proposals/decide")
def decide(work: Work, decision: schemas.Decision) -> Answer:
    work.proposals.decide(decision.names, accept=decision.accept)
    work.amend_soon()
    return {}


@api.post("/export")
def export(work: Work, choice: schemas.ExportChoice) -> Answer:
    return {"job": work.start_export(choice)}


@api.get("/download")
def download(work: Work, name: str) -> Response:
    path = exporting.export_named(work.paths, name)
    if path.is_file():
        return FileResponse(path, filename=path.name)
    cleanup = ExitStack()
    archive = cleanup.enter_context(exporting.zipped(work.paths, path))
    return FileResponse(archive, filename=f"{path.name}.zip", background=BackgroundTask(cleanup.close))


@api.post("/cancel")
def cancel(work: Work) -> Answer:
    work.jobs.cancel()
    return {}
