"""The JSON API. Each route is a thin call into the workspace."""

from contextlib import ExitStack
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool

from fewvos.errors import FewvosError
from fewvos.ui import canvas, exports, frames, previews, recycle_bin, schemas, uploads, views
from fewvos.ui.workspace import Workspace

router = APIRouter(prefix="/api")
Json = dict[str, Any]


async def _workspace(request: Request) -> Workspace:
    return request.app.state.workspace


CurrentWorkspace = Annotated[Workspace, Depends(_workspace)]


@router.get("/project")
def project(workspace: CurrentWorkspace) -> Response:
    return JSONResponse(views.project(workspace))


@router.get("/timeline")
def timeline(workspace: CurrentWorkspace, video: str) -> Response:
    return JSONResponse(views.timeline(workspace, workspace.catalog.video(video)))


@router.get("/seek-points")
def seek_points(workspace: CurrentWorkspace, video: str) -> Response:
    return JSONResponse(frames.seek_points(workspace.catalog.video(video)))


@router.get("/suggestions")
def suggestions(workspace: CurrentWorkspace) -> Response:
    return JSONResponse(views.suggestions(workspace))


@router.get("/picture")
def picture(workspace: CurrentWorkspace, query: Annotated[schemas.PictureQuery, Query()]) -> Response:
    image = canvas.open_canvas(workspace, query).picture()
    return Response(previews.encode_jpeg(image, query.side), media_type="image/jpeg")


@router.get("/thumbnail")
def thumbnail(workspace: CurrentWorkspace, query: Annotated[schemas.ThumbnailQuery, Query()]) -> Response:
    return _cacheable(canvas.render_thumbnail(workspace, canvas.open_canvas(workspace, query), query.masks))


@router.get("/filmstrip")
def filmstrip(workspace: CurrentWorkspace, video: str, stills: Annotated[int, Query(ge=1, le=32)]) -> Response:
    return _cacheable(previews.filmstrip(workspace.catalog.video(video), stills))


def _cacheable(jpeg: bytes) -> Response:
    """Safe to cache, since the page puts the content's version in the URL."""
    return Response(jpeg, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})


@router.get("/labels")
def labels(workspace: CurrentWorkspace, subject: Annotated[schemas.Subject, Query()]) -> Response:
    try:
        return JSONResponse(canvas.describe_labels(workspace, canvas.open_canvas(workspace, subject)))
    except (FileNotFoundError, FewvosError):  # a run may have put new results in place between two reads
        return JSONResponse(canvas.describe_labels(workspace, canvas.open_canvas(workspace, subject)))


@router.post("/prepare")
def prepare(workspace: CurrentWorkspace, subject: schemas.Subject) -> Json:
    opened = canvas.open_canvas(workspace, subject)
    workspace.outliner.prepare(opened.key, opened.picture)
    return {}


@router.post("/outline")
def outline(workspace: CurrentWorkspace, prompt: schemas.Prompt) -> Response:
    return JSONResponse(canvas.outline(workspace, prompt))


@router.post("/edit")
def edit(workspace: CurrentWorkspace, request: schemas.EditRequest) -> Json:
    canvas.apply_edit(workspace, request)
    return {}


@router.post("/examples/remove")
def remove_example(workspace: CurrentWorkspace, example: schemas.NameRequest) -> Json:
    item = recycle_bin.remove_picture(workspace.paths, workspace.store, example.name)
    workspace.schedule_corrections()
    return {"item": item.name}


@router.post("/classes/add")
def add_class(workspace: CurrentWorkspace, new: schemas.NameRequest) -> Json:
    return {"id": workspace.store.add_class(new.name)}


@router.post("/classes/rename")
def rename_class(workspace: CurrentWorkspace, change: schemas.RenameRequest) -> Json:
    workspace.store.rename_class(change.id, change.name)
    return {}


@router.post("/classes/remove")
def remove_class(workspace: CurrentWorkspace, old: schemas.ClassId) -> Json:
    item = workspace.store.remove_class(old.id)
    workspace.schedule_corrections()
    return {"item": item.name}


@router.get("/bin")
def bin_items(workspace: CurrentWorkspace) -> Response:
    return JSONResponse([recycle_bin.describe(item) for item in recycle_bin.items(workspace.paths).values()])


@router.get("/bin/thumbnail")
def bin_thumbnail(workspace: CurrentWorkspace, name: str) -> Response:
    return Response(recycle_bin.thumbnail(workspace.paths, name), media_type="image/jpeg")


@router.post("/bin/restore")
def restore(workspace: CurrentWorkspace, item: schemas.NameRequest) -> Json:
    recycle_bin.restore(workspace.paths, workspace.store, item.name)
    workspace.schedule_corrections()
    return {}


@router.post("/photos/add")
async def add_photo(workspace: CurrentWorkspace, name: str, request: Request) -> Json:
    taken = {*workspace.store.examples, *workspace.paths.photo_files(), *recycle_bin.picture_names(workspace.paths)}
    return {"example": await uploads.add_photo(workspace.paths, name, request.stream(), taken)}


@router.post("/videos/add")
async def add_video(workspace: CurrentWorkspace, name: str, request: Request, last: bool = True) -> Json:
    path = await uploads.add_video(workspace.paths, name, request.stream())
    if last:  # of the files that were dropped together
        await run_in_threadpool(workspace.catalog.scan)
    return {"video": workspace.catalog.name_of(path), "frame": 0} if path else {"skipped": True}


@router.post("/preset")
def preset(workspace: CurrentWorkspace, request: schemas.PresetRequest) -> Json:
    workspace.choose_preset(request.preset)
    return {}


@router.post("/run")
def run(workspace: CurrentWorkspace, request: schemas.RunRequest) -> Json:
    return {"job": workspace.start_run(request)}


@router.post("/estimate")
def estimate(workspace: CurrentWorkspace) -> Json:
    return {"job": workspace.start_estimate()}


@router.post("/thresholds")
def thresholds(workspace: CurrentWorkspace, request: schemas.ThresholdsRequest) -> Json:
    return {"job": workspace.start_thresholds(request.thresholds)}


@router.post("/find")
def find(workspace: CurrentWorkspace, search: schemas.FindRequest) -> Json:
    return {"job": workspace.start_search(search.names)}


@router.get("/proposals/picture")
def proposal_picture(workspace: CurrentWorkspace, name: str) -> Response:
    return _cacheable(workspace.proposals.picture(name))


@router.post("/proposals/decide")
def decide(workspace: CurrentWorkspace, decision: schemas.ProposalDecision) -> Json:
    workspace.proposals.decide(decision.names, accept=decision.accept)
    workspace.schedule_corrections()
    return {}


@router.post("/export")
def export(workspace: CurrentWorkspace, request: schemas.ExportRequest) -> Json:
    return {"job": workspace.start_export(request)}


@router.get("/download")
def download(workspace: CurrentWorkspace, name: str) -> Response:
    path = exports.find_export(workspace.paths, name)
    if path.is_file():
        return FileResponse(path, filename=path.name)
    cleanup = ExitStack()
    archive = cleanup.enter_context(exports.zipped(workspace.paths, path))
    return FileResponse(archive, filename=f"{path.name}.zip", background=BackgroundTask(cleanup.close))


@router.post("/cancel")
def cancel(workspace: CurrentWorkspace) -> Json:
    workspace.jobs.cancel()
    return {}
