"""The real engine through the arena: its bots, masks, fog and figures."""

import numpy as np
import pytest

import sparring
from sparring.core.arena import Arena
from sparring.core.game import TIME_LIMIT
from sparring.core.results import FixedSchedule, Matches
from sparring.games.microrts import engine as install
from sparring.games.microrts.bots import ENGINE_BOTS
from sparring.games.microrts.layout import ATTACK, KINDS, SPACE, TYPES, WAIT
from sparring.games.microrts.maps import ALIASES
from sparring.players.scripted import RandomPlayer
from sparring.registry import make_game, make_player

pytestmark = pytest.mark.usefixtures("engine")


def play(game, first, second, matches=1, slots=None, **options):
    game, numbers = make_game(game), np.arange(matches)
    players = [make_player(player, game) for player in (first, second)]
    schedule = FixedSchedule(players, Matches(numbers, numbers, np.tile([0, 1], (matches, 1))))
    with Arena(game, schedule, seed=3, slots=slots or matches, **options) as arena:
        results = arena.play()
        assert results.errors.tolist() == [None] * matches
        return results, [arena.table.replay(slot) for slot in range(slots or matches)]


def blocks(observation):
    cuts = np.cumsum([np.prod(shape) for _, shape in SPACE.blocks])[:-1]
    pieces = zip(SPACE.blocks, np.split(observation, cuts), strict=True)
    return {name: piece.reshape(shape) for (name, shape), piece in pieces}


def bare(size, names, fog):
    """Play by the engine's own loop, and return the winner and the length."""
    from jpype import JClass

    install.batch_class()
    JClass("rts.units.Unit").next_ID = 0
    types = JClass("rts.units.UnitTypeTable")()
    [path] = install.folder().glob(f"maps/**/{ALIASES.get(size, size)}.xml")
    state = JClass("rts.GameState")(JClass("rts.PhysicalGameState").load(str(path), types), types)
    bots, over = [JClass(ENGINE_BOTS[name][0])(types) for name in names], False
    view = JClass("rts.PartiallyObservableGameState") if fog else lambda state, seat: state
    while not over and state.getTime() < 3000:
        for orders in [bot.getAction(seat, view(state, seat)) for seat, bot in enumerate(bots)]:
            state.issueSafe(orders)
        over = state.cycle()
    return state.winner(), state.getTime()


@pytest.mark.parametrize(
    ("size", "names", "fog"),
    [
        ("8x8", ("worker-rush", "light-rush"), False),
        ("8x8", ("heavy-rush", "worker-rush"), False),
        ("8x8", ("ranged-rush", "light-rush"), False),
        ("8x8", ("po-light-rush", "po-worker-rush"), True),
        ("16x16", ("worker-rush", "light-rush"), False),
    ],
)
def test_bots_end_as_in_the_bare_engine(size, names, fog):
    _, [replay] = play(f"microrts:{size},fog={fog}", *(f"bot:{name}" for name in names))
    assert (replay.winner, replay.ticks) == bare(size, names, fog)


def test_bots_with_chance_repeat_under_a_seed_whatever_is_played_beside_them():
    together, _ = play("microrts:8x8", "bot:coac", "bot:mayari", 4)
    alone, _ = play("microrts:8x8", "bot:coac", "bot:mayari", 4, slots=1)
    np.testing.assert_array_equal(together.stats, alone.stats)
    assert len(np.unique(together.stats, axis=0)) > 1
    together, _ = play("microrts:8x8", "random", "bot:random-biased", 3)
    alone, _ = play("microrts:8x8", "random", "bot:random-biased", 3, slots=1)
    np.testing.assert_array_equal(together.stats, alone.stats)


def test_every_bot_plays_and_keeps_off_standard_output(capfd):
    for name in ENGINE_BOTS:
        results, [replay] = play("microrts:8x8,ticks=1", f"bot:{name}", "bot:passive")
        assert (results.status[0], replay.ticks, replay.winner) == (TIME_LIMIT, 1, None)
    assert capfd.readouterr().out == ""


def test_the_engine_accepts_every_order_that_the_mask_allows():
    """An order that it refuses becomes a wait, and the unit would not be busy with it."""
    given, checked = {}, set()

    def watch(turn, actions):
        for slot, action in zip(turn.slots.tolist(), actions.tolist(), strict=True):
            board, cell = turn.table.board(slot), turn.table._batch.asked(slot, 0)
            for unit in board.units:
                kind = given.get((slot, board.tick - unit.elapsed, unit.x + 8 * unit.y))
                if kind and unit.seat == 0 and unit.elapsed:
                    assert unit.order == kind
                    checked.add(KINDS[kind])
            given[slot, board.tick, cell] = action[0]

    play("microrts:8x8,ticks=1500", "random", "bot:passive", 4, on_turn=watch)
    assert checked >= {"move", "harvest", "return", "attack", "build worker"}


def test_both_seats_begin_with_the_same_view():
    seen = {}
    play(
        "microrts:16x16,ticks=1",
        *("random", "random"),
        on_turn=lambda turn, _: seen.setdefault(turn.seat, turn.observations[0]),
    )
    assert np.flatnonzero(seen[0] != seen[1]).tolist() == [0]  # The seat itself.


