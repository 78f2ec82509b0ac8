import json

import numpy as np
import pytest
from support import shared

from sparring import InputError, returns

SERIES = ("rewards", "discounts", "values", "bootstrap_value")


def random_series(seed, length=9, width=4):
    random = np.random.default_rng(seed)
    rewards, values = random.normal(size=(2, length, width))
    discounts = 0.9 * (random.random((length, width)) > 0.2)
    return dict(zip(SERIES, (rewards, discounts, values, random.normal(size=width)), strict=True))


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-9), (np.float32, 1e-5)])
def test_the_reference_cases(dtype, tolerance):
    cases = json.loads(shared("returns", "cases.json").read_text())["cases"]
    assert cases
    for case in cases:
        series = {name: np.array(case["inputs"][name], dtype) for name in SERIES}
        lam, clips = case["lambda"], {name: case[name] for name in ("clip_rho", "clip_pg_rho")}
        ours = {
            "td_lambda_returns": returns.td_lambda(**series, lam=lam),
            "gae_advantages": returns.gae(**series, lam=lam),
            "upgo_returns": returns.upgo(**series),
        }
        for name, trace in (("vtrace", 1.0), ("vtrace_lambda", lam)):
            ours[f"{name}_vs"], ours[f"{name}_pg_advantages"] = returns.vtrace(
                **series, log_rhos=case["inputs"]["log_rhos"], lam=trace, **clips
            )
        assert set(ours) == set(case["outputs"])
        for name, values in ours.items():
            assert values.dtype == dtype
            np.testing.assert_allclose(values, case["outputs"][name], tolerance, tolerance)


def test_returns_do_not_cross_the_end_of_a_match():
    series = {"rewards": [0, 1, 4], "discounts": [0.5, 0, 0.5], "values": [7, 2, 99]}
    assert returns.td_lambda(**series, bootstrap_value=8, lam=0.5).tolist() == [0.75, 1, 8]


def test_upgo_follows_only_what_went_as_well_as_expected():
    series = {"rewards": [0, 0, 1], "discounts": [1, 1, 0], "bootstrap_value": 0}
    assert returns.upgo(**series, values=[0, 0.5, 0.5]).tolist() == [1, 1, 1]
    assert returns.upgo(**series, values=[0, 0.75, 0.5]).tolist() == [0.75, 1, 1]


@pytest.mark.parametrize("seed", range(3))
def test_vtrace_without_lag_is_td_lambda(seed):
    series = random_series(seed)
    targets, advantages = returns.vtrace(**series, log_rhos=np.zeros((9, 4)), lam=0.7)
    np.testing.assert_allclose(targets, returns.td_lambda(**series, lam=0.7))
    np.testing.assert_allclose(advantages, returns.gae(**series, lam=0.7))


def test_nothing_is_broadcast():
    series = random_series(0)
    with pytest.raises(InputError, match=r"discounts has shape \(9, 1\)"):
        returns.gae(**series | {"discounts": series["discounts"][:, :1]}, lam=1)
