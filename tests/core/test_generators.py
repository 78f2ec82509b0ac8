"""Seeding other people's code leaves the generators of CUDA and MPS alone."""

from types import SimpleNamespace

import pytest
import torch

from sparring.support import generators


def test_seeding_the_global_generators_reaches_no_accelerator(monkeypatch):
    for device, name in ((torch.cuda, "manual_seed_all"), (torch.mps, "manual_seed")):
        monkeypatch.setattr(device, name, lambda seed: pytest.fail("An accelerator was seeded."))
    before, draws = torch.get_rng_state(), []
    for key in (1, 1, 2):
        with generators.globally_seeded(key):
            draws.append(torch.rand(1).item())
    assert draws[0] == draws[1] != draws[2] and torch.equal(torch.get_rng_state(), before)


def test_an_accelerators_default_generator_is_not_taken_for_an_objects_own(monkeypatch):
    holder = SimpleNamespace(cuda=torch.Generator(), mps=torch.Generator(), own=torch.Generator())
    monkeypatch.setattr(torch.cuda, "default_generators", (holder.cuda,))
    monkeypatch.setattr(torch.mps, "_default_mps_generator", holder.mps)
    assert list(generators.find(holder, with_shared=False)[0]) == [".own"]
