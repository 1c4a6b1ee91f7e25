"""Photographs and videos that are dropped on the page. Neither ever takes the place of a file that is there."""

from collections.abc import AsyncIterator, Collection
from itertools import count
from pathlib import Path, PurePosixPath

from starlette.concurrency import run_in_threadpool

from fewvos.errors import FewvosError
from fewvos.files import replacing
from fewvos.media.images import read_picture, write_picture
from fewvos.media.paths import VIDEO_SUFFIXES
from fewvos.media.video import open_video
from fewvos.segmenter.examples import MAX_SIDE
from fewvos.ui.frames import shrunk
from fewvos.ui.places import Places, file_stem, unused

MOST_PHOTO_BYTES = 200_000_000


def waiting_photos(places: Places) -> dict[str, Path]:
    return {path.stem: path for path in sorted(places.photos.glob("[!.]*.png")) if places.holds(path)}


async def add_photo(places: Places, name: str, content: AsyncIterator[bytes], taken: Collection[str]) -> str:
    data = bytearray()
    async for chunk in content:
        data += chunk
        if len(data) > MOST_PHOTO_BYTES:
            raise FewvosError(f"{name} is over the limit of {MOST_PHOTO_BYTES // 10**6} MB. Scale it down.")
    picture = await run_in_threadpool(lambda: shrunk(read_picture(bytes(data), name=name), MAX_SIDE))
    stem, used = file_stem(PurePosixPath(name).stem), {each.casefold() for each in (*taken, *waiting_photos(places))}
    stem = next(free for n in count(1) if (free := stem if n == 1 else f"{stem}-{n}").casefold() not in used)
    with replacing(places.photos / f"{stem}.png") as draft:
        await run_in_threadpool(write_picture, draft, picture)
    return stem


async def add_video(places: Places, name: str, content: AsyncIterator[bytes]) -> Path:
    given = PurePosixPath(name)
    if given.suffix.lower() not in VIDEO_SUFFIXES:
        raise FewvosError(f"{name} is not named like a video. Give it its usual ending, such as .mp4, .mov or .avi.")
    path = unused(places.videos, file_stem(given.stem), given.suffix)
    with replacing(path) as draft:
        with draft.open("wb") as file:
            async for chunk in content:
                file.write(chunk)
        try:
            await run_in_threadpool(open_video, draft)
        except FewvosError as error:
            raise FewvosError(str(error).replace(str(draft), name)) from error
        if path.exists():
            raise FewvosError(f"Another {path.name} arrived meanwhile. Add {name} again.")
    return path
