"""What games offer beyond playing, and that a user's own game gets the same features."""

import numpy as np
import pytest

import sparring
from sparring.core import seeds
from sparring.core.abilities import ReplayPage, ability, forward_model
from sparring.core.game import DEFAULT_VIEW, OVER
from sparring.evaluation.replays import play_back, record
from sparring.players.scripted import RandomPlayer
from sparring.registry import make_game
from sparring.workflows.watch import watch

KEYS = seeds.keys(1, np.arange(600))


class Borrowed(sparring.Game):
    """A user's own game, with the rules of `rps` and none of its abilities."""

    name = "borrowed"

    def __init__(self):
        self.rps = make_game("rps,rounds=2")
        self.stats = self.rps.stats

    def space(self, seat, view=DEFAULT_VIEW):
        return self.rps.space(seat)

    def open(self, slots):
        return self.rps.open(slots)


class Paged(Borrowed):
    def replay_page(self, transcript, title):
        return f"<h1>{title}</h1><p>{transcript.count(' plays ')} moves</p>"


def test_a_users_game_gets_its_own_replay_page(tmp_path):
    watch(Paged(), "random", out=tmp_path / "own.html")
    watch(Borrowed(), "random", out=tmp_path / "plain.html")

    heading = "random against random on borrowed, seed 0, match 0"
    assert (tmp_path / "own.html").read_text() == f"<h1>{heading}</h1><p>4 moves</p>"
    assert "<pre" in (tmp_path / "plain.html").read_text()


def test_a_fault_in_a_users_ability_names_the_method(tmp_path):
    class Faulty(Borrowed):
        def replay_page(self, transcript, title):
            raise KeyError("template")

    with pytest.raises(sparring.Failure, match=r"borrowed's replay_page\(\) raised KeyError"):
        watch(Faulty(), "random", out=tmp_path / "match.html")


def test_an_attribute_that_only_shares_a_name_is_no_ability():
    game = Borrowed()
    game.replay_page = "page.html"
    assert ability(make_game(game), ReplayPage) is None


def test_a_users_game_gets_exact_best_responses():
    game = Borrowed()
    for member in ("payoffs", "rounds", "tie_tolerance", "situations"):
        setattr(game, member, getattr(game.rps, member))

    # Paper beats rock in each of the two rounds.
    assert sparring.exploit(game, "random,actions=0", method="exact").exploitability == 2


def test_a_file_that_a_game_was_made_from_is_not_written_over(tmp_path):
    opening = tmp_path / "opening.txt"
    watch(Borrowed(), "random", out=opening)
    game = Borrowed()
    game.source_files = lambda: [opening]

    with pytest.raises(sparring.InputError, match="is an input of this command"):
        watch(game, "random", out=opening, seed=1)


def test_a_users_game_gets_results_by_team():
    game = Borrowed()
    game.team_names = lambda seeds: [("red", "blue")] * len(seeds)

    # Paper beats rock with either team.
    result = sparring.evaluate(game, "random,actions=1", "random,actions=0", matches=5)
    assert [(tally.team, tally.wins) for tally in result.by_team] == [("blue", 2), ("red", 3)]
    assert [tally.wins for tally in result.by_opponent_team] == [3, 2]

    game.team_names = lambda seeds: ["red"] * len(seeds)
    with pytest.raises(sparring.InputError, match=r"a name for each seed and seat, \(5, 2\)"):
        sparring.evaluate(game, "random", matches=5)


def test_a_users_game_is_replayed_from_its_engines_orders():
    class Ordered(Borrowed):
        """Its table keeps the throws, and a copy of the game then makes them for both seats."""

        def __init__(self, script=()):
            super().__init__()
            self.script = list(script)

        def open(self, slots):
            table, kept = super().open(slots), {}
            start, advance = table.start, table.advance

            def play_script(deals):
                start(deals)
                for throws in self.script:
                    table.chosen[0], table.waiting[0] = throws, False
                    advance()

            table.start = play_script
            table.advance = lambda: (
                advance(),
                kept.update({table.round[0]: table.last[0].tolist()}),
            )
            table.engine_orders = lambda slot: list(kept.values())
            return table

        def following(self, orders, source):
            return Ordered(orders), [DEFAULT_VIEW] * 2

    replay = record(Ordered(), "random,actions=0", "random,actions=1", seat=0)

    assert (replay.actions, replay.orders) == ([[], []], [[0, 1], [0, 1]])
    assert play_back(replay, Ordered()).returns == [-2, 2]


class OnePly(sparring.RowPlayer):
    """Tries each legal action in one imagined match, and takes the one that earns most at once."""

    name = "one-ply"

    def __init__(self, game):
        self.model, self.opponent_had_moved = forward_model(game), []

    def choose(self, turn, row):
        seat, slots, actions = turn.seat, turn.slots[[row]], np.flatnonzero(turn.legal[row])
        self.opponent_had_moved.append(not turn.table.waiting[slots[0], 1 - seat])
        rows = np.zeros(len(actions), np.int64)
        knowledge = self.model.knowledge(turn.table, seat, slots)[rows]
        table = self.model.determinise(seat, knowledge, turn.keys[row + rows])
        move(table, seat, actions)
        return actions[table.returns[:, seat].argmax()]


def move(table, seat, actions):
    table.waiting[:, seat] = False
    table.act(seat, DEFAULT_VIEW, np.arange(len(actions)), np.array(actions)[:, None])
    table.advance()


def needing_openspiel(name):
    if name.startswith("openspiel"):
        pytest.importorskip("pyspiel")
    return make_game(name)


