"""The compiled engine: its rules against Showdown's, and its place among the games."""

import json
import subprocess
import sys

import numpy as np
import pytest
from support import need_program

import sparring
from sparring.games.pokemon.features.facts import FACTS
from sparring.games.pokemon.simulator.dex import data
from sparring.games.pokemon.simulator.observation import SPACE
from sparring.registry import make_game, make_player

SHOWDOWN, COMPILED = "pokemon:gen9randombattle", "pokemon:gen9randombattle,engine=compiled"
QUICK = {"slots": 16, "evaluate_matches": 0, "evaluate_every": 10**6, "final_matches": 2}


@pytest.fixture(scope="module")
def referee():
    need_program("node")
    from pokemon import referee

    return referee


@pytest.fixture(scope="module")
def showdown(referee):
    with referee.Referee() as showdown:
        yield showdown


@pytest.mark.parametrize("trained", [False, True])
def test_no_battle_differs_from_showdown(referee, showdown, trained):
    policy = sparring.load("zoo:pokemon").probabilities if trained else referee.at_random
    battles = referee.play(range(1000 * trained, 1000 * trained + 150), [policy] * 2)
    assert [found for played in battles if (found := showdown.difference(played))] == []


def test_rare_rules_agree_with_showdown(referee, showdown):
    seeds = [3015613, 3107593]  # A benched Pokémon's Future Sight lands beside Power Spot,
    seeds += [3018951, 3028634]  # or beside Vessel of Ruin.
    seeds += [2059162]  # The terrain ends as a Pokémon with Quark Drive faints.
    seeds += [2064139]  # Meloetta faints during its Relic Song.
    battles = referee.play(seeds, [referee.at_random] * 2)
    assert [found for played in battles if (found := showdown.difference(played))] == []


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda state: state["pokemon"]["hp"], "pokemon 0 hp"),
        (lambda state: state["public"]["sides"]["fallen"], "seat 0 knows .public.sides.fallen"),
    ],
)
def test_the_referee_finds_a_difference(referee, showdown, spoil, message):
    [played] = referee.play([5], [referee.at_random] * 2)
    spoil(played.states[:1])[0, 0] += 1
    assert message in showdown.difference(played)


def test_what_acts_is_counted(referee):
    counts = sum(
        map(referee.acted, referee.play(range(60), [referee.at_random] * 2)), referee.Counter()
    )
    assert {("move", "earthquake"), ("ability", "intimidate"), ("item", "leftovers")} <= set(counts)
    assert ("ability", "multitype") not in counts  # Arceus's forme has the type already.


def test_another_version_or_an_unknown_effect_is_refused_by_name(referee):
    with pytest.raises(sparring.InputError, match=r"follows Showdown 0\.11\.11, but .* 0\.12\.0"):
        data.check_version("0.12.0")
    found = data.dealt(2)
    found["abilities"]["wonderguard"] = []
    with pytest.raises(sparring.InputError, match="no rules for these abilities: wonderguard"):
        data.convert(found)


@pytest.mark.parametrize(
    ("game", "player", "message"),
    [
        ("pokemon:gen8ubers,engine=compiled", "random", "plays only gen9randombattle"),
        ("pokemon:gen8ubers,features=tokens", "random", "gen9randombattle alone"),
        (COMPILED, "bot:heuristics", "Leave engine=compiled out"),
        (COMPILED, "showdown:json:JSONDecoder", "Leave engine=compiled out"),
        (COMPILED, "zoo:pokemon-general", "does not fit"),
        ("pokemon:gen8ubers", "zoo:pokemon,search=100", "has no forward model"),
        (SHOWDOWN, "zoo:pokemon-general,search=100", "has no network for the forward"),
        (SHOWDOWN, "zoo:pokemon,search=0", "search"),
    ],
)
def test_what_it_cannot_play_is_refused(referee, game, player, message):
    with pytest.raises(sparring.InputError, match=message):
        sparring.evaluate(game, player, "random", matches=2)


def test_a_row_does_not_depend_on_its_batch(referee):
    few, many = (sparring.evaluate(COMPILED, "zoo:pokemon", matches=40, slots=n) for n in (3, 40))
    np.testing.assert_array_equal(few.results.fingerprints, many.results.fingerprints)
    assert many.win_rate > 0.9


