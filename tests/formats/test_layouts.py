"""What each tool saves by default, with its objects and groups."""

import base64
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tifffile
from formats_support import HEIGHT, WIDTH, blank, disc, encode, iou, moving, put, refusal, save
from roifile import ROI_TYPE, ImagejRoi, roiwrite

from fewvos.formats import NoAnnotationsError, archives, open_truth, read_examples, summarize, write_examples
from fewvos.formats.notes import Lookalike, Note, write_notes
from fewvos.formats.spans import mask_to_spans
from fewvos.media.images import read_picture
from fewvos.media.masks import PALETTE
from fewvos.records import VOID, Example, ExampleSet

TWO = disc().astype(np.uint8) + 2 * disc(66, 14, 9).astype(np.uint8)
THREE = TWO + 3 * disc(66, 45, 6).astype(np.uint8)


def square(left, top=10, side=20):
    return [[left, top], [left + side, top], [left + side, top + side], [left, top + side]]


def filled(left, top=10, side=20):
    mask = np.zeros((HEIGHT, WIDTH), bool)
    mask[top : top + side, left : left + side] = True
    return mask


def only(path, **options):
    examples = read_examples(path, **options)
    (example,) = examples.examples
    return examples.classes, example


def count_objects(example):
    return len(np.unique(example.objects[example.objects > 0]))


def zipped(folder, path, prefix=""):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in folder.rglob("*.*"):
            archive.write(file, prefix + file.relative_to(folder).as_posix())
    shutil.rmtree(folder)
    return path


def polygon(left, **attributes):
    points = ";".join(f"{x},{y}" for x, y in square(left))
    return f'<polygon points="{points}" {" ".join(f"{key}={str(value)!r}" for key, value in attributes.items())}/>'


def track(number, *shapes, task=1):
    return f'<track id="{number}" label="dog" task_id="{task}">{"".join(shapes)}</track>'


def coco(root, *annotations, names=("x.jpg",)):
    images = [{"id": n, "file_name": name, "width": WIDTH, "height": HEIGHT} for n, name in enumerate(names)]
    marks = [{"image_id": 0, "category_id": 1} | each for each in annotations]
    return put(root / "set.json", {"images": images, "annotations": marks, "categories": [{"id": 1, "name": "dog"}]})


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


def test_davis_and_youtube_vos_number_objects(tmp_path):
    blank(tmp_path / "JPEGImages/walk/00000.jpg")
    save(tmp_path / "Annotations/walk/00000.png", THREE)
    classes, example = only(tmp_path)
    assert (classes, example.group) == (("object",), "walk")
    assert (example.objects == THREE).all()
    objects = {"1": {"category": "dog"}, "2": {"category": "person"}, "3": {"category": "dog"}}
    put(tmp_path / "meta.json", {"videos": {"walk": {"objects": objects}}})
    classes, example = only(tmp_path)
    assert classes == ("dog", "person")
    assert (example.labels == np.array([0, 1, 2, 1])[THREE]).all()
    assert (example.objects == THREE).all()


@pytest.mark.parametrize("prefix", ["", "set/", "set\\"])
def test_roboflows_zip(tmp_path, prefix):
    for split in ("train", "valid"):
        blank(tmp_path / "set" / split / "a_jpg.rf.01.jpg")
        save(tmp_path / "set" / split / "a_jpg.rf.01_mask.png", TWO)
        put(tmp_path / "set" / split / "_classes.csv", "Pixel Value, Class\n0, background\n1, cat\n2, dog")
    examples = read_examples(zipped(tmp_path / "set", tmp_path / "export.zip", prefix))
    assert examples.classes == ("cat", "dog")
    assert [(each.group, each.speaks_for) for each in examples.examples] == [("train", None), ("valid", None)]
    assert [file.name for file in tmp_path.iterdir()] == ["export.zip"]


