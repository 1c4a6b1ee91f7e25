"""The server's routes. Each is a thin call into the workspace."""

import mimetypes
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.concurrency import run_in_threadpool

from fewvos.errors import FewvosError
from fewvos.formats.documents import clean_name
from fewvos.ui import messages, overview, sheets, uploads
from fewvos.ui.frames import as_jpeg, filmstrip, key_frames
from fewvos.ui.guard import Guard
from fewvos.ui.places import as_text, explained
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
    return JSONResponse(overview.timeline(work, work.library.clip(video)))


@api.get("/keys")
def keys(work: Work, video: str) -> Response:
    return JSONResponse(key_frames(work.library.clip(video)))


@api.get("/suggestions")
def suggestions(work: Work) -> Response:
    return JSONResponse(overview.suggestions(work))


@api.get("/picture")
def picture(work: Work, query: Annotated[messages.PictureQuery, Query()]) -> Response:
    return Response(as_jpeg(sheets.sheet_of(work, query).picture(), query.side), media_type="image/jpeg")


@api.get("/thumbnail")
def thumbnail(work: Work, query: Annotated[messages.ThumbnailQuery, Query()]) -> Response:
    return _lasting(sheets.thumbnail_of(work, sheets.sheet_of(work, query), query.masks))


@api.get("/filmstrip")
def film(work: Work, video: str, stills: Annotated[int, Query(ge=1, le=32)]) -> Response:
    return _lasting(filmstrip(work.library.clip(video), stills))


def _lasting(jpeg: bytes) -> Response:
    """The page puts the content's version in these addresses."""
    return Response(jpeg, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})


@api.get("/labels")
def labels(work: Work, subject: Annotated[messages.Subject, Query()]) -> Response:
    try:
        return JSONResponse(sheets.labels_of(work, sheets.sheet_of(work, subject)))
    except (FileNotFoundError, FewvosError):  # a run may have put new results in place between two reads
        return JSONResponse(sheets.labels_of(work, sheets.sheet_of(work, subject)))


@api.post("/prepare")
def prepare(work: Work, subject: messages.Subject) -> Answer:
    sheet = sheets.sheet_of(work, subject)
    work.outliner.prepare(sheet.key, sheet.picture)
    return {}


@api.post("/outline")
def outline(work: Work, prompt: messages.Prompt) -> Response:
    return JSONResponse(sheets.outline(work, prompt))


@api.post("/drawing")
def drawing(work: Work, strokes: messages.Strokes) -> Answer:
    sheets.save(work, strokes)
    return {}


@api.post("/examples/remove")
def remove_example(work: Work, example: messages.Named) -> Answer:
    if drawn := work.drawings.all.get(example.name):
        sheets.remove(work, drawn, keep_copy=True)
    if photo := uploads.waiting_photos(work.places).get(example.name):
        photo.unlink()
    return {}


@api.post("/classes/add")
def add_class(work: Work, new: messages.Named) -> Answer:
    name = clean_name(new.name)
    if name not in work.drawings.classes:
        work.drawings.name_classes([*work.drawings.classes, name])
    return {"label": work.drawings.classes.index(name) + 1}


@api.post("/classes/rename")
def rename_class(work: Work, change: messages.Renaming) -> Answer:
    work.drawings.name_classes(
        [clean_name(change.to) if name == change.name else name for name in work.drawings.classes]
    )
    return {}


@api.post("/classes/remove")
def remove_class(work: Work, old: messages.Named) -> Answer:
    work.drawings.remove_class(old.name)
    return {}


@api.post("/photos/add")
async def add_photo(work: Work, name: str, request: Request) -> Answer:
    return {"example": await uploads.add_photo(work.places, name, request.stream(), work.drawings.all)}


@api.post("/videos/add")
async def add_video(work: Work, name: str, request: Request) -> Answer:
    path = await uploads.add_video(work.places, name, request.stream())
    await run_in_threadpool(work.library.scan)
    return {"video": path.name, "frame": 0}


@api.post("/run")
def run(work: Work, choice: messages.RunChoice) -> Answer:
    return {"job": work.start_run(choice)}


@api.post("/export")
def export(work: Work, choice: messages.ExportChoice) -> Answer:
    return {"job": work.start_export(choice)}


@api.post("/cancel")
def cancel(work: Work) -> Answer:
    work.jobs.cancel()
    return {}
