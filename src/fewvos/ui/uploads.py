"""Stores the photographs and videos that are dropped on the page, without ever overwriting a file."""

import filecmp
from collections.abc import AsyncIterator, Collection
from itertools import count
from pathlib import Path, PurePosixPath

from starlette.concurrency import run_in_threadpool

from fewvos.errors import FewvosError
from fewvos.files import drafting, free_path, replacing
from fewvos.media.images import read_picture, write_picture
from fewvos.media.paths import is_picture, is_video
from fewvos.media.video import open_video
from fewvos.segmenter.examples import MAX_SIDE
from fewvos.ui.paths import ProjectPaths, file_stem
from fewvos.ui.previews import downscale

MAX_PHOTO_BYTES = 200_000_000


async def add_photo(paths: ProjectPaths, name: str, content: AsyncIterator[bytes], taken: Collection[str]) -> str:
    """Store a photograph as an upright PNG under a name that is not `taken`, and return that name."""
    data = bytearray()
    async for chunk in content:
        data += chunk
        if len(data) > MAX_PHOTO_BYTES:
            raise FewvosError(f"{name} is over the limit of {MAX_PHOTO_BYTES // 10**6} MB. Scale it down.")
    picture = await run_in_threadpool(lambda: downscale(read_picture(bytes(data), name=name), MAX_SIDE))
    stem, used = file_stem(PurePosixPath(name).stem), {each.casefold() for each in taken}
    stem = next(free for n in count(1) if (free := stem if n == 1 else f"{stem}-{n}").casefold() not in used)
    with replacing(paths.photos / f"{stem}.png") as draft:
        await run_in_threadpool(write_picture, draft, picture)
    return stem


async def add_video(paths: ProjectPaths, name: str, content: AsyncIterator[bytes]) -> Path | None:
    """Copy a file into the videos' folder.

    `name` has parent folders if a folder was dropped. Its files that are neither videos nor pictures give None.
    """
    *folders, last = PurePosixPath(name).parts or ("",)
    given = Path(last)
    stems = [file_stem(folder) for folder in folders if folder not in ("/", "..")]
    if stems and paths.work / stems[0].lower() in (paths.examples, paths.results, paths.exports):
        stems[0] += "-added"
    folder = paths.check_inside(paths.added_videos.joinpath(*stems))
    target = folder / f"{file_stem(given.stem)}.{file_stem(given.suffix[1:])}"
    with drafting(paths.private, target.suffix) as draft:
        with draft.open("wb") as file:
            async for chunk in content:
                file.write(chunk)
        if not (is_video(draft) or is_picture(draft)):
            if folders:
                return None
            raise FewvosError(f"{name} is not named like a video. Give it its usual ending, such as .mp4 or .avi.")
        try:
            await run_in_threadpool(open_video, draft)
        except FewvosError as error:
            raise FewvosError(str(error).replace(str(draft), name)) from error
        if target.is_file() and await run_in_threadpool(filecmp.cmp, draft, target, False):
            return target  # it was dropped before
        folder.mkdir(parents=True, exist_ok=True)
        return draft.rename(free_path(target))