@pytest.mark.parametrize("fog", [False, True])
def test_fog_hides_what_no_unit_sees(fog):
    shown = []

    def watch(turn, _):
        board, units = turn.table.board(0), blocks(turn.observations[0])["units"]
        enemies = [unit for unit in board.units if unit.seat == 1]
        visible = sum(board.visible(0, unit.x, unit.y) for unit in enemies)
        assert turn.table.text(0, 0).count("Their") == visible
        if not units[-1, 0]:  # The list has room for all.
            assert units[:, 2].sum() == visible
        shown.append(visible / len(enemies))

    play(f"microrts:8x8,fog={fog}", "random", "bot:po-worker-rush", on_turn=watch)
    assert shown[0] == (not fog)
    assert max(shown) > 0


class Sleeper(RandomPlayer):
    """Always waits ten ticks, and notes when it is asked and whether it could attack."""

    def __init__(self):
        self.asked = []

    def act(self, turn):
        if blocks(turn.observations[0])["state"][34 + TYPES.index("worker") - 1]:
            self.asked.append((turn.table.board(0).tick, bool(turn.legal[0, ATTACK])))
        actions = np.asarray(super().act(turn))
        actions[:, :2] = WAIT, 3
        return actions


def test_a_waiting_unit_wakes_when_an_enemy_comes_into_range():
    sleeper = Sleeper()
    results, _ = play("microrts:8x8,noise=0.3", sleeper, "bot:worker-rush")
    ticks, armed = np.array(sleeper.asked).T
    alarm = armed.argmax()
    assert set(np.diff(ticks[:alarm])) == {10}
    assert ticks[alarm] - ticks[alarm - 1] < 10
    assert results.outcomes[0].tolist() == results.returns[0].tolist() == [-1, 1]


def test_statistics_agree_with_the_orders_given():
    results, [replay] = play("microrts:8x8", "bot:light-rush", "bot:passive")
    stats = dict(zip(make_game("microrts").stats, results.stats[0], strict=True))
    kinds = [KINDS[kind] for kind in replay.orders[:, 4]]
    built = [kind.removeprefix("build ") for kind in kinds if kind.startswith("build")]
    assert replay.strategies[0].order == tuple(built)
    assert built[:2] == ["barracks", "light"]
    assert stats["seat0_built"] == len(built)
    assert kinds.count("return") - stats["seat0_harvested"] in (0, 1)  # One may be under way.
    assert (stats["seat0_kills"], stats["seat1_kills"], stats["seat1_score"]) == (2, 0, 5)


def test_the_score_reward_never_alters_a_result():
    leads = []

    def watch(turn, _):
        facts = dict(zip(turn.table.game.facts, turn.table.facts(0, turn.slots)[0], strict=True))
        leads.append(facts["score"] - facts["opponent_score"])
        assert turn.table.bonuses(0, turn.slots)[0] == pytest.approx([0.5 * leads[-1]])

    scored, _ = play("microrts:8x8,score=0.5,ticks=600", "random", "bot:passive", on_turn=watch)
    plain, _ = play("microrts:8x8,ticks=600", "random", "bot:passive")
    assert leads[0] == 0 < max(leads)
    for results in (scored, plain):
        assert results.outcomes.tolist() == results.returns.tolist() == [[0, 0]]
    np.testing.assert_array_equal(scored.fingerprints, plain.fingerprints)


def test_the_damage_reward_is_the_cost_of_what_was_destroyed():
    game, numbers = make_game("microrts:8x8,damage=0.5"), np.arange(1)
    players = [make_player(f"bot:{name}", game) for name in ("light-rush", "passive")]
    schedule = FixedSchedule(players, Matches(numbers, numbers, np.array([[0, 1]])))
    with Arena(game, schedule, seed=0, slots=1) as arena:
        assert arena.play().stats[0, game.stats.index("seat0_harvested")] > 0
        earned = [arena.table.bonuses(seat, numbers).item() for seat in (0, 1)]
    assert earned == [5.5, -5.5]  # A base and a worker.


@pytest.mark.parametrize(
    ("game", "player", "message"),
    [
        ("microrts:9x9", "random", "Unknown microRTS map '9x9'"),
        ("microrts,fgo=true", "random", "Did you mean fog"),
        ("microrts,noise=2", "random", "from 0 to 1"),
        ("microrts,build_order=worker+tank", "random", "Unknown unit in build_order 'tank'"),
        (f"microrts,record={__file__}/inside", "random", "cannot be a folder"),
        ("microrts,replays=nowhere", "random", "no replay or folder"),
        ("microrts", "bot:coca", "Did you mean coac"),
        ("microrts", "bot:winner", "needs a replay"),
    ],
)
def test_bad_names_are_explained(game, player, message):
    with pytest.raises(sparring.InputError, match=message):
        sparring.evaluate(game, player, matches=2)


def test_names_ignore_case_and_hyphens():
    game = make_game("MicroRTS:16X16")
    assert (game.name, make_player("bot:WorkerRush", game).name) == (
        "microrts:16x16",
        "bot:worker-rush",
    )
