"""Transduction: the video's own outlined frames vote on each patch of a key frame.

The examples show other objects of the class, and those frames show this very one, so their patches match far more
closely. They are outlined by SAM and many, so one frame's stray or missing part is outvoted.
"""

from collections.abc import Sequence

import numpy as np
import torch

from fewvos.backbones.layers import cpu_product
from fewvos.engine.moments import Sighting, Survey
from fewvos.engine.presence import WEAKER, hopeful

REACH = 16  # frames to each side from which surveys vote
TEMPERATURE = 0.03  # of the cosines: the few closest patches decide
OWN_COSINE = 0.7  # a patch's own vote counts as a match this close, so what no survey has seen stays as it was
# The examples' say, from where their classifier only guesses to where it is as sure as of the examples themselves.
EXAMPLES_SAY = (0.2, 0.6)


def consensus(sighting: Sighting, own: np.ndarray, surveys: Sequence[Survey]) -> np.ndarray:
    """New shares [C, rows, columns], given the frame's `own` vote in that shape."""
    votes, weight = torch.from_numpy(own).flatten(1), torch.ones(1)
    # Where a class is absent, a survey has outlined whatever was most like it. That must not be taken for the class.
    enough = np.maximum(np.minimum(sighting.likeness, 1), WEAKER * sighting.likeness)
    wanted = hopeful(sighting.likeness)
    for survey in surveys:
        if (heard := torch.from_numpy(wanted & (survey.sighting.likeness >= enough))[:, None]).any():
            matches = cpu_product(sighting.features.flatten(0, 1), survey.sighting.features.flatten(0, 1))
            matches.sub_(OWN_COSINE).div_(TEMPERATURE).exp_()
            votes = votes + heard * cpu_product(torch.from_numpy(survey.shares).flatten(1), matches)
            weight = weight + heard * matches.sum(1)
    say = np.interp(sighting.sureness, (0, 1), EXAMPLES_SAY).astype(np.float32)
    shares = say * sighting.shares + (1 - say) * (votes / weight).numpy().reshape(own.shape)
    return shares / shares.sum(0).clip(1)
