"""What an example that is a frame of the video does to the frames around it."""

import numpy as np
from engine_support import MAN, fitted, masks, pasted

from fewvos import Example
from fewvos.metrics import region_similarity


def correction(picture, mask, frame=0):
    return Example(picture, np.uint8(mask), video="a video", frame=frame)


def with_a_bag(left, top):
    """The man and a bag beside him, which belongs to the class. Returns the picture, its mask and the bag's place."""
    picture, truth = pasted((left, top, 180))
    bag = np.s_[top + 20 : top + 70, left + 10 : left + 50]
    picture[bag], truth[bag] = (250, 220, 30), True
    return picture, truth, bag


def test_a_part_that_was_added_is_found_wherever_it_moves(person):
    scenes = [with_a_bag(left, top) for left, top in [(20, 80), (250, 30), (130, 70)]]
    frames = [picture for picture, _, _ in scenes]
    plain, corrected = masks(person, frames), masks(fitted(MAN, correction(*scenes[1][:2])), frames)
    for n in (0, 2):
        _, truth, bag = scenes[n]
        before, after = (1 - region_similarity(found[n], truth) for found in (plain, corrected))
        assert plain[n][bag].mean() < 0.5 < corrected[n][bag].mean()
        assert after < 0.75 * before


def test_a_bystander_that_was_corrected_away_stays_away(person):
    frames = [pasted((20 + 3 * n, 80, 150), (300, 80 + n, 150))[0] for n in range(7)]
    wanted = [pasted((20 + 3 * n, 80, 150))[1] for n in range(7)]
    for n, frame in enumerate(frames):
        bystander = pasted((300, 80 + n, 150))[1]
        frame[bystander] = frame[bystander][:, ::-1] // 2 + (100, 0, 0)
    assert region_similarity(masks(person, frames)[0], wanted[0]) < 0.6
    found = masks(fitted(MAN, correction(frames[3], wanted[3])), frames)
    assert not any(mask[:, 300:].mean() > 0.02 for mask in found)
    assert min(map(region_similarity, found, wanted)) > 0.7


def test_a_further_correction_gives_the_same_fit_whatever_was_fitted_before():
    first, second = (correction(*with_a_bag(left, 60)[:2], frame=left) for left in (20, 200))
    settings = {"views": 10, "steps": 50, "specialist_pixels": 50_000}

    def decoder(*examples):
        state = fitted(*examples, settings=settings).fitted.state
        return np.concatenate([tensor.flatten() for name, tensor in state.items() if name.startswith("decoder")])

    alone = decoder(first)
    after_that = decoder(first, second)
    decoder(second)
    assert np.array_equal(decoder(first, second), after_that)
    assert not np.array_equal(alone, after_that)