def test_an_archive_stays_in_its_place_and_within_its_limit(tmp_path, monkeypatch):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    with zipfile.ZipFile(tmp_path / "x.zip", "w") as archive:
        archive.writestr("../../out.json", "{")
        archive.writestr(f"{tmp_path}/absolute.txt", "text")
    assert "x.zip/out.json is malformed" in refusal(read_examples, tmp_path / "x.zip")
    assert sorted(file.name for file in tmp_path.rglob("*")) == ["temporary", "x.zip"]
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 4)
    assert "over the limit" in refusal(read_examples, tmp_path / "x.zip")


@pytest.mark.parametrize("with_videos", [False, True])
def test_a_cvat_project_keeps_each_task_on_its_own_frames(tmp_path, with_videos):
    tasks, shapes = "", ""
    # The second task's frames are numbered on from the first's, and the other subset's from 0.
    for number, (subset, frame) in enumerate([("train", 2), ("train", 7), ("val", 2)]):
        pictures = [np.full((HEIGHT, WIDTH, 3), 50 * number + index, np.uint8) for index in range(5)]
        if with_videos:
            encode(tmp_path / f"v{number}.mkv", pictures, "ffv1", pixels="bgr0")
        else:
            save(tmp_path / f"images/{subset}/frame_{frame:06d}.PNG", pictures[2])
        size = f"<original_size><width>{WIDTH}</width><height>{HEIGHT}</height></original_size>"
        tasks += (
            f"<task><id>{number}</id><size>5</size><subset>{subset}</subset>{size}<source>v{number}.mkv</source></task>"
        )
        shapes += track(number, polygon(10 * number, frame=frame), task=number)
    put(
        tmp_path / "x.xml", f"<annotations><meta><project><tasks>{tasks}</tasks></project></meta>{shapes}</annotations>"
    )
    examples = read_examples(tmp_path).examples
    assert [(each.group, each.image.max()) for each in examples] == [("v0", 2), ("v1", 52), ("v2", 102)]
    assert all((each.labels == filled(10 * number)).all() for number, each in enumerate(examples))


def test_a_cvat_job_takes_the_video_beside_its_zip(tmp_path):
    pictures = list(moving(5, HEIGHT, WIDTH))
    meta = "<meta><job><mode>interpolation</mode></job></meta>"
    put(tmp_path / "job/annotations.xml", f"<annotations>{meta}{track(0, polygon(10, frame=3))}</annotations>")
    path = zipped(tmp_path / "job", tmp_path / "job.zip")
    assert "Save images" in refusal(read_examples, path)
    encode(tmp_path / "walk.mkv", pictures, "ffv1", pixels="bgr0")
    _, example = only(path)
    assert example.group == "walk"
    assert (example.image == pictures[3]).all()


def test_cvat_tracks_on_a_list_of_pictures(tmp_path):
    for shade, name in enumerate(["a10", "a2"]):
        blank(tmp_path / f"images/{name}.png", shade=shade)
    meta = "<meta><task><mode>annotation</mode><size>2</size></task></meta>"
    put(tmp_path / "annotations.xml", f"<annotations>{meta}{track(0, polygon(10, frame=1))}</annotations>")
    assert only(tmp_path)[1].image.max() == 1
    blank(tmp_path / "images/a0.png")
    assert "CVAT for images" in refusal(read_examples, tmp_path)


def test_label_studios_minimal_export(tmp_path):
    blank(tmp_path / "my dog (1).jpg")
    shape = {"points": square(0, 0, 50), "original_width": WIDTH, "original_height": HEIGHT}
    task = {"id": 1, "image": "/data/upload/1/0a1b2c3d-my_dog_1.jpg", "annotation_id": 1}
    rows = [task, task | {"outline": [shape], "label": [shape | {"labels": ["dog"]}]}]
    path = put(tmp_path / "project.json", [*rows, {"id": 2, "image": "todo.jpg", "annotation_id": None}])
    classes, example = only(path)
    assert (classes, count_objects(example), example.labels.sum()) == (("dog",), 1, HEIGHT * WIDTH / 4)
    assert read_examples(path).unlabelled == 1
    put(path, [task | {"box": [{"sequence": [], "labels": ["dog"]}]}])
    assert "not read" in refusal(read_examples, path)


