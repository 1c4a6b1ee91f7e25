"""Annotations as the labelling tools write them."""

import base64
import json
import shutil

import numpy as np
import pytest
from formats_support import HEIGHT, WIDTH, blank, disc, encode, iou, moving, put, refusal, save
from PIL import Image
from support import SHARED, needs_shared

from fewvos.formats import documents, read_examples
from fewvos.records import VOID

INPUTS = SHARED / "inputs"
SQUARE = [[10, 10], [30, 10], [30, 30], [10, 30]]


def area(left, top, right, bottom):
    mask = np.zeros((HEIGHT, WIDTH), bool)
    mask[top:bottom, left:right] = True
    return mask


def only(path, **options):
    examples = read_examples(path, **options)
    (example,) = examples.examples
    return examples.classes, example


def labelme(root, *shapes, **fields):
    marks = [dict(zip(("label", "shape_type", "points", "mask"), shape, strict=False)) for shape in shapes]
    document = {"shapes": marks, "imagePath": "x.jpg", "imageData": None, "imageHeight": HEIGHT, "imageWidth": WIDTH}
    return put(root / "x.json", document | fields)


def coco(path, *annotations, file_name="x.jpg", **fields):
    image = {"id": 7, "file_name": file_name, "width": WIDTH, "height": HEIGHT} | fields
    marks = [{"image_id": 7, "category_id": 1} | annotation for annotation in annotations]
    categories = [{"id": number, "name": name} for number, name in enumerate(["zebra", "unused", "ant"], 1)]
    return put(path, {"images": [image], "annotations": marks, "categories": categories})


def cvat(root, body, meta=""):
    return put(
        root / "annotations.xml",
        f"<annotations><version>1.1</version><meta><task>{meta}</task></meta>{body}</annotations>",
    )


def cvat_image(marks, name="x.jpg"):
    return f'<image id="0" name="{name}" width="{WIDTH}" height="{HEIGHT}">{marks}</image>'


def label_studio(root, *values, image="/data/upload/3/0a1b2c3d-x.jpg"):
    results = [{"original_width": WIDTH, "original_height": HEIGHT, "value": value} for value in values]
    done = {"data": {"image": image}, "annotations": [{"result": results}, {"result": [], "was_cancelled": True}]}
    return put(root / "project.json", [done, {"data": {"image": "unlabelled.jpg"}, "annotations": []}])


def test_labelme_shapes_lie_in_order(tmp_path):
    blank(tmp_path / "x.jpg")
    crop = base64.b64encode(save(tmp_path / "crop.png", np.eye(3, dtype=np.uint8)).read_bytes()).decode()
    path = labelme(
        tmp_path,
        ("b", "polygon", SQUARE),
        ("a", "rectangle", [[39, 24], [20, 20]]),
        ("_background_", "polygon", [[10, 10], [12, 10], [12, 12], [10, 12]]),
        ("__ignore__", "rectangle", [[0, 50], [4, 54]]),
        ("c", "mask", [[70, 2], [72, 4]], crop),
        ("d", "circle", [[60, 40], [66, 48]]),
    )
    classes, example = only(path)
    assert classes == ("a", "b", "c", "d")
    assert ((example.labels == 1) == area(20, 20, 40, 25)).all()
    assert ((example.labels == 2) == area(10, 10, 31, 31) & ~area(20, 20, 40, 25) & ~area(10, 10, 13, 13)).all()
    assert np.argwhere(example.labels == 3).tolist() == [[2, 70], [3, 71], [4, 72]]
    assert iou(example.labels == 4, disc(60, 40, 10.5)) > 0.95
    assert ((example.labels == VOID) == area(0, 50, 5, 55)).all()


