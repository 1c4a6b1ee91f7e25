"""Our results against those of the authors' programs."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from papers_support import EXACT, REFERENCE, authors_file

from fewvos.papers.methods.danet.network import DomainAgentNetwork
from fewvos.papers.methods.episodic import upsample_logits
from fewvos.papers.methods.tti import TTI, NaiveTemporal, RePRI
from fewvos.papers.methods.tti.classifiers import Query, Support
from fewvos.papers.methods.tti.solver import solve
from fewvos.papers.networks.checkpoints import load_checkpoint
from fewvos.papers.networks.layers import for_inference
from fewvos.papers.networks.pspnet import PSPNet

VARIANTS = {
    "repri": RePRI.defaults,
    "naive": NaiveTemporal.defaults,
    "global": replace(TTI.defaults, local_term=False, keyframe=False),
    "global_local": replace(TTI.defaults, keyframe=False),
    "global_local_keyframe": TTI.defaults,
}


def reference_problem(episode, dtype=torch.float32):
    stored = np.load(REFERENCE / "tti.npz")
    support, query = (
        F.normalize(torch.from_numpy(stored[f"{episode}/{name}"]).float()).permute(0, 2, 3, 1).to(dtype)
        for name in ("support", "query")
    )
    masks = F.interpolate(torch.from_numpy(stored[f"{episode}/masks"])[None].float(), support.shape[1:3])[0]
    valid = torch.from_numpy(stored[f"{episode}/valid"][0])
    return Support(support[masks != 255], masks[masks != 255], len(masks)), Query(query, valid), stored


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("episode", range(3))
def test_solver(episode, variant):
    support, query, stored = reference_problem(episode)
    found = solve(support, query, replace(VARIANTS[variant], background="release")).sigmoid()
    np.testing.assert_allclose(found.unflatten(1, query.grid), stored[f"{episode}/{variant}"], atol=1e-4, rtol=0)


def test_solver_on_bfloat16_features_stays_near():
    support, query, stored = reference_problem(1, torch.bfloat16)
    found = solve(support, query, replace(TTI.defaults, background="release")).sigmoid().unflatten(1, query.grid)
    assert np.abs(found.numpy() - stored["1/global_local_keyframe"]).mean() < 0.005


@pytest.fixture(scope="module")
def stored():
    return {name: torch.from_numpy(array).float() for name, array in np.load(REFERENCE / "networks.npz").items()}


def test_pspnet(stored, tmp_path):
    network = load_checkpoint(authors_file("pspnet", tmp_path), "pspnet").build(PSPNet)
    for form in (network.requires_grad_(False), for_inference(network, EXACT)):
        torch.testing.assert_close(form({0: stored["query"][:1]})[:, ::8], stored["pspnet"], atol=1e-3, rtol=0)


def test_danet(stored, tmp_path):
    checkpoint = load_checkpoint(authors_file("danet", tmp_path, prefix=""), "danet")
    network = for_inference(checkpoint.build(DomainAgentNetwork), EXACT)
    memory = network.encode_support({0: stored["support"]}, stored["masks"][None])
    logits = torch.cat([network.segment({0: clip}, memory) for clip in stored["query"].split(5)])
    torch.testing.assert_close(
        upsample_logits(logits, (65, 97)).sigmoid()[:, ::2, ::2], stored["danet"], atol=1e-3, rtol=0
    )
