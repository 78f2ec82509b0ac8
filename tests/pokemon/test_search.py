"""The forward model and the search: what they keep, what they draw, and what they cannot see."""

import numpy as np
import pytest
from support import need_program

import sparring
from sparring.core.game import DEFAULT_VIEW, RUNNING
from sparring.core.player import Turn
from sparring.registry import make_game, make_player

SHOWDOWN, COMPILED = "pokemon:gen9randombattle", "pokemon:gen9randombattle,engine=compiled"


@pytest.fixture(scope="module")
def states():
    """Return battles in which seat 0 is to choose."""
    need_program("node")
    from pokemon import referee

    battles = referee.play(range(40), [referee.at_random] * 2)
    return np.concatenate([played.states[played.waiting[:, 0]] for played in battles])


def table_of(states):
    table = make_game(COMPILED).open(len(states))
    table.battles[:], table.status[:] = states, RUNNING
    return table, np.arange(len(states))


def test_a_drawn_battle_offers_what_the_real_one_did_and_plays_to_an_end(states):
    real, slots = table_of(states)
    model, keys = real.game.forward_model(), slots.astype(np.uint64)
    drawn = model.determinise(0, model.knowledge(real, 0, slots), keys)
    np.testing.assert_array_equal(*(t.legal(0, DEFAULT_VIEW, slots) for t in (real, drawn)))
    np.testing.assert_array_equal(*(t.observe(0, DEFAULT_VIEW, slots) for t in (real, drawn)))
    np.testing.assert_array_equal(*(t.battles["sides"]["alive"] for t in (real, drawn)))
    random = np.random.default_rng(0)
    while (drawn.status == RUNNING).any():
        for seat in range(2):
            rows = np.flatnonzero(drawn.waiting[:, seat])
            legal = drawn.legal(seat, DEFAULT_VIEW, rows)
            assert legal.any(axis=1).all()
            actions = (legal * random.random(legal.shape)).argmax(axis=1)
            drawn.act(seat, DEFAULT_VIEW, rows, actions[:, None])
        drawn.waiting[:] = False
        drawn.advance()
    assert 0.3 < (drawn.outcomes[:, 0] > 0).mean() < 0.7


def test_search_cannot_see_unrevealed_pokemon_a_pending_move_or_the_dice(states):
    player = make_player("zoo:pokemon,search=48", make_game(COMPILED))
    honest, slots = table_of(states[::40])
    changed = table_of(states[::40])[0]
    battles, others = changed.battles, np.roll(honest.battles, 1)
    battles["pokemon"][:, 6:] = others["pokemon"][:, 6:]  # Seen and unseen alike.
    battles["sides"]["choice"][:, 1] = (battles["sides"]["choice"][:, 1] + 1) % 4
    battles["sides"]["move"][:, 1], battles["seed"] = 7, others["seed"]

    def choices(table, first_key):
        legal, memory = table.legal(0, DEFAULT_VIEW, slots), np.zeros((len(slots), 0), np.float32)
        keys = (first_key + slots).astype(np.uint64)
        turn = Turn(table, 0, DEFAULT_VIEW, table.game.space(0), slots, keys, legal, memory)
        return player.act(turn).actions.tolist()

    assert choices(changed, 0) == choices(honest, 0) != choices(honest, 1000)


def test_search_finds_a_win_that_the_prior_overlooks(states):
    from sparring.games.pokemon.simulator.observation import Observation

    table, slots = table_of(states)
    seen = table.observe(0, DEFAULT_VIEW, slots).view(Observation.dtype)[:, 0]
    moves, legal = seen["moves"][:, :4], table.legal(0, DEFAULT_VIEW, slots)
    wins = (moves["knocks_out"] * moves["goes_first"] * legal[:, :4] == 1) & (
        moves["accuracy"] == 0
    )
    last = (seen["field"]["sides"]["last_one"] == 1).all(axis=1)
    threatened = seen["pokemon"]["is_knocked_out"][:, 0] == 1
    idle = legal[:, :4] & (moves["damage"] == 0)
    rows = np.flatnonzero(last & threatened & wins.any(axis=1) & idle.any(axis=1))
    assert len(rows)
    player = make_player("zoo:pokemon,search=240", table.game)
    for row in rows:
        prior, known = np.eye(14)[[idle[row].argmax()]], table.knowledge(0, slots[[row]])
        [action], _ = player.search.choose(0, known, prior, legal[[row]], np.zeros(1, np.uint64))
        assert moves["damage"][row, action % 4] > 0


def test_it_plays_on_showdown_and_is_another_player_than_its_agent(simulator):
    result = sparring.evaluate(SHOWDOWN, "zoo:pokemon,search=24", "random", matches=4)
    assert result.wins == 4
    from sparring.evaluation.identity import of_player

    names = ("zoo:pokemon", "zoo:pokemon,search=24", "zoo:pokemon,search=48")
    found = [of_player(make_player(name, make_game(SHOWDOWN)), True).digest for name in names]
    assert len(set(found)) == 3


def test_a_battle_with_an_effect_that_the_engine_lacks_is_not_searched(states):
    from pokemon import referee

    from sparring.games.pokemon.battle.viewpoint import Viewpoint
    from sparring.games.pokemon.simulator import reading

    with referee.Referee() as showdown:
        [played] = referee.play([0], [referee.at_random] * 2)
        told = showdown.replay(played)["steps"][0]["told"][0]
    viewpoint = Viewpoint(make_game(SHOWDOWN).dex)
    viewpoint.receive(told)
    assert len(reading.knowledge([viewpoint])) == 1
    viewpoint.receive("|move|p2a: Foe|Perish Song|p2a: Foe\n")
    assert np.isfinite(reading.observe([viewpoint])).all()
    with pytest.raises(sparring.InputError, match="no rules for perishsong"):
        reading.knowledge([viewpoint])


def test_chat_tells_the_reader_nothing(states):
    from sparring.games.pokemon.simulator.protocol import Reader

    quiet, chatty = Reader(), Reader()
    for reader in (quiet, chatty):
        reader.read("|switch|p2a: Mew|Mew, L82|100/100\n")
    chatty.read("|c|x|[from] item: Leftovers|[of] p2a: Mew\n|c|x|[from] ability: Nonsense\n")
    assert quiet.knowledge == chatty.knowledge and not chatty.unknown
