"""Which value is the background, and whether the others are classes or objects."""

import numpy as np
import pytest
import tifffile
from formats_support import HEIGHT, WIDTH, blank, disc, iou, put, refusal, save
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from fewvos.formats import read_examples
from fewvos.media.masks import PALETTE
from fewvos.records import VOID

DISC = disc()
ONES, WHITE = DISC.astype(np.uint8), 255 * DISC.astype(np.uint8)
TWO = ONES + 2 * disc(66, 14, 9).astype(np.uint8)


def cells(count, dtype=np.uint16, side=3):
    """Numbered squares in a grid."""
    mask = np.zeros((HEIGHT, WIDTH), dtype)
    for number in range(count):
        top, left = (4 * place for place in divmod(number, WIDTH // 4))
        mask[top : top + side, left : left + side] = number + 1
    return mask


def one_mask(root, mask, names=None, file="masks/x.png"):
    blank(root / "images/x.jpg")
    if file.endswith(".tif"):
        (root / "masks").mkdir()
        tifffile.imwrite(root / file, mask)
    else:
        save(root / file, mask)
    if names:
        put(root / "classes.txt", names)
    return root


def only(root, **options):
    examples = read_examples(root, **options)
    (example,) = examples.examples
    return examples.classes, example


def painted(mask, background, colour):
    return np.array([background, colour], np.uint8)[mask]


def palette(indices, colours):
    image = Image.fromarray(indices)
    image.putpalette(np.asarray(colours, np.uint8).tobytes())
    return image


@pytest.mark.parametrize(
    ("count", "dtype", "file"),
    [
        (40, np.uint16, "masks/x.png"),
        (300, np.uint16, "masks/x.tif"),
        (200, np.uint8, "masks/x.png"),
        (40, np.int64, "masks/x.tif"),
        (40, np.float32, "masks/x.tif"),
    ],
)
def test_many_numbered_cells_are_one_class(tmp_path, count, dtype, file):
    classes, example = only(one_mask(tmp_path, cells(count, dtype), file=file))
    assert classes == ("object",)
    assert (example.objects == cells(count)).all()
    assert (example.labels == (cells(count) > 0)).all()


@pytest.mark.parametrize("names", ["background\ncell", "cell"])
def test_one_name_makes_the_values_objects(tmp_path, names):
    classes, example = only(one_mask(tmp_path, cells(5), names))
    assert classes == ("cell",)
    assert (example.objects == cells(5)).all()


def test_small_cells_beside_a_large_one_are_no_strays(tmp_path):
    mask = np.where(disc(40, 40, 16), 41, cells(40)).astype(np.uint16)
    assert (only(one_mask(tmp_path, mask))[1].objects == mask).all()


@pytest.mark.parametrize(("mask", "names"), [(cells(5), None), (TWO, "background\ncell")])
def test_values_that_may_be_classes_or_objects_are_asked_about(tmp_path, mask, names):
    assert "--mask-values objects" in refusal(read_examples, one_mask(tmp_path, mask, names))
    classes, example = only(tmp_path, mask_values="objects")
    assert len(classes) == 1
    assert (example.objects == mask).all()


def test_the_option_makes_numbers_classes(tmp_path):
    classes, example = only(one_mask(tmp_path, cells(25)), mask_values="classes")
    assert (len(classes), example.objects) == (25, None)
    assert "Choose from" in refusal(read_examples, tmp_path, mask_values="class")


def test_values_in_many_pieces_are_classes(tmp_path):
    mask = np.where(cells(60) > 0, cells(60) % 4 + 1, 0).astype(np.uint8)
    classes, example = only(one_mask(tmp_path, mask))
    assert (classes, example.objects) == (("class_1", "class_2", "class_3", "class_4"), None)


def test_object_numbers_cannot_stand_for_several_classes(tmp_path):
    assert "objects/" in refusal(read_examples, one_mask(tmp_path, TWO, "bg\ncat\ndog"), mask_values="objects")


@pytest.mark.parametrize(
    ("mask", "file"),
    [
        (255 - WHITE, "masks/x.png"),
        (255 - WHITE, "masks/x.jpg"),
        (~DISC, "masks/x.png"),
        (painted(ONES, (255, 255, 255), (0, 0, 0)), "masks/x.png"),
        (palette(1 - ONES, [(0, 0, 0), (255, 255, 255)]), "masks/x.png"),
    ],
)
def test_black_on_white_is_asked_about(tmp_path, mask, file):
    assert "--mask-values inverted" in refusal(read_examples, one_mask(tmp_path, mask, file=file))
    assert iou(only(tmp_path, mask_values="inverted")[1].labels == 1, DISC) > 0.98
    assert iou(only(tmp_path, mask_values="classes")[1].labels == 1, ~DISC) > 0.98


def test_one_inverted_mask_among_others_is_named(tmp_path):
    blank(one_mask(tmp_path, WHITE) / "images/y.jpg")
    save(tmp_path / "masks/y.png", 255 - WHITE)
    assert "y.png is white nearly all around" in refusal(read_examples, tmp_path)


def test_many_cells_in_colours_are_one_class(tmp_path):
    classes, example = only(one_mask(tmp_path, PALETTE[cells(24)]))
    assert (classes, len(np.unique(example.objects))) == (("object",), 25)


@pytest.mark.parametrize("mask", [np.full_like(ONES, 255), 255 * np.tri(HEIGHT, WIDTH, 30, np.uint8), 1 - ONES])
def test_a_class_may_fill_the_frame_or_most_of_it(tmp_path, mask):
    assert (only(one_mask(tmp_path, mask))[1].labels == (mask > 0)).all()


@pytest.mark.parametrize(
    "mask",
    [
        painted(ONES, 255, 128),
        painted(ONES, (68, 1, 84), (253, 231, 37)),  # Matplotlib's default colours
        palette(1 - ONES, [(255, 255, 255), (0, 0, 0)]),  # an optimiser's order
        palette(WHITE, np.repeat(np.arange(255, -1, -1), 3)),  # Fiji's inverting LUT
    ],
)
@pytest.mark.parametrize("names", [None, "background\ndisc"])
def test_the_background_is_the_one_on_screen(tmp_path, mask, names):
    assert (only(one_mask(tmp_path, mask, names))[1].labels == ONES).all()


@pytest.mark.parametrize("options", [{"photometric": "miniswhite"}, {"compression": "lzw"}, {"byteorder": ">"}])
@pytest.mark.parametrize("mask", [WHITE, DISC, ONES.astype(np.int64), DISC * np.float64(0.9)])
def test_a_tiff_means_its_stored_values(tmp_path, mask, options):
    one_mask(tmp_path, ONES, file="masks/x.tif")
    tifffile.imwrite(tmp_path / "masks/x.tif", mask, **({} if mask.dtype == bool else options))
    assert (only(tmp_path)[1].labels == ONES).all()


def test_minus_one_is_void(tmp_path):
    mask = np.array([0, 1, -1], np.int32)[TWO]
    assert (only(one_mask(tmp_path, mask, "background\ndisc", "masks/x.tif"))[1].labels == mask.astype(np.uint8)).all()


STRAYS = {
    "1 among 255": (WHITE, 1),
    "grey among 255": (WHITE, 200),
    "2 among 1": (ONES, 2),
    "255 among 1": (ONES, 255),
    "the top of 16 bits": (ONES.astype(np.uint16), 65535),
    "black on white": (painted(ONES, (255, 255, 255), (255, 0, 0)), (0, 0, 0)),
    "a colour on black": (painted(ONES, (0, 0, 0), (255, 255, 255)), (0, 200, 0)),
    "a colour by a black brush": (painted(ONES, (0, 0, 0, 0), (0, 0, 0, 255)), (200, 0, 0, 255)),
    "opaque by a faint brush": (painted(ONES, (0, 0, 0, 0), (255, 0, 0, 100)), (255, 0, 0, 255)),
    "a transparent hole": (painted(ONES, (0, 0, 0, 255), (255, 255, 255, 255)), (0, 0, 0, 0)),
}


@pytest.mark.parametrize("kind", STRAYS)
@settings(derandomize=True, deadline=None, max_examples=5)
@given(places=st.sets(st.integers(0, HEIGHT * WIDTH - 1), min_size=1, max_size=12), named=st.booleans())
def test_stray_pixels_change_nothing_else(tmp_path_factory, kind, places, named):
    mask, stray = STRAYS[kind][0].copy(), np.zeros((HEIGHT, WIDTH), bool)
    stray.flat[list(places)] = True
    mask[stray] = STRAYS[kind][1]
    classes, example = only(one_mask(tmp_path_factory.mktemp("set"), mask, "background\ndisc" if named else None))
    assert len(classes) == 1
    assert (example.labels == ONES)[~stray].all()


def test_a_list_without_the_background_shifts_no_name(tmp_path):
    message = refusal(read_examples, one_mask(tmp_path, TWO, "dog\ncat\nbird"))
    assert "begins with 'dog'" in message
    assert only(tmp_path, mask_values="classes")[0] == ("cat", "bird")


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("classes.txt", "Hintergrund\ncat\ndog"),
        ("classes.txt", "0 background\n1 cat\n2 dog"),
        ("classes.txt", "2: dog\n1: cat"),
        ("_classes.csv", "Pixel Value, Class\r\n0, background\r\n1, cat\r\n2, dog\r\n"),
        ("_classes.csv", "Class;Pixel Value;Seen\nbackground;0;\ncat;1.0;yes\ndog;2;\n;;"),
        ("data.yaml", "names: [background, cat, dog]"),
    ],
)
def test_files_of_names(tmp_path, file, text):
    put(one_mask(tmp_path, TWO) / file, text)
    classes, example = only(tmp_path)
    assert classes == ("cat", "dog")
    assert (example.labels == TWO).all()