def test_a_label_studio_bitmask(tmp_path):
    stroke = save(tmp_path / "x.png", np.array([(0, 0, 0, 0), (0, 0, 0, 255)], np.uint8)[disc().astype(int)])
    value = {"imageDataURL": f"data:image/png;base64,{base64.b64encode(stroke.read_bytes()).decode()}"}
    result = {"original_width": WIDTH, "original_height": HEIGHT, "value": value | {"bitmasklabels": ["dog"]}}
    path = put(tmp_path / "x.json", [{"data": {"image": "x.png"}, "annotations": [{"result": [result]}]}])
    assert (only(path)[1].labels == disc()).all()


def test_label_studios_yolo_export_finds_the_pictures_as_they_were_named(tmp_path):
    blank(tmp_path / "images/my dog.jpg")
    put(tmp_path / "labels/0a1b2c3d-my_dog.txt", "0 .25 .25 .1 .1\n0 .75 .75 .1 .1")
    assert count_objects(only(tmp_path)[1]) == 2


def test_labelme_joins_groups_and_names_an_unknown_shape(tmp_path):
    blank(tmp_path / "x.jpg")
    marks = [
        {"label": "dog", "points": square(10 * n, side=5), "group_id": g} for n, g in enumerate([0, 0, None, None])
    ]
    put(tmp_path / "x.json", {"shapes": [*marks[:3], marks[3] | {"shape_type": "Polygon"}]})
    assert only(tmp_path)[1].objects[12, 2:40:10].tolist() == [1, 1, 2, 3]
    put(tmp_path / "x.json", {"shapes": [*marks, marks[0] | {"shape_type": "spline"}]})
    assert "'spline'" in refusal(read_examples, tmp_path)


def test_touching_coco_objects_stay_apart_and_a_crowd_is_none(tmp_path):
    blank(tmp_path / "clip/x.jpg")
    marks = [{"segmentation": [np.ravel(square(left)).tolist()], "iscrowd": left == 40} for left in (0, 20, 40)]
    _, example = only(coco(tmp_path, *marks, names=["clip/x.jpg"]))
    assert (example.labels[20, [10, 30, 50]].tolist(), example.objects[20, [10, 30, 50]].tolist()) == (
        [1] * 3,
        [1, 2, 0],
    )
    assert example.group == "clip"


def test_a_polygon_of_many_points_is_read_unless_its_outline_is_endless(tmp_path):
    blank(tmp_path / "x.jpg")
    angles = np.linspace(0, 2 * np.pi, 200_000)
    circle = np.stack([30.5 + 18 * np.cos(angles), 28.5 + 18 * np.sin(angles)], axis=1)
    assert iou(only(coco(tmp_path, {"segmentation": [circle.ravel().tolist()]}))[1].labels == 1, disc()) > 0.97
    zigzag = [value for n in range(200_000) for value in (n % 2 * 79, n % 59)]
    assert "over the limit" in refusal(read_examples, coco(tmp_path, {"segmentation": [zigzag]}))


def test_photographs_alone_hold_no_annotations(tmp_path):
    blank(tmp_path / "dog/x.jpg")
    with pytest.raises(NoAnnotationsError):
        read_examples(tmp_path)


def test_a_written_set_is_read_back_and_replaces_nothing(tmp_path):
    blank(tmp_path / "in/images/walk/x.png")
    save(tmp_path / "in/objects/walk/x.png", THREE)
    put(tmp_path / "in/classes.txt", "dog")
    examples = read_examples(tmp_path / "in")
    assert [write_examples(tmp_path / "out", examples) for _ in range(2)] == [["walk-x"], ["walk-x-2"]]
    again = read_examples(tmp_path / "out")
    assert again.classes == ("dog",)
    assert all((each.objects == THREE).all() and each.group == "walk" for each in again.examples)