def test_labelme_finds_a_rotated_picture_by_a_windows_path(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    save(tmp_path / "images/猫.jpg", np.rot90(255 * area(10, 10, 31, 31).astype(np.uint8)), exif=exif)
    _, example = only(labelme(tmp_path / "labels", ("a", "polygon", SQUARE), imagePath="..\\images\\猫.jpg").parent)
    assert iou(example.image[..., 0] > 128, example.labels == 1) > 0.99


def test_a_label_as_people_type_it_is_one_class(tmp_path):
    blank(tmp_path / "x.jpg")
    labels = ["my café", "My Cafe\u0301 ", "my\u00a0café", "A", "a"]
    assert only(labelme(tmp_path, *((label, "polygon", SQUARE) for label in labels)))[0] == ("A", "a", "my café")


def test_coco_with_numbers_as_text_and_a_class_named_shapes(tmp_path):
    blank(tmp_path / "x.jpg")
    document = {
        "categories": [{"id": "1", "name": "shapes"}],
        "images": [{"id": 7, "file_name": "x.jpg", "width": str(WIDTH), "height": str(HEIGHT)}],
        "annotations": [{"image_id": "7", "category_id": 1, "bbox": ["1", "2", "3", "4"], "iscrowd": "0"}],
    }
    assert (only(put(tmp_path / "set.json", document))[1].labels == area(1, 2, 4, 6)).all()


def test_boxes_become_masks_in_one_call(tmp_path):
    blank(tmp_path / "x.jpg")
    calls = []

    def outline(picture, boxes):
        calls.append(boxes.round().tolist())
        return np.stack([disc(), np.zeros_like(disc())])

    path = coco(tmp_path / "boxes.json", {"bbox": [12, 10, 37, 37]}, {"bbox": [70, 50, 30, 5], "segmentation": []})
    _, example = only(path, boxes_to_masks=outline)
    assert calls == [[[12, 10, 49, 47], [70, 50, 80, 55]]]
    assert (example.labels == disc() | area(70, 50, 80, 55)).all()


def test_coco_keeps_its_order_of_classes_and_small_objects_on_top(tmp_path):
    blank(tmp_path / "val2017/x.jpg")
    small = {"category_id": 3, "segmentation": [np.ravel(SQUARE).tolist()], "area": 400}
    large = {
        "segmentation": {"size": [HEIGHT, WIDTH], "counts": [0, 40 * HEIGHT, 40 * HEIGHT]},
        "area": 2400,
        "iscrowd": 1,
    }
    path = coco(tmp_path / "annotations/instances_val2017.json", small, large)
    put(tmp_path / "annotations/captions_val2017.json", {"images": [], "annotations": []})
    for given in (path, tmp_path):
        classes, example = only(given)
        assert classes == ("zebra", "ant")
        assert (example.labels == area(0, 0, 40, HEIGHT).astype(int) + area(10, 10, 30, 30)).all()
    assert (only(path, classes=["zebra"])[1].labels == area(0, 0, 40, HEIGHT)).all()


def test_lvis_says_which_classes_a_picture_speaks_for(tmp_path):
    blank(tmp_path / "x.jpg")
    marks = [{"bbox": [0, 0, 9, 9]}, {"bbox": [20, 20, 9, 9], "category_id": 3}]
    path = coco(tmp_path / "lvis.json", *marks, neg_category_ids=[2], not_exhaustive_category_ids=[3])
    assert only(path)[1].speaks_for == {1}


def test_a_class_that_is_only_pointed_at_is_not_taken_for_background(tmp_path):
    for name in ("x.jpg", "y.jpg", "z.jpg"):
        blank(tmp_path / "images" / name)
    dog, cat = (f'<box label="{name}" xtl="1" ytl="1" xbr="9" ybr="9"/>' for name in ("dog", "cat"))
    marks = {"x.jpg": dog + '<points label="cat" points="50,50"/>', "y.jpg": cat, "z.jpg": '<tag label="dog"/>'}
    examples = read_examples(cvat(tmp_path, "".join(cvat_image(body, name) for name, body in marks.items())))
    assert examples.classes == ("cat", "dog")
    assert [(each.name, each.speaks_for) for each in examples.examples] == [("x", {2}), ("y", None)]


def test_cvat_shapes(tmp_path):
    blank(tmp_path / "images/x.jpg")
    marks = (
        '<box label="b" xtl="15" ytl="0" xbr="25" ybr="40" rotation="90" z_order="1"/>'
        '<polygon label="a" points="10,10;30,10;30,30;10,30" z_order="0"/>'
        '<mask label="c" rle="0, 3, 1" left="1" top="0" width="2" height="2"/>'
        '<ellipse label="d" cx="60.5" cy="40.5" rx="10" ry="10"/>'
    )
    labels = only(cvat(tmp_path, cvat_image(marks)).parent)[1].labels
    assert ((labels == 2) == area(0, 15, 40, 25)).all()
    assert ((labels == 1) == area(10, 10, 30, 30) & ~area(0, 15, 40, 25)).all()
    assert (labels[:2, :3] == 3).tolist() == [[0, 1, 1], [0, 1, 0]]
    assert iou(labels == 4, disc(60, 40, 10)) > 0.95


@pytest.mark.parametrize("with_video", [False, True])
def test_cvat_tracks_give_their_key_frames(tmp_path, with_video):
    pictures = list(moving(9, HEIGHT, WIDTH))
    if with_video:
        encode(tmp_path / "walk.mkv", pictures, "ffv1", pixels="bgr0")
    else:
        save(tmp_path / "images/frame_000006.PNG", pictures[6])
    states = [(6, 1, 0), (7, 0, 0), (8, 1, 1)]
    shapes = "".join(
        f'<polygon frame="{f}" keyframe="{k}" outside="{o}" points="10,10;30,10;30,30;10,30"/>' for f, k, o in states
    )
    meta = f"<original_size><width>{WIDTH}</width><height>{HEIGHT}</height></original_size><source>walk.mkv</source>"
    _, example = only(cvat(tmp_path, f'<track id="0" label="a">{shapes}</track>', meta))
    assert (example.image == pictures[6]).all()
    assert (example.labels == area(10, 10, 30, 30)).all()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("data.yaml", "path: /elsewhere\nnames: [no, 007]"),
        ("data.yaml", "names:\n  0: no\n  1: 007"),
        ("classes.txt", "no\n007"),
    ],
)
def test_yolo(tmp_path, name, text):
    for stem in ("x", "negative", "unlabelled"):
        blank(tmp_path / f"train/images/{stem}.jpg")
    put(tmp_path / "train/labels/x.txt", "1 0.13 0.17 0.38 0.17 0.38 0.51 0.13 0.51\r\n\r\n0 0.75 0.75 0.25 0.5\r\n")
    put(tmp_path / "train/labels/negative.txt", "")
    names = put(tmp_path / name, text)
    examples = read_examples(names if name == "data.yaml" else tmp_path)
    negative, example = examples.examples
    assert examples.classes == ("no", "007")
    assert not negative.labels.any()
    assert (example.labels == area(50, 30, 70, 60) + 2 * area(10, 10, 31, 31)).all()