def test_ultralytics_has_no_background(tmp_path):
    one_mask(tmp_path, np.where(disc(5, 55, 4), 7, TWO).astype(np.uint8), file="truth/x.png")
    path = put(tmp_path / "data.yaml", "masks_dir: truth\nnames: [road, car, person]")
    assert "holds the value 7" in refusal(read_examples, path)
    put(path, path.read_text() + "\nlabel_mapping:\n  7: ignore_label")
    classes, example = only(path)
    assert classes == ("road", "car", "person")
    assert (example.labels == np.where(disc(5, 55, 4), VOID, TWO + 1)).all()


def test_objects_beside_masks_keep_their_numbers(tmp_path):
    save(one_mask(tmp_path, TWO, "background\ncat\ndog") / "objects/x.png", TWO.astype(np.uint16) * 300)
    assert (only(tmp_path)[1].objects == TWO.astype(int) * 300).all()
    assert (only(tmp_path, classes=["dog"])[1].objects == 600 * (TWO == 2)).all()
    save(tmp_path / "objects/x.png", PALETTE[np.minimum(TWO, 1)])  # in colour, and counted from 1 in each class
    assert (only(tmp_path)[1].objects == TWO).all()
    save(tmp_path / "objects/x.png", TWO[:9])
    assert "not the size" in refusal(read_examples, tmp_path)