@pytest.mark.parametrize("name", ["rps,rounds=1", "openspiel:matrix_rps"])
def test_a_search_cannot_see_the_move_that_the_other_seat_has_made(name):
    game = needing_openspiel(name)
    search = OnePly(game)

    result = sparring.evaluate(game, search, "random", seat=1, matches=900)

    assert all(search.opponent_had_moved)
    assert abs(result.wins / 900 - 1 / 3) < 0.06  # Four standard errors. Peeking would win all.


class Opening(RandomPlayer):
    """Plays the given moves, in the order of the match, and then notes what the next seat knows."""

    def __init__(self, game, moves):
        self.model, self.moves, self.known = forward_model(game), list(moves), None

    def act(self, turn):
        if self.moves:
            return np.full(len(turn), self.moves.pop(0))
        if self.known is None:
            self.seat, self.seen = turn.seat, turn.observations.copy()
            self.known = self.model.knowledge(turn.table, turn.seat, turn.slots)
        return super().act(turn)

    def determinise(self, row=0, keys=KEYS):
        return self.model.determinise(self.seat, self.known[np.full(len(keys), row)], keys)


def after(name, *moves, matches=1):
    """The evaluation has closed its table by the time that anything is imagined."""
    player = Opening(game := needing_openspiel(name), moves)
    sparring.evaluate(game, player, player, seat=0, matches=matches)
    return player


def test_a_search_finds_the_winning_move_in_tic_tac_toe():
    position = after("openspiel:tic_tac_toe", 0, 3, 1, 4)
    free = [2, 5, 6, 7, 8]
    table = position.determinise(keys=KEYS[:5])
    assert np.flatnonzero(table.legal(0, DEFAULT_VIEW, np.arange(1))).tolist() == free

    move(table, 0, free)

    assert table.outcomes[:, 0].tolist() == [1, 0, 0, 0, 0]
    assert (table.status == OVER).tolist() == [True, False, False, False, False]


def test_an_imagined_matrix_match_goes_on_from_the_score_so_far():
    table = after("rps-w,rounds=2", 0, 3).determinise()  # Seat 1 has won the first round.
    assert table.waiting.all(axis=0).tolist() == [True, False] and not table.waiting[:, 1].any()
    assert table.observe(0, DEFAULT_VIEW, np.arange(1)).tolist() == [[1, 0, 0, 0, 0, 0, 1]]

    move(table, 0, [0] * len(KEYS))

    # Rock beats one of the other seat's four actions, draws with one and loses to two.
    totals, counts = np.unique(table.returns[:, 0], return_counts=True)
    assert (table.status == OVER).all() and totals.tolist() == [-2, -1, 0]
    np.testing.assert_allclose(counts / len(KEYS), [0.5, 0.25, 0.25], atol=0.08)


def test_the_hidden_card_in_kuhn_poker_is_drawn_afresh():
    dealt = after("openspiel:kuhn_poker", 1, matches=60)  # Seat 1 faces a bet.

    # Sixty matches hold all six deals, and the knowledge tells only the seat's own card apart.
    known = [tuple(state.history()) for state in dealt.known]
    assert len(set(known)) == len({seen.tobytes() for seen in dealt.seen}) == 3
    for row in map(known.index, set(known)):
        table, slots = dealt.determinise(row), np.arange(len(KEYS))
        assert (table.observe(1, DEFAULT_VIEW, slots) == dealt.seen[row]).all()
        cards = np.array([table.state(slot).history()[:2] for slot in slots])
        others, counts = np.unique(cards[:, 0], return_counts=True)
        assert sorted([*others, cards[0, 1]]) == [0, 1, 2]
        np.testing.assert_allclose(counts / len(KEYS), 0.5, atol=0.08)


def test_future_dice_come_from_the_keys_alone():
    position = after("openspiel:pig(winscore=15)")

    def rolls(keys):
        move(table := position.determinise(keys=keys), 0, [0] * len(keys))
        return [table.state(slot).history()[-1] for slot in range(len(keys))]

    assert set(rolls(KEYS)) == set(range(6))
    assert rolls(KEYS[::-1].copy()) == rolls(KEYS)[::-1]


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("evoman:2", "; choose a game"),
        ("openspiel:liars_dice", "cannot draw its hidden information"),
        ("openspiel:gin_rummy", "cannot draw its hidden information"),
        ("openspiel:negotiation", "future random draws"),
    ],
)
def test_a_game_without_a_forward_model_is_refused_by_name(name, reason, capfd):
    with pytest.raises(sparring.InputError, match=f"{name} has no forward model.*{reason}"):
        forward_model(needing_openspiel(name))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "name",
    [
        *("leduc_poker", "universal_poker", "blackjack", "bargaining"),
        *("goofspiel(num_cards=4)", "backgammon", "markov_soccer", "catch"),
    ],
)
def test_at_every_decision_an_imagined_match_looks_like_the_real_one(name):
    game = needing_openspiel(f"openspiel:{name}")
    model = forward_model(game)

    class Comparer(RandomPlayer):
        def act(self, turn):
            seat, slots = turn.seat, np.arange(len(turn))
            table = model.determinise(
                seat, model.knowledge(turn.table, seat, turn.slots), turn.keys
            )
            assert (table.observe(seat, DEFAULT_VIEW, slots) == turn.observations).all()
            assert (table.legal(seat, DEFAULT_VIEW, slots) == turn.legal).all()
            move(table, seat, turn.legal.argmax(axis=1))
            assert not table.errors
            return super().act(turn)

    sides = [Comparer()] * game.seats
    assert sparring.evaluate(game, *sides, matches=8).errors == 0