@pytest.mark.parametrize(
    "row", ["5 .5 .5 .1 .1", "0 10 10 30 10 30 30", "0 .5 .5", "0 0,5 0,5 0,1 0,1", "0 nan .5 .1 .1"]
)
def test_a_bad_yolo_row_is_named(tmp_path, row):
    blank(tmp_path / "images/x.jpg")
    put(tmp_path / "labels/x.txt", f"0 .5 .5 .1 .1\n{row}")
    put(tmp_path / "data.yaml", "names: [dog]")
    assert "x.txt, line 2" in refusal(read_examples, tmp_path)


def test_label_studio_shapes(tmp_path):
    blank(tmp_path / "x.jpg")
    path = label_studio(
        tmp_path,
        {"points": [[0, 0], [25, 0], [25, 50], [0, 50]], "polygonlabels": ["a"]},
        {"x": 50, "y": 0, "width": 25, "height": 10, "rotation": 0, "rectanglelabels": ["b"]},
        {"x": 75.625, "y": 67.5, "radiusX": 12.5, "radiusY": 100 / 6, "ellipselabels": ["c"]},
    )
    classes, example = only(path)
    assert classes == ("a", "b", "c")
    assert ((example.labels == 1) == area(0, 0, 20, 30)).all()
    assert ((example.labels == 2) == area(40, 0, 60, 6)).all()
    assert iou(example.labels == 3, disc(60, 40, 10)) > 0.95


def test_a_label_studio_brush(tmp_path):
    blank(tmp_path / "my x.jpg")
    # label-studio-sdk's mask2rle of rows 10 and 11, columns 20 to 24
    stroke = list(bytes.fromhex("00004b00391bff0ccf00c27ffc04ac0309fff3cdb000"))
    path = label_studio(
        tmp_path, {"format": "rle", "rle": stroke, "brushlabels": ["a"]}, image="/data/local-files/?d=set/my%20x.jpg"
    )
    assert (only(path)[1].labels == area(20, 10, 25, 12)).all()


@pytest.mark.parametrize(
    "name", ["../private/secret.jpg", "..\\private\\secret.jpg", "{}/private/secret.jpg", "../secret.jpg"]
)
@pytest.mark.parametrize("tool", ["labelme", "coco", "cvat", "label_studio"])
def test_a_path_in_a_file_cannot_reach_outside_the_data(tmp_path, tool, name):
    blank(tmp_path / "private/secret.jpg")
    blank(tmp_path / "secret.jpg")
    name, root = name.format(tmp_path), tmp_path / "data"
    path = {
        "labelme": lambda: labelme(root, ("a", "polygon", SQUARE), imagePath=name),
        "coco": lambda: coco(root / "set.json", {"bbox": [1, 1, 5, 5]}, file_name=name),
        "cvat": lambda: cvat(root, cvat_image('<box label="a" xtl="1" ytl="1" xbr="9" ybr="9"/>', name)),
        "label_studio": lambda: label_studio(root, {"points": SQUARE, "polygonlabels": ["a"]}, image=name),
    }[tool]()
    assert "which is not under" in refusal(read_examples, path)


