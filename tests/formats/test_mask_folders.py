import cv2
import numpy as np
import pytest
from formats_support import HEIGHT, ODD_NAMES, WIDTH, blank, disc, iou, moving, put, refusal, save
from PIL import Image
from support import SHARED, needs_shared

from fewvos.formats import read_examples, select_classes
from fewvos.media.masks import PALETTE
from fewvos.records import VOID

DISC = disc()
ONES, WHITE = DISC.astype(np.uint8), 255 * DISC.astype(np.uint8)
SOFT = cv2.GaussianBlur(WHITE, (0, 0), 1)
FULL, NONE = np.full_like(ONES, 255), np.zeros_like(ONES)
TWO = ONES + 2 * disc(66, 14, 9).astype(np.uint8)


def palette(indices, colours=PALETTE):
    image = Image.fromarray(indices)
    image.putpalette(np.asarray(colours, np.uint8).tobytes())
    return image


def layers(*channels):
    return np.stack(channels, axis=-1)


def coloured(labels, *colours):
    return np.array(colours, np.uint8)[labels]


def folder_of(root, *masks, names=None, suffix="png"):
    for number, mask in enumerate(masks):
        blank(root / f"images/{number}.jpg")
        save(root / f"masks/{number}.{suffix}", mask)
    if names:
        put(root / "classes.txt", "\n".join(names))
    return root


def labels_in(root, **options):
    return [example.labels for example in read_examples(root, **options).examples]


EXACT_DISCS = {
    "1": DISC,
    "L 0/1": ONES,
    "L 0/255": WHITE,
    "L 0/38": 38 * ONES,
    "16 bits": 65535 * DISC.astype(np.uint16),
    "LA opaque": layers(WHITE, FULL),
    "LA alpha": layers(FULL, WHITE),
    "LA black brush": layers(NONE, WHITE),
    "P": palette(ONES),
    "P 255": palette(WHITE),
    "P web": Image.fromarray(layers(WHITE, WHITE, WHITE)).convert("P"),
    "RGB white": layers(WHITE, WHITE, WHITE),
    "RGB 0/1": layers(ONES, ONES, ONES),
    "RGB red": layers(WHITE, NONE, NONE),
    "RGB red on white": layers(FULL, 255 - WHITE, 255 - WHITE),
    "RGBA opaque": layers(WHITE, WHITE, WHITE, FULL),
    "RGBA faint brush": layers(FULL, NONE, NONE, 100 * ONES),
    "RGBA cut-out": np.dstack([next(moving(1, HEIGHT, WIDTH)), WHITE]),
}
SOFT_DISCS = {
    "L": SOFT,
    "L blurred": cv2.GaussianBlur(WHITE, (0, 0), 2.5),
    "P": Image.fromarray(SOFT).quantize(32),
    "RGB": layers(SOFT, SOFT, SOFT),
    "RGB green": layers(NONE, SOFT, NONE),
    "RGBA": layers(FULL, NONE, NONE, SOFT),
}


@pytest.mark.parametrize("names", [None, ["background", "disc"]])
@pytest.mark.parametrize("mode", EXACT_DISCS)
def test_one_disc_in_any_mode_is_one_class(tmp_path, mode, names):
    examples = read_examples(folder_of(tmp_path, EXACT_DISCS[mode], names=names))
    assert examples.classes == (("disc",) if names else ("object",))
    assert (examples.examples[0].labels == ONES).all()


@pytest.mark.parametrize("mode", SOFT_DISCS)
def test_soft_edges_are_cut_halfway(tmp_path, mode):
    (labels,) = labels_in(folder_of(tmp_path, SOFT_DISCS[mode]))
    assert labels.max() == 1
    assert iou(labels == 1, DISC) > 0.98


def test_modes_may_be_mixed_in_one_folder(tmp_path):
    modes = ["1", "L 0/1", "L 0/255", "LA alpha", "P", "RGB white", "RGBA opaque", "RGBA faint brush"]
    examples = read_examples(folder_of(tmp_path, *(EXACT_DISCS[mode] for mode in modes), SOFT, names=["bg", "disc"]))
    assert examples.classes == ("disc",)
    assert all(iou(example.labels == 1, DISC) > 0.98 for example in examples.examples)


