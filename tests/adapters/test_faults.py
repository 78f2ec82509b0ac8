"""A user's game or player that goes wrong never becomes a silent loss or win."""

import pytest
import support
from adapters.visitors import NIM, BrokenNim, Cheat, Nim, Slow, name

import sparring

PERFECT = f"py:{NIM}:perfect"


def evaluate(game, *players, **options):
    return sparring.evaluate(game, *players, matches=40, seed=5, seat=0, warn=False, **options)


def assert_only_some_failed(result, sound, reason):
    """The struck matches are errors with their seed, and the others are as they would have been."""
    assert 0 < result.errors < result.matches
    assert result.wins + result.draws + result.losses + result.errors == result.matches
    assert all(
        own in (None, other) for own, other in zip(result.outcomes, sound.outcomes, strict=True)
    )
    for failure in result.failures:
        assert reason in failure.reason
        assert (failure.seed, result.outcomes[failure.match]) == (5, None)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("raise", "KeyError: 'lost' (at "),
        ("exit", "SystemExit"),
        ("nan reward", "reward that is NaN"),
        ("no reward", "NoneType"),
        ("nan observation", "observation that is NaN"),
        ("no action", "no legal action"),
        ("outcome", "'won'"),
    ],
)
def test_a_faulty_environment_costs_its_own_matches(fault, reason):
    game, looker = name(f"Echo,fault={fault}"), name("constant")
    result = evaluate(game, looker)
    assert_only_some_failed(result, evaluate(name("Echo"), looker), reason)
    failure = result.failures[-1]
    assert sparring.rollout(game, looker, seed=5, match=failure.match).error == failure.reason


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("mask", "no legal action"),
        ("outcome", "outcome other than"),
        ("reward", "NaN or infinite"),
        ("status", "status other than"),
    ],
)
def test_nonsense_in_some_rows_costs_those_matches(fault, reason):
    assert_only_some_failed(evaluate(BrokenNim(fault), "random"), evaluate(Nim(), "random"), reason)


@pytest.mark.parametrize(
    ("game", "message"),
    [
        (BrokenNim("raise"), r"advance\(\) raised ZeroDivisionError: oops \(at .*visitors.py:\d+"),
        (BrokenNim("spin"), r"advance\(\) hung.*visitors.py:\d+"),
        (BrokenNim("silent"), "neither asked a seat to act nor ended"),
        (BrokenNim("shape"), r"observe\(\) gave the shape \(40, 21\)"),
        (BrokenNim("replace"), "replaced its table's `returns`"),
        (name("Echo,fault=hang,timeout=0.2"), r"hung.*0.2 seconds at .*visitors.py:\d+"),
    ],
)
def test_a_table_in_doubt_stops_the_job(game, message):
    with pytest.raises(sparring.Failure, match=message):
        evaluate(game, "random" if isinstance(game, str) else PERFECT)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("raise", "KeyError: 'lost' (at "),
        ("exit", "SystemExit"),
        ("none", "got None"),
        ("text", "got '0'"),
        ("float", "got 0.5"),
        ("many", "got [0, 0]"),
        ("illegal", "illegal action 2; legal were [0, 1]"),
        ("negative", "illegal action -1"),
    ],
)
def test_a_faulty_player_costs_its_own_matches_in_either_role(fault, reason):
    player, sound = name(f'faulty,fault="{fault!r}"'), "random,actions=0"
    assert_only_some_failed(evaluate(Nim(), player, sound), evaluate(Nim(), sound, sound), reason)
    assert_only_some_failed(evaluate(Nim(), sound, player), evaluate(Nim(), sound, sound), reason)


@pytest.mark.parametrize("player", [name("faulty,fault=hang,timeout=0.2"), Slow()])
def test_a_player_that_hangs_stops_the_job(player):
    with pytest.raises(sparring.Failure, match=r"hung: it gave no answer in 0\.2 seconds"):
        evaluate(Nim(), player)


def test_a_slow_players_answers_arrive():
    assert evaluate("rps", Slow(1), "random,actions=rock").wins == 40


def test_a_player_cannot_make_its_own_move_legal():
    pytest.importorskip("pyspiel")
    assert evaluate("openspiel:leduc_poker", Cheat()).errors == 40


def test_a_plain_policys_memory_lasts_one_match():
    result = evaluate("rps,rounds=4", name("Cycle"), "random,actions=rock", slots=3)
    assert [result.stats[f"{own}/rock"] for own in ("rock", "paper")] == [0.5, 0.25]


def test_a_functions_draws_come_from_the_seed():
    first, second = (evaluate(Nim(), PERFECT, PERFECT, slots=slots).results for slots in (1, 40))
    assert first.fingerprints.tolist() == second.fingerprints.tolist()


@pytest.mark.parametrize(
    ("player", "message"),
    [("NIM", "not a player"), ("faulty", "missing.*'fault'"), ("Cycle,speed=2", "takes no arg")],
)
def test_what_is_not_a_player_is_refused(player, message):
    with pytest.raises(sparring.InputError, match=message):
        evaluate("rps", name(player))


@pytest.mark.parametrize(
    ("game", "against", "message"),
    [
        (name("Echo,fault=nan reward"), None, "NaN"),
        (Nim(), name("faulty,fault=raise"), "KeyError: 'lost'"),
    ],
)
def test_training_stops_at_a_fault(tmp_path, game, against, message):
    with pytest.raises(sparring.Failure, match=message):
        sparring.train(game, against=against, steps=10_000, out=tmp_path)


def test_a_users_game_survives_matches_that_training_cuts_short(tmp_path):
    run = sparring.train(Nim(), steps=5_000, match_steps=2, evaluate_matches=0, out=tmp_path)
    assert (run.steps, run.evaluation.errors) == (5_000, 0)


def test_the_command_finds_a_module_in_the_working_folder():
    arguments = ("eval", "py:own_game:Nim,most=3", "py:own_game:perfect", "--seat", 0)
    assert support.cli_json(*arguments, cwd=support.ROOT / "examples")["win_rate"] == 1