def test_two_pictures_of_one_name_are_not_guessed_between(tmp_path):
    for folder in ("a", "b"):
        blank(tmp_path / folder / "x.jpg", shade=ord(folder))
    assert "may be" in refusal(read_examples, coco(tmp_path / "set.json", {"bbox": [1, 1, 5, 5]}))
    assert only(coco(tmp_path / "set.json", {"bbox": [1, 1, 5, 5]}, file_name="C:\\old\\b\\x.jpg"))[
        1
    ].image.max() == ord("b")


@pytest.mark.parametrize("entity", ['"lol"', 'SYSTEM "secret.txt"'])
def test_xml_entities_are_refused(tmp_path, entity):
    path = put(tmp_path / "x.xml", f"<!DOCTYPE annotations [<!ENTITY e {entity}>]><annotations>&e;</annotations>")
    assert "XML entities" in refusal(read_examples, path)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("x.json", '{"images": [', "is malformed"),
        ("x.json", "[" * 100_000, "is malformed"),
        ("x.json", '{"images": [{}], "annotations": [], "categories": []}', "lacks 'id'"),
        ("x.json", '{"shapes": [{"label": "a", "points": "x"}], "imageWidth": 8, "imageHeight": 8}', "is malformed"),
        ("x.json", '{"other": 1}', "holds no masks or annotations"),
        ("x.xml", "<annotations><image", "is malformed"),
        ("x.zip", "PK", "cannot be unpacked"),
    ],
    ids=range(7),
)
def test_a_broken_file_is_named(tmp_path, name, text, cause):
    assert f"{name} {cause}" in refusal(read_examples, put(tmp_path / name, text))


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(documents.MAX_ANNOTATION_BYTES + 1)
    assert "over the limit" in refusal(read_examples, tmp_path / "huge.json")


def test_a_picture_of_another_size_than_was_labelled_is_refused(tmp_path):
    blank(tmp_path / "x.jpg", 30, 40)
    assert "x.jpg is 40x30" in refusal(read_examples, labelme(tmp_path, ("a", "polygon", SQUARE)))


@needs_shared
def test_real_labelme_files_agree_with_labelmes_own_conversion():
    drawn, converted = read_examples(INPUTS / "labelme/instances"), read_examples(INPUTS / "voc")
    assert drawn.classes == ("bottle", "bus", "car", "chair", "person", "sofa")
    for ours, theirs in zip(drawn.examples, converted.examples, strict=True):
        for label, name in enumerate(drawn.classes, 1):
            if (ours.labels == label).any():
                overlap = iou(ours.labels == label, theirs.labels == converted.classes.index(name) + 1)
                assert overlap == 1 if name in ("bottle", "car") else overlap > 0.96


@needs_shared
def test_real_labelme_primitives_and_embedded_picture():
    classes, example = only(INPUTS / "labelme/primitives")
    assert classes == ("circle", "octagon", "polygon", "rectangle")
    assert (example.labels == 4).sum() == 101 * 101 + 152 * 103
    assert (example.labels == 1).sum() == pytest.approx(np.pi * 51.3**2, rel=0.01)
    assert example.labels[[355, 305], [467, 417]].tolist() == [2, 0]
    classes, example = only(INPUTS / "labelme/embedded-image")
    assert (len(classes), example.image.shape, np.unique(example.labels).size) == (4, (907, 1210, 3), 5)


@needs_shared
@pytest.mark.parametrize("name", ["images-export.xml", "coco-export.json"])
def test_real_cvat_exports(tmp_path, name):
    for number in (515, 528):
        blank(tmp_path / f"2007_000{number}.jpg", 375, 500)
    examples = read_examples(shutil.copy(INPUTS / "cvat" / name, tmp_path))
    cat, other = examples.examples
    assert examples.classes == ("cat", "Other object")
    assert (cat.labels == 1).sum() == 18698  # the area that CVAT states
    assert (other.labels == 2).sum() == pytest.approx(65811, rel=0.01)


@needs_shared
def test_a_real_label_studio_export(tmp_path):
    blank(tmp_path / "000000000025.jpg", 426, 640)
    path = INPUTS / "label-studio/polygons.json"
    classes, example = only(shutil.copy(path, tmp_path))
    x, y = (np.array(json.loads(path.read_text())[0]["annotations"][0]["result"][0]["value"]["points"]) * (6.4, 4.26)).T
    assert classes == ("Airplane",)
    assert example.labels.sum() == pytest.approx(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2, rel=0.01)