@pytest.mark.parametrize("quality", [40, 75, 95])
@pytest.mark.parametrize("mask", [WHITE, layers(WHITE, WHITE, WHITE), layers(WHITE, NONE, NONE), 128 * ONES])
def test_a_jpeg_mask_of_one_tone(tmp_path, mask, quality):
    blank(tmp_path / "images/x.jpg")
    save(tmp_path / "masks/x.jpg", mask, quality=quality)
    assert iou(labels_in(tmp_path)[0] == 1, DISC) > 0.98


@pytest.mark.parametrize(
    "mask",
    [
        coloured(TWO, (0, 0, 0), (255, 0, 0), (0, 255, 0)),
        coloured(TWO, 0, 255, 100),
        next(moving(1, HEIGHT, WIDTH)),
        ONES * 5,
    ],
)
def test_a_jpeg_mask_of_many_colours_is_refused(tmp_path, mask):
    assert "0.jpg is a JPEG" in refusal(read_examples, folder_of(tmp_path, mask, suffix="jpg"))


@pytest.mark.parametrize("shape", [(HEIGHT, WIDTH), (HEIGHT, WIDTH, 3)])
def test_a_photograph_is_not_a_mask(tmp_path, shape):
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert "not a mask" in refusal(read_examples, folder_of(tmp_path, noise))


@pytest.mark.parametrize("form", [np.asarray, palette, PALETTE.__getitem__])
def test_255_around_a_class_is_void(tmp_path, form):
    banded = np.where(disc(radius=20) & ~DISC, VOID, ONES).astype(np.uint8)
    examples = read_examples(folder_of(tmp_path, form(banded), form(WHITE)))
    assert examples.classes == ("object",)
    assert (examples.examples[0].labels == banded).all()
    assert (examples.examples[1].labels == WHITE).all()


@pytest.mark.parametrize(
    "form",
    [np.asarray, palette, PALETTE.__getitem__, lambda m: m.astype(np.uint16), lambda m: coloured(m, 0, 128, 255)],
)
@pytest.mark.parametrize("names", [None, ["background", "a", "b"]])
def test_two_classes_keep_their_order_across_masks(tmp_path, form, names):
    only_second = 2 * (TWO == 2).astype(np.uint8)
    first, second = labels_in(folder_of(tmp_path, form(TWO), form(only_second), names=names))
    assert (first == TWO).all()
    assert (second == only_second).all()


def test_a_palettes_index_counts_and_not_its_colour(tmp_path):
    mask = palette(TWO, [(255, 255, 255), (9, 9, 9), (9, 9, 9)])
    assert (labels_in(folder_of(tmp_path, mask))[0] == TWO).all()


@pytest.mark.parametrize("form", [np.asarray, PALETTE.__getitem__])
def test_classes_one_pixel_thin_are_not_soft_edges(tmp_path, form):
    lines = ONES.copy()
    lines[2], lines[5], lines[55] = 2, 4, 6
    assert (labels_in(folder_of(tmp_path, form(lines)))[0] == lines).all()


def test_colours_need_a_labelmap_to_get_names(tmp_path):
    folder_of(tmp_path, coloured(TWO, (0, 0, 0), (250, 50, 83), (51, 221, 255)))
    assert read_examples(tmp_path).classes == ("colour_33ddff", "colour_fa3253")
    put(tmp_path / "classes.txt", "background\ncat\ndog")
    assert "labelmap.txt" in refusal(read_examples, tmp_path)
    (tmp_path / "classes.txt").unlink()
    put(
        tmp_path / "labelmap.txt",
        "# label:color_rgb:parts:actions\ncat:250,50,83::\nbackground:0,0,0::\ndog:51,221,255::",
    )
    examples = read_examples(tmp_path)
    assert examples.classes == ("cat", "dog")
    assert (examples.examples[0].labels == TWO).all()


@pytest.mark.parametrize(
    "text",
    ["background\ncat\ndog", "\ufeff_background_\r\n cat \r\ndog\r\n\r\n", "cat\ndog", "__ignore__\nbg\ncat\ndog"],
)
def test_names_as_people_type_them(tmp_path, text):
    put(folder_of(tmp_path, TWO) / "classes.txt", text)
    assert read_examples(tmp_path).classes == ("cat", "dog")


def test_odd_names_stay_text_and_unused_ones_keep_their_place(tmp_path):
    examples = read_examples(folder_of(tmp_path / "é 猫 <b>", 2 * ONES, names=["background", *ODD_NAMES]))
    assert examples.classes == ODD_NAMES
    assert (examples.examples[0].labels == 2 * ONES).all()


