"""What annotation tools and video data sets save by default, with its objects and groups."""

import base64
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from formats_support import HEIGHT, WIDTH, blank, disc, encode, iou, moving, put, refusal, save
from layouts_support import THREE, TWO, coco, count_objects, filled, only, polygon, square, track, zipped

from fewvos.formats import archives, read_examples
from fewvos.media.images import read_picture
from fewvos.media.masks import PALETTE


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


def test_cvats_masks_in_colour_with_their_objects(tmp_path):
    blank(tmp_path / "JPEGImages/x.jpg")
    save(tmp_path / "SegmentationClass/x.png", np.array([(0, 0, 0), (250, 50, 83)], np.uint8)[np.minimum(THREE, 1)])
    save(tmp_path / "SegmentationObject/x.png", PALETTE[THREE])
    put(tmp_path / "labelmap.txt", "# label:color_rgb:parts:actions\nbackground:0,0,0::\ndog:250,50,83::")
    classes, example = only(tmp_path)
    assert (classes, count_objects(example)) == (("dog",), 3)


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
