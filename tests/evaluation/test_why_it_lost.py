"""The lost matches of an evaluation, and an agent's view of each decision."""

import shlex

import browser
import numpy as np
import pytest
import support

import sparring
from sparring.workflows.watch import watch

GAME, AGENT = "openspiel:leduc_poker", "zoo:leduc"


def test_eval_lists_the_lost_matches_with_a_command_that_shows_one(tmp_path):
    words = ["eval", GAME, AGENT, "--matches", 30, "--seed", 4]
    result = sparring.evaluate(GAME, AGENT, matches=30, seed=4)
    assert result.lost == [i for i, outcome in enumerate(result.outcomes) if outcome == -1]
    assert result.as_json()["lost"] == result.lost
    *_, listed, command = support.cli(*words).stdout.splitlines()
    assert listed.startswith(f"Lost matches: {result.lost[0]}, {result.lost[1]}")
    assert f"({AGENT}) lost" in support.cli(*shlex.split(command)[1:], cwd=tmp_path).stdout
    assert "What zoo:leduc thought" in (tmp_path / "lost.html").read_text("utf-8")


def test_a_rollout_has_the_agents_own_probabilities_and_values():
    agent, (own, other) = sparring.load(AGENT), sparring.rollout(GAME, AGENT, seed=1).decisions
    assert own.probabilities == pytest.approx(agent.probabilities(own.observations, own.legal))
    assert own.values == pytest.approx(agent.value(own.observations, own.legal))
    assert own.moves[0] == {"Call": own.probabilities[0, 1], "Raise": own.probabilities[0, 2]}
    assert own.chosen == [[("Fold", "Call", "Raise")[action]] for action in own.actions]
    assert set(other.moves[0].values()) == {None} and np.isnan(other.values).all()


def test_the_text_and_the_json_have_each_decision():
    watched = watch("evoman:2", "zoo:evoman")
    decisions = watched.match.decisions[0]
    assert watched.text.count("    Value ") == len(decisions) and "largest drops" in watched.text
    [seat] = watched.as_json()["decisions"]
    assert [each["value"] for each in seat] == decisions.values.tolist()
    assert all(set(each["chosen"]) <= each["moves"].keys() for each in seat)


def test_the_page_marks_the_largest_drops_beside_the_turns(tmp_path):
    support.need_program("chromium")
    support.need_program("node")
    agent = sparring.load("zoo:pokemon-general")
    agent.info["reward_scales"] = [1.0]
    agent.name = "<img src=x onerror=alert(1)>"
    page = tmp_path / "battle.html"
    watched = watch("pokemon:gen9randombattle", agent, "bot:heuristics", out=page, seat=0)
    decisions = watched.match.decisions[0]
    worst = np.diff([*decisions.values, watched.match.returns[0]]).argmin()
    assert page.with_suffix(".log").read_text("utf-8") == watched.text
    with browser.chromium() as chromium, browser.visit(chromium, page, 400) as seen:
        assert agent.name in seen.page.inner_text(".why h2")
        assert seen.page.locator(".why tr[id]").count() == len(decisions)
        assert seen.page.locator(".why svg circle").count() == 3
        seen.page.click(".why ol a")
        row = seen.page.locator("tr:target")
        assert row.get_attribute("id") == f"seat0-{worst}"
        assert row.inner_text().startswith("Turn ") and "drop 1" in row.inner_text()
        assert decisions.chosen[worst][0] in row.locator(".played").inner_text()
        assert seen.page.evaluate("document.documentElement.scrollWidth") <= 400
        assert "1" not in seen.messages