def test_its_facts_are_those_that_showdowns_lines_give(referee, showdown):
    from sparring.games.pokemon.battle.viewpoint import Viewpoint
    from sparring.games.pokemon.features.facts import facts_of

    table, differ, count = make_game(COMPILED).open(1), np.zeros(len(FACTS)), 0
    for played in referee.play(range(10), [referee.at_random] * 2):
        viewpoint = Viewpoint(make_game(SHOWDOWN).dex)
        for state, step in zip(played.states[:-1], showdown.replay(played)["steps"], strict=False):
            if viewpoint.receive(step["told"][1]):
                table.battles[0], count = state, count + 1
                differ += np.abs(table.facts(1, np.arange(1))[0] - facts_of(viewpoint, 0)) > 1e-6
    assert count > 300 and dict(zip(FACTS, differ, strict=True)) == dict.fromkeys(FACTS, 0)


@pytest.mark.parametrize(
    ("options", "trained_on"),
    [
        ({"against": "self"}, COMPILED),
        ({"against": "zoo:pokemon", "start_from": "zoo:pokemon"}, COMPILED),
        ({"algo": "clone", "teacher": "zoo:pokemon"}, COMPILED),
        (
            {"against": "zoo:pokemon-general", "start_from": "zoo:pokemon"},
            f"{SHOWDOWN},features=tokens",
        ),
        ({"against": "zoo:pokemon-general"}, SHOWDOWN),
        (
            {"against": lambda observation, legal: legal.argmax(), "start_from": "zoo:pokemon"},
            SHOWDOWN,
        ),
        ({"algo": "clone", "teacher": "zoo:pokemon", "network": "mlp"}, SHOWDOWN),
    ],
)
def test_training_uses_it_where_all_can_and_is_judged_on_showdown(
    simulator, tmp_path, options, trained_on
):
    run = sparring.train(SHOWDOWN, out=tmp_path, steps=128, **QUICK, **options)
    assert json.loads((tmp_path / "run.json").read_text())["game"] == trained_on
    assert "compiled" not in run.evaluation.game and run.evaluation.errors == 0
    assert (SPACE in sparring.load(run).networks) == (trained_on != SHOWDOWN)


def test_such_a_run_passes_its_audit(simulator, tmp_path):
    run = sparring.train(f"{SHOWDOWN},turns=5", out=tmp_path, steps=128, **QUICK)
    assert [checkpoint.faults for checkpoint in sparring.audit(run, matches=4).checkpoints] == [[]]


def test_a_run_resumes_exactly(referee, tmp_path):
    options = {**QUICK, "against": "self", "final_matches": 0, "decay": False, "entropy_left": 1}
    options |= {"queue": 0, "checkpoint_every": 1024}
    sparring.train(COMPILED, out=tmp_path / "whole", steps=4096, **options)

    def interrupt(row, done):
        if row["step"] > 1500:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sparring.train(COMPILED, out=tmp_path / "cut", steps=4096, on_progress=interrupt, **options)
    sparring.resume(tmp_path / "cut")
    np.testing.assert_equal(*(sparring.load(tmp_path / x).tensors() for x in ("whole", "cut")))


def test_the_shipped_agent_plays_other_formats_with_the_general_network(simulator):
    new, old = (
        sparring.evaluate("pokemon:gen8randombattle,turns=8", agent, matches=4).results
        for agent in ("zoo:pokemon", "zoo:pokemon-general")
    )
    np.testing.assert_array_equal(new.fingerprints, old.fingerprints)
    assert make_player("zoo:pokemon", make_game(SHOWDOWN)).view == "tokens"


def test_a_later_start_compiles_nothing(referee):
    script = (
        "import sparring, numba.core.event as events\n"
        "with events.install_recorder('numba:run_pass') as passes:\n"
        f"    sparring.evaluate({COMPILED!r}, 'zoo:pokemon,search=24', matches=2)\n"
        "print(len(passes.buffer))"
    )
    outputs = [subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2)]
    assert outputs[1].strip() == "0"
