"""Every data set is read back by pycocotools or supervision, and by fewvos itself."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
import supervision as sv
from export_support import DISC, instance, write_results
from formats_support import HEIGHT, ODD_NAMES, WIDTH, disc, encode, iou, label_maps, moving, save
from hypothesis import given, settings
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from support import SHARED, needs_shared

from fewvos.export import FORMATS, export
from fewvos.formats import read_examples
from fewvos.media.masks import read_labels

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")  # pycocotools' own

AWKWARD = (disc(22, 28, 20) & ~disc(22, 28, 9) | disc(22, 28, 3)).astype(np.uint8)  # a ring with an island in it
AWKWARD[disc(60, 12, 10) | disc(72, 52, 11)] = 2
AWKWARD[35, 55] = 3
MASKS = [AWKWARD, np.zeros_like(AWKWARD), np.full_like(AWKWARD, 4), np.roll(AWKWARD, 2, axis=0)]
KINDS = [(name, shapes) for name, kind in FORMATS.items() for shapes in kind.shapes]
OUTLINES = [kind for kind in KINDS if kind[1] != "boxes"]


def painted(masks, numbers, shape):
    labels = np.zeros(shape, np.uint8)
    for mask, number in zip(masks, numbers, strict=True):
        labels[np.asarray(mask, bool)] = number
    return labels


def from_supervision(dataset, classes):
    return [
        painted(
            found.mask if len(found) else [],
            [classes.index(dataset.classes[n]) + 1 for n in found.class_id],
            image.shape[:2],
        )
        for _, image, found in sorted(dataset, key=lambda item: item[0])
    ]


def coco_decoded(segmentation, height, width):
    if isinstance(segmentation, list):
        segmentation = coco_mask.merge(coco_mask.frPyObjects(segmentation, height, width))
    return coco_mask.decode(segmentation)


def cvat_decoded(mark, height, width):
    if mark.tag == "polygon":
        return coco_decoded([list(map(float, mark.get("points").replace(";", ",").split(",")))], height, width)
    left, top, across, down = (int(mark.get(key)) for key in ("left", "top", "width", "height"))
    # Runs along the rows of a crop are runs down the columns of its transpose.
    runs = {"counts": json.loads(f"[{mark.get('rle')}]"), "size": [across, down]}
    crop = coco_mask.decode(coco_mask.frPyObjects(runs, across, down)).T
    return np.pad(crop, ((top, height - top - down), (left, width - left - across)))


def read_back(name, out, classes, count, shape):
    if name == "coco":
        coco = COCO(out / "annotations/instances_train.json")
        assert [category["name"] for category in coco.cats.values()] == list(classes)
        assert all((out / "images/train" / image["file_name"]).is_file() for image in coco.imgs.values())
        marks = [coco.imgToAnns[image] for image in coco.imgs]
        assert all(mark["area"] == coco.annToMask(mark).sum() for mark in coco.anns.values())
        assert all(mark["bbox"] == coco_mask.toBbox(coco.annToRLE(mark)).tolist() for mark in coco.anns.values())
        return [painted(map(coco.annToMask, each), [mark["category_id"] for mark in each], shape) for each in marks]
    if name == "ytvis":
        document = json.loads((out / "train/instances.json").read_text())
        assert all((out / "train/JPEGImages" / file).is_file() for file in document["videos"][0]["file_names"])
        tracks = document["annotations"]
        assert all(len(track[key]) == count for track in tracks for key in ("segmentations", "bboxes", "areas"))
        shown = [[track for track in tracks if track["segmentations"][place]] for place in range(count)]
        return [
            painted(
                [coco_decoded(t["segmentations"][place], *shape) for t in each], [t["category_id"] for t in each], shape
            )
            for place, each in enumerate(shown)
        ]
    if name == "cvat":
        frames = [np.zeros(shape, np.uint8) for _ in range(count)]
        for parent in ElementTree.parse(out / "annotations.xml").getroot():
            for mark in parent if parent.tag in ("image", "track") else ():
                if mark.get("outside") != "1":
                    label = classes.index(mark.get("label") or parent.get("label")) + 1
                    frames[int(mark.get("frame") or parent.get("id"))][cvat_decoded(mark, *shape) > 0] = label
        return frames
    if name == "yolo":
        parts = (str(out / part) for part in ("images/train", "labels/train", "data.yaml"))
        return from_supervision(sv.DetectionDataset.from_yolo(*parts, force_masks=True), classes)
    if name == "labelme":
        return from_supervision(sv.DetectionDataset.from_labelme(str(out), str(out), force_masks=True), classes)
    stems = (out / "ImageSets/Segmentation/train.txt").read_text().split()
    return [np.asarray(Image.open(out / f"SegmentationClass/{stem}.png")) for stem in stems]


def exported(root, masks, name, shapes, classes=ODD_NAMES):
    video = encode(root / "my clip 猫.mov", moving(len(masks), *masks[0].shape), "png", pixels="rgb24")
    write_results(root / "results/my clip 猫", masks, classes, source=video)
    return export(root / "results", format=name, out=root / "out", shapes=shapes).path


def by_name(examples, classes):
    """Each example that shows something, numbered by `classes`."""
    numbers = np.array([0, *(classes.index(name) + 1 for name in examples.classes)])
    return [numbers[example.labels] for example in examples.examples if example.labels.any()]


@pytest.mark.parametrize(("name", "shapes"), OUTLINES)
def test_a_ring_two_blobs_and_one_pixel(tmp_path, name, shapes):
    out = exported(tmp_path, MASKS, name, shapes)
    theirs = read_back(name, out, ODD_NAMES, len(MASKS), (HEIGHT, WIDTH))
    ours = by_name(read_examples(out), ODD_NAMES)
    for before, after in [*zip(MASKS, theirs, strict=True), *zip(filter(np.any, MASKS), ours, strict=True)]:
        assert np.unique(after).tolist() == np.unique(before).tolist()
        for label in np.unique(before):
            assert iou(before == label, after == label) >= (1 if shapes == "masks" else 0.98)


@pytest.mark.parametrize(("name", "shapes"), OUTLINES)
@settings(derandomize=True, deadline=None, max_examples=15)
@given(labels=label_maps(side=11).filter(np.any))
def test_any_small_mask_comes_back_exactly(tmp_path_factory, name, shapes, labels):
    classes = ("a", "b")
    out = exported(tmp_path_factory.mktemp(name), [labels], name, shapes, classes)
    assert (read_back(name, out, classes, 1, labels.shape)[0] == labels).all()
    assert (by_name(read_examples(out), classes)[0] == labels).all()


@pytest.mark.parametrize(("name", "shapes"), [kind for kind in OUTLINES if kind[0] != "yolo"])
@settings(max_examples=10)
@given(numbers=label_maps(side=11).filter(np.any))
def test_objects_in_several_parts_come_back_exactly(tmp_path_factory, name, shapes, numbers):
    root = tmp_path_factory.mktemp(name)
    objects = [instance(numbers == number, number) for number in (1, 2) if (numbers == number).any()]
    video = encode(root / "clip.mov", moving(1, *numbers.shape), "png", pixels="rgb24")
    out = export(
        write_results(root / "clip", [objects], "ab", source=video), format=name, out=root / "out", shapes=shapes
    )
    assert (read_back(name, out.path, ["a", "b"], 1, numbers.shape)[0] == numbers).all()


def test_an_object_in_several_parts_is_one_yolo_row(tmp_path):
    mask = DISC & (np.abs(np.arange(WIDTH) - 30) > 2)
    video = encode(tmp_path / "clip.mp4", moving(1, HEIGHT, WIDTH))
    out = export(
        write_results(tmp_path / "clip", [[instance(mask)]], source=video), format="yolo", out=tmp_path / "out"
    )
    assert len((out.path / "labels/train/clip__00000.txt").read_text().splitlines()) == 1
    assert iou(read_back("yolo", out.path, ["dog"], 1, mask.shape)[0] == 1, mask) >= 0.98


@needs_shared
@pytest.mark.parametrize("name", ["yolo", "labelme"])
def test_real_masks_as_polygons(tmp_path, name):
    masks = [read_labels(SHARED / f"bench/truth/{video}/00010.png") for video in ("libby", "scooter-gray", "parkour")]
    out = exported(tmp_path, masks, name, "polygons", ("thing",))
    for after in (read_back(name, out, ("thing",), 3, masks[0].shape), by_name(read_examples(out), ("thing",))):
        assert min(iou(a == 1, b == 1) for a, b in zip(masks, after, strict=True)) >= 0.98


@pytest.mark.parametrize("name", [name for name, shapes in KINDS if shapes == "boxes"])
def test_boxes_instead_of_masks(tmp_path, name):
    out = exported(tmp_path, [2 * disc()], name, "boxes")
    examples, expected = read_examples(out), np.zeros((HEIGHT, WIDTH), bool)
    expected[10:47, 12:49] = True
    assert examples.classes == ("猫",)
    assert (examples.examples[0].labels == expected).all()
    if name == "voc":
        dataset = sv.DetectionDataset.from_pascal_voc(str(out / "JPEGImages"), str(out / "Annotations"))
        assert (dataset.classes, dataset[0][2].xyxy.tolist()) == (["猫"], [[12, 10, 49, 47]])


@pytest.mark.parametrize(
    ("name", "file"), [("coco", "set.json"), ("ytvis", "set.json"), ("cvat", "set.xml"), ("voc", "set")]
)
def test_each_annotation_stands_with_its_own_frame(tmp_path, name, file):
    masks = [disc(20 + 3 * index, radius=9) for index in range(12)]
    for index, mask in enumerate(masks):
        save(tmp_path / f"frames/shot {index}.png", 255 * mask.astype(np.uint8))
    video = encode(tmp_path / "clip.mp4", [np.dstack([255 * mask.astype(np.uint8)] * 3) for mask in masks])
    for source in (video, tmp_path / "frames"):
        results = write_results(tmp_path / "results" / source.stem, masks[2::2], source=source, start=2, every=2)
        examples = read_examples(export(results, format=name, out=tmp_path / "out" / source.stem / file, every=2).path)
        for example, mask in zip(examples.examples, masks[2::4], strict=True):
            assert (example.labels == mask).all()
            assert iou(example.image[..., 1] > 128, mask) > 0.97