@pytest.mark.parametrize(
    ("mask", "names", "cause"),
    [
        (TWO, ["background", "cat"], "0.png holds the value 2"),
        (TWO * 4, ["background", "a", "b", "c"], "does not name"),
        (WHITE, ["background", "cat", "dog"], "only 0 and 255"),
        (TWO, ["background", "cat", "cat"], "'cat' twice"),
        (NONE, None, "0.png has only empty masks"),
        (ONES[:30], None, "0.png is for a picture of 80x30"),
    ],
)
def test_what_is_wrong_with_a_mask_is_named(tmp_path, mask, names, cause):
    assert cause in refusal(read_examples, folder_of(tmp_path, mask, names=names))


def test_a_file_without_its_partner_is_named(tmp_path):
    lonely = blank(folder_of(tmp_path, ONES) / "images/lonely.jpg")
    assert "lonely.jpg has no mask" in refusal(read_examples, tmp_path)
    lonely.unlink()
    save(tmp_path / "masks/stray.png", ONES)
    assert "stray.png has no picture" in refusal(read_examples, tmp_path)


def test_pictures_with_an_empty_masks_folder_are_named(tmp_path):
    blank(tmp_path / "images/lonely.jpg")
    (tmp_path / "masks").mkdir()
    assert "lonely.jpg has no mask" in refusal(read_examples, tmp_path)


def test_an_empty_mask_beside_others_is_a_negative_example(tmp_path):
    assert [labels.any() for labels in labels_in(folder_of(tmp_path, WHITE, NONE))] == [True, False]


@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1)])
def test_a_rotated_photograph_lines_up_with_its_upright_mask(tmp_path, orientation, turns):
    exif = Image.Exif()
    exif[274] = orientation
    save(tmp_path / "images/x.jpg", np.rot90(WHITE, turns), exif=exif)
    save(tmp_path / "masks/x.png", ONES)
    (example,) = read_examples(tmp_path).examples
    assert iou(example.image[..., 0] > 128, example.labels == 1) > 0.99


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("JPEGImages/x.jpg", "SegmentationClass/x.png"),
        ("JPEGImages/480p/walk/00000.jpg", "Annotations/480p/walk/00000.png"),
        ("Images/X.JPG", "Masks/x_mask.PNG"),
        ("images/x.jpg", "labels/x.jpg.png"),
        ("train/images/x.jpg", "train/masks/x.png"),
        ("images/cafe\u0301.jpg", "masks/café.png"),
        ("x.jpg", "x.png"),
        ("x.png", "x_mask.png"),
        ("x.1.jpg", "mask-x.1.png"),
    ],
)
def test_layouts(tmp_path, image, mask):
    blank(tmp_path / image)
    put((tmp_path / mask).with_name("._x.png"), "clutter")
    save(tmp_path / mask, WHITE)
    (example,) = read_examples(tmp_path).examples
    assert (example.image == 90).all()
    assert (example.labels == ONES).all()


def test_sets_labelled_apart_speak_only_for_their_own_classes(tmp_path):
    for name in ("cat", "dog"):
        folder_of(tmp_path / name, WHITE, names=["background", name])
    examples = read_examples(tmp_path)
    assert examples.classes == ("cat", "dog")
    assert [(each.labels.max(), each.speaks_for) for each in examples.examples] == [(1, {1}), (2, {2})]


def test_classes_are_picked_and_ordered(tmp_path):
    folder_of(tmp_path, TWO, names=["background", "cat", "Dog"])
    for picked in (read_examples(tmp_path, classes=["dog"]), select_classes(read_examples(tmp_path), ["dog"])):
        assert picked.classes == ("Dog",)
        assert (picked.examples[0].labels == (TWO == 2)).all()
    assert (labels_in(tmp_path, classes=["Dog", "cat"])[0] == coloured(TWO, 0, 2, 1)).all()
    assert "'cow'. Choose from: cat, Dog" in refusal(read_examples, tmp_path, classes=["cow"])


@needs_shared
def test_the_benchmarks_and_labelmes_folders_are_read_as_they_are():
    for root, masks in [(SHARED / "inputs/voc", "SegmentationClass"), (SHARED / "bench/examples/for-street", "masks")]:
        examples = read_examples(root)
        assert list(examples.classes) == next(root.glob("class*.txt")).read_text().splitlines()[1:]
        for example in examples.examples:
            assert (example.labels == np.asarray(Image.open(root / masks / f"{example.name}.png"))).all()