def test_a_written_set_leaves_the_users_own_files_alone(tmp_path):
    example = Example(np.zeros((HEIGHT, WIDTH, 3), np.uint8), np.uint8(disc()), "con")
    names, objects = put(tmp_path / "classes.txt", "0 sky\n1 dog"), save(tmp_path / "objects/con_.png", THREE)
    assert "classes.txt" in refusal(write_examples, tmp_path, ExampleSet(("cat",), (example,)))
    put(names, "0 background\n1 dog")
    assert write_examples(tmp_path, ExampleSet(("dog",), (example,))) == ["con_-2"]
    assert names.read_text() == "0 background\n1 dog" and objects.exists()


def test_a_lookalike_is_an_example_of_its_own_and_the_summary_counts_it(tmp_path):
    for name, mask in {"a": TWO > 0, "b": TWO > 9}.items():
        blank(tmp_path / f"images/{name}.png")
        save(tmp_path / f"masks/{name}.png", mask.astype(np.uint8))
    save(tmp_path / "objects/a.png", TWO)
    put(tmp_path / "classes.txt", "background\ndog")
    write_notes(tmp_path, {"a": Note(lookalikes=(Lookalike(1, 1, mask_to_spans(THREE == 3)),))})
    examples = read_examples(tmp_path)
    assert (examples.examples[1].name, examples.examples[1].speaks_for) == ("a (not dog)", {1})
    assert (examples.examples[1].labels == np.where(THREE == 3, 0, VOID)).all()
    assert summarize(examples) == (
        "Examples: 2 pictures (1 negative, 1 look-alike); dog: 2 objects in 1 picture, 13.1% of the pixels"
    )


def test_the_summary_counts_the_regions_of_class_masks(tmp_path):
    blank(tmp_path / "x.jpg")
    save(tmp_path / "x.png", filled(0) | filled(40))
    line = "Examples: 1 picture (0 negative); object: 2 regions in 1 picture, 16.7% of the pixels"
    assert summarize(read_examples(tmp_path)) == line


def test_cvats_masks_in_colour_with_their_objects(tmp_path):
    blank(tmp_path / "JPEGImages/x.jpg")
    save(tmp_path / "SegmentationClass/x.png", np.array([(0, 0, 0), (250, 50, 83)], np.uint8)[np.minimum(THREE, 1)])
    save(tmp_path / "SegmentationObject/x.png", PALETTE[THREE])
    put(tmp_path / "labelmap.txt", "# label:color_rgb:parts:actions\nbackground:0,0,0::\ndog:250,50,83::")
    classes, example = only(tmp_path)
    assert (classes, count_objects(example)) == (("dog",), 3)


def test_truth_follows_tracks_without_pictures(tmp_path):
    marks = [
        {"image_id": frame, "segmentation": [np.ravel(square(left)).tolist()], "attributes": {"track_id": number}}
        for frame, left, number in [(0, 0, 5), (0, 40, 9), (1, 0, 9)]
    ]
    path = coco(tmp_path, *marks, names=["walk/0.jpg", "walk/1.jpg"])
    with open_truth(path) as truth:
        first, second = (frame.read() for frame in truth.frames)
        assert [(each.group, each.stem, each.picture()) for each in truth.frames] == [("walk", n, None) for n in "01"]
    assert first.tracked
    assert first.objects[20, 10] != first.objects[20, 50] == second.objects[20, 10]
    put(path, json.dumps(json.loads(path.read_text())).replace("track_id", "other"))
    with open_truth(path) as truth:
        assert not truth.frames[0].read().tracked


def test_bare_masks_are_truth_for_the_given_classes(tmp_path):
    save(tmp_path / "00003.png", 2 * disc().astype(np.uint8))
    with open_truth(tmp_path, classes=["cat", "dog"]) as truth:
        assert truth.classes == ("cat", "dog")
        assert (truth.frames[0].read().labels == 2 * disc()).all()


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


