"""What Cellpose, napari, Fiji and QuPath save by default, with its objects."""

import shutil

import numpy as np
import pytest
import tifffile
from formats_support import HEIGHT, WIDTH, blank, disc, encode, iou, put, refusal, save
from layouts_support import TWO, count_objects, filled, only, square
from roifile import ROI_TYPE, ImagejRoi, roiwrite

from fewvos.formats import read_examples


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("x.tif", "x_masks.tif"),
        ("x.tif", "x_cp_masks.png"),
        ("x_img.tif", "x_masks.tif"),
        ("x.tif", "masks/x_cp_masks.png"),
    ],
)
def test_cellpose(tmp_path, image, mask):
    for name in (image, "not_yet.tif", "x_flows.tif"):
        blank(tmp_path / name)
    save(tmp_path / mask, TWO.astype(np.uint16))
    classes, example = only(tmp_path)
    assert classes == ("object",)
    assert (example.objects == TWO).all()


def test_cellposes_pickle_is_never_loaded(tmp_path):
    blank(tmp_path / "x.tif")
    np.save(tmp_path / "x_seg.npy", {"masks": TWO})
    assert "Save masks as PNG" in refusal(read_examples, tmp_path)


@pytest.mark.parametrize("name", ["Labels.tif", "x_labels.tif", "Mask of x.tif", "x-labels.ome.tif"])
def test_a_layer_saved_beside_its_picture(tmp_path, name):
    blank(tmp_path / "x.tif")
    tifffile.imwrite(tmp_path / name, disc().astype(np.int32), compression="zlib")
    assert (only(tmp_path)[1].labels == disc()).all()


@pytest.mark.parametrize("source", ["plain", "hyperstack", "channels", "video"])
@pytest.mark.parametrize("count", [3, 6])
def test_a_stack_gives_its_labelled_pages(tmp_path, source, count):
    labels, frames = np.zeros((count, HEIGHT, WIDTH), np.uint16), np.zeros((count, HEIGHT, WIDTH), np.uint8)
    labels[1], labels[2] = disc(20), disc(55)
    frames[labels > 0] = 200
    for folder in ("images", "masks", "objects"):
        (tmp_path / folder).mkdir()
    tifffile.imwrite(tmp_path / "masks/x.tif", labels, photometric="rgb" if count == 3 else None, compression="zlib")
    tifffile.imwrite(tmp_path / "objects/x.tif", labels * 7, imagej=True)
    if source == "video":
        encode(tmp_path / "images/x.mkv", np.repeat(frames[..., None], 3, axis=3), "ffv1", pixels="bgr0")
    elif source == "hyperstack":
        tifffile.imwrite(tmp_path / "images/x.tif", np.stack([frames] * 2, 1), imagej=True, metadata={"axes": "TCYX"})
    else:
        tifffile.imwrite(tmp_path / "images/x.tif", frames, imagej=source == "channels", photometric="minisblack")
    examples = read_examples(tmp_path)
    assert [(each.name, each.group) for each in examples.examples] == [("x/00001", "x"), ("x/00002", "x")]
    assert examples.unlabelled == count - 2
    for each in examples.examples:
        assert ((each.image[..., 0] > 100) == each.labels).all()
        assert (each.objects == 7 * each.labels).all()


@pytest.mark.parametrize(("planes", "cause"), [(1, "has one"), (5, "has 5 planes")])
def test_a_stack_and_its_labels_are_as_long(tmp_path, planes, cause):
    tifffile.imwrite(tmp_path / "x.tif", np.zeros((8, HEIGHT, WIDTH), np.uint8))
    tifffile.imwrite(tmp_path / "x_mask.tif", np.stack([TWO] * planes))
    assert cause in refusal(read_examples, tmp_path)


@pytest.mark.parametrize("name", ["RoiSet.zip", "x_rois.zip"])
def test_fijis_regions(tmp_path, name):
    blank(tmp_path / "x.tif")
    oval = ImagejRoi(roitype=ROI_TYPE.OVAL, left=50, top=30, right=71, bottom=51, name="oval")
    roiwrite(tmp_path / name, [ImagejRoi.frompoints(square(10)), oval])
    for given in (tmp_path, tmp_path / name):
        _, example = only(given)
        assert count_objects(example) == 2
        assert iou(example.labels == 1, filled(10) | disc(60, 40, 10.5)) > 0.98


def test_fijis_regions_lie_on_their_own_frames_and_pictures(tmp_path):
    tifffile.imwrite(tmp_path / "x.tif", np.arange(6, dtype=np.uint8)[:, None, None] * np.ones_like(TWO))
    roiwrite(tmp_path / "RoiSet.zip", [ImagejRoi.frompoints(square(10), position=4)])
    assert (only(tmp_path)[1].image == 4).all()
    blank(tmp_path / "y.tif")
    assert "which picture" in refusal(read_examples, tmp_path)


def test_qupath(tmp_path):
    def feature(rings, name=None):
        properties = {"objectType": "annotation"} | ({"classification": {"name": name}} if name else {})
        return {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": rings}, "properties": properties}

    blank(tmp_path / "x.png")
    blank(tmp_path / "other.png")
    features = [feature([square(0, 0, 60)]), feature([square(10), square(15, 15, 5)], "Tumor"), feature([square(60)])]
    put(tmp_path / "x.geojson", {"type": "FeatureCollection", "features": [*features, feature([square(0)], "Region*")]})
    classes, example = only(tmp_path)
    assert classes == ("Tumor", "object")
    assert (example.labels == (filled(10) & ~filled(15, 15, 5)) + 2 * filled(60)).all()


def test_napari_shapes_lie_on_their_frames(tmp_path):
    tifffile.imwrite(tmp_path / "cells.tif", np.zeros((6, HEIGHT, WIDTH), np.uint8))
    drawn = [("polygon", 2, 5), ("ellipse", 2, 40), ("rectangle", 4, 30), ("path", 5, 30)]
    rows = [
        f"{index},{kind},{vertex},{frame}.0,{y - 0.5},{x - 0.5}"
        for index, (kind, frame, left) in enumerate(drawn)
        for vertex, (x, y) in enumerate(square(left))
    ]
    put(tmp_path / "Shapes.csv", "\n".join(["index,shape-type,vertex-index,axis-0,axis-1,axis-2", *rows]))
    first, second = read_examples(tmp_path).examples
    assert (first.name, second.name) == ("cells/00002", "cells/00004")
    assert count_objects(first) == 2 and iou(first.labels > 0, filled(5) | disc(49.5, 19.5, 10)) > 0.97
    assert (second.labels == filled(30)).all()
    shutil.copy(tmp_path / "Shapes.csv", tmp_path / "nuclei.csv")
    assert "different classes" in refusal(read_examples, tmp_path)


def test_fijis_overlay_inside_the_picture(tmp_path):
    regions = [ImagejRoi.frompoints(square(left)).tobytes() for left in (5, 40)]
    picture = np.zeros((HEIGHT, WIDTH), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", picture, imagej=True, metadata={"Overlays": regions})
    tifffile.imwrite(tmp_path / "b.tif", picture, imagej=True)
    examples = read_examples(tmp_path)
    assert examples.unlabelled == 1 and count_objects(examples.examples[0]) == 2
    assert (examples.examples[0].labels == filled(5) | filled(40)).all()