def test_label_studios_brush_pictures(tmp_path):
    blank(tmp_path / "holiday.jpg")
    for annotation, label, left in ((3, "cat", 5), (12, "sea-lion", 5), (12, "dog", 40)):
        save(tmp_path / f"task-7-annotation-{annotation}-by-1-tag-{label}-0.png", filled(left) * np.uint8(255))
    classes, example = only(tmp_path)
    assert classes == ("dog", "sea-lion") and (example.labels == filled(40) + 2 * filled(5)).all()
    blank(tmp_path / "other.jpg")
    assert "as JSON" in refusal(read_examples, tmp_path)
    (tmp_path / "holiday.jpg").rename(tmp_path / "task-7.jpg")
    assert only(tmp_path)[1].name == "task-7"


def test_label_studios_csv(tmp_path):
    size = {"original_width": WIDTH, "original_height": HEIGHT}
    regions = [{"points": (np.divide(square(5), (WIDTH, HEIGHT)) * 100).tolist(), "polygonlabels": ["dog"], **size}]
    cell = json.dumps(regions).replace('"', '""')
    rows = f'1,1,/data/upload/1/0a1b2c3d-a.jpg,"{cell}"\n,2,/data/upload/1/0a1b2c3e-b.jpg,'
    put(tmp_path / "project-1.csv", f"annotation_id,id,image,label\n{rows}")
    blank(tmp_path / "a.jpg")
    classes, example = only(tmp_path)
    assert classes == ("dog",) and (example.labels == filled(5)).all()


def test_labelmes_folder_for_one_picture(tmp_path):
    blank(tmp_path / "a_json/img.png"), blank(tmp_path / "a_json/label_viz.png")
    save(tmp_path / "a_json/label.png", TWO)
    put(tmp_path / "a_json/label_names.txt", "_background_\ndog\ncat")
    classes, example = only(tmp_path)
    assert classes == ("dog", "cat") and (example.labels == TWO).all()


def test_a_phones_heic_lines_up_with_an_upright_mask(tmp_path):
    (tmp_path / "images").mkdir()
    upright = read_picture(shutil.copy(Path(__file__).parents[1] / "media/turned.heic", tmp_path / "images/A.HEIC"))
    mask = disc(8, 8, 6, *upright.shape[:2])
    save(tmp_path / "masks/A.gif", mask * np.uint8(255))
    _, example = only(tmp_path)
    assert (example.image == upright).all() and (example.labels == mask).all()


def test_a_folder_that_holds_only_the_download(tmp_path):
    blank(tmp_path / "set/images/a.jpg")
    save(tmp_path / "set/masks/a.png", TWO)
    zipped(tmp_path / "set", tmp_path / "download.zip")
    assert (only(tmp_path)[1].labels == TWO).all()


def test_a_damaged_picture_or_a_stray_file_is_named_and_the_rest_read(tmp_path, caplog):
    pictures = [blank(tmp_path / f"{name}.jpg") for name in "ab"]
    images = [{"id": n, "file_name": each.name, "width": WIDTH, "height": HEIGHT} for n, each in enumerate(pictures)]
    marks = [{"image_id": n, "category_id": 1, "segmentation": [np.ravel(square(5)).tolist()]} for n in (0, 1)]
    put(tmp_path / "set.json", {"images": images, "annotations": marks, "categories": [{"id": 1, "name": "dog"}]})
    put(tmp_path / "settings.json", "{ // not JSON")
    pictures[1].write_bytes(pictures[1].read_bytes()[:-30])
    assert only(tmp_path)[1].name == "a"
    assert "b.jpg cannot be read" in caplog.text and "settings.json is malformed" in caplog.text
    pictures[0].write_bytes(b"")
    assert "a.jpg" in refusal(read_examples, tmp_path)
