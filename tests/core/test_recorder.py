from concurrent.futures import Future

import gymnasium
import numpy as np
import pytest
from core.tiny_games import Acting, Count, CountTable, Highest, Lowest, arena_of, play, taken

import sparring
from sparring.core.game import OVER, TIME_LIMIT
from sparring.core.trajectory import Trajectory
from sparring.networks import Architecture, make_network
from sparring.players.agent import Agent, AgentPlayer
from sparring.players.observer import WithObserver
from sparring.players.scripted import Restricted
from sparring.registry import make_player

UNKNOWN = [[0, 0, 0]]


def times(columns):
    return columns["observations"][:, 0].tolist()


def test_a_finished_match_is_one_terminal_sequence():
    _, trajectory = play(Count(), Lowest())

    assert times(trajectory.steps) == [0, 1, 2]
    assert trajectory.steps["actions"].tolist() == [[1], [0], [0]]
    assert trajectory.steps["legal"].tolist() == [[0, 1, 1], [1, 0, 1], [1, 1, 0]]
    assert trajectory.rewards.tolist() == [2, 1, 1]
    assert (trajectory.lengths.tolist(), trajectory.terminal.tolist()) == ([3], [True])


def test_a_reward_during_the_opponents_move_goes_to_the_decision_before():
    class Taxed(Count):
        def open(self, slots):
            return TaxedTable(self, slots)

    class TaxedTable(CountTable):
        def act(self, seat, view, slots, actions):
            super().act(seat, view, slots, actions)
            self.returns[slots, 1 - seat] -= 10

    _, first, second = play(Taxed(seats=2, turns=True, length=4), Lowest(), Highest())

    assert (times(first.steps), first.rewards.tolist()) == ([0, 2], [2 - 10, 1 - 10])
    assert (times(second.steps), second.rewards.tolist()) == ([1, 3], [3 - 10, 3])


def test_the_latest_decision_is_a_tail_and_opens_the_next_trajectory():
    with arena_of(Count(length=5), Lowest()) as arena:
        for _ in range(3):
            arena.step()
        assert arena.recorders[0, 0].complete == 2
        [before] = taken(arena)
        arena.play()
        [after] = taken(arena)

    assert (times(before.steps), times(before.tails)) == ([0, 1], [2])
    assert before.following("legal").tolist() == [[1, 0, 1], [1, 1, 0]]
    assert (times(after.steps), after.rewards.tolist()) == ([2, 3, 4], [1, 2, 1])
    assert (before.terminal.tolist(), after.terminal.tolist()) == ([False], [True])


def test_the_decision_before_an_error_is_a_tail():
    _, trajectory = play(Count(length=5), Acting(lambda turn: [2]))  # Illegal at t = 2.

    assert (times(trajectory.steps), times(trajectory.tails)) == ([0], [1])
    assert not trajectory.terminal.any()


def test_sequences_do_not_cross_matches_and_can_be_cut():
    _, trajectory = play(Count(length=1, spread=1), Lowest(), matches=3, slots=1)
    cut = trajectory.first(4)

    assert (trajectory.lengths.tolist(), times(trajectory.steps)) == ([1, 2, 3], [0, 0, 1, 0, 1, 2])
    assert (cut.lengths.tolist(), cut.terminal.tolist()) == ([1, 2, 1], [True, True, False])
    assert cut.tails["observations"][-1].tolist() == [1, 2]


def test_the_recorders_extras_are_in_steps_and_tails():
    extras = {"double": lambda table, seat, slots: 2 * table.time[slots]}
    _, trajectory = play(Count(), Lowest(), extras=extras)

    assert trajectory.following("double").tolist() == [2, 4, 6]


# The mask at a time limit.


@pytest.mark.parametrize(
    ("game", "options"),
    [(Count(length=4, ending=TIME_LIMIT), {}), (Count(length=9), {"max_steps": 4})],
)
def test_a_time_limit_keeps_the_true_mask(game, options):
    results, trajectory = play(game, Lowest(), **options)

    assert results.status.tolist() == [TIME_LIMIT] and not trajectory.terminal.any()
    assert (times(trajectory.tails), trajectory.tails["legal"].tolist()) == ([4], [[1, 0, 1]])


def test_a_limit_in_seconds_keeps_it_too():
    _, trajectory = play(Count(), Lowest(), max_seconds=1e-9)

    assert trajectory.tails["legal"].tolist() == [[1, 0, 1]]


def test_the_mask_of_a_seat_that_is_not_to_move_is_unknown():
    _, first, second = play(Count(seats=2, turns=True, length=9), Lowest(), Lowest(), max_steps=2)

    assert first.tails["legal"].tolist() == UNKNOWN
    assert second.tails["legal"].tolist() == [[0, 1, 1]]


def restricted_agent():
    space = Count().space(0)
    network = make_network(space, Architecture(hidden=(4,)))
    return Agent([network], info={}, allowed={space: np.array([True, True, False])})


@pytest.mark.parametrize(
    ("wrap", "mask"),
    [
        (lambda agent: agent, [1, 0, 0]),
        (lambda agent: Restricted(make_player("random", Count()), ("0", "1")), [1, 0, 0]),
        (lambda agent: type("Own", (AgentPlayer,), {"__module__": __name__})(agent), [1, 0, 0]),
        (lambda agent: WithObserver(AgentPlayer(agent), agent, is_student=True), [1, 0, 0]),
        (lambda agent: WithObserver(AgentPlayer(agent), agent, is_student=False), [1, 0, 1]),
    ],
)
def test_a_tail_is_restricted_as_the_steps_are(wrap, mask):
    _, trajectory = play(Count(length=9), wrap(restricted_agent()), max_steps=4)

    assert trajectory.steps["legal"][1].tolist() == trajectory.tails["legal"][0].tolist() == mask


@pytest.mark.parametrize(
    "answer",
    [lambda: 1 / 0, lambda: None, lambda: [[1, 1]], lambda: [[1, np.nan, 1]], lambda: UNKNOWN],
)
def test_a_table_may_know_only_the_masks_of_waiting_seats(answer):
    class Old(Count):
        def open(self, slots):
            return OldTable(self, slots)

    class OldTable(CountTable):
        def legal(self, seat, view, slots):
            return super().legal(seat, view, slots) if self.waiting[slots].all() else answer()

    results, trajectory = play(Old(ending=TIME_LIMIT), Lowest())
    assert results.status.tolist() == [TIME_LIMIT]
    assert (len(trajectory), trajectory.tails["legal"].tolist()) == (3, UNKNOWN)
    assert play(Old(), Lowest(), max_steps=1)[1].tails["legal"].tolist() == [[1, 0, 1]]


def mask_at(time):
    return (np.arange(3) != time % 3).astype(np.int8)


class Clock(gymnasium.Env):
    """`Count`'s masks, in the info, until it truncates after four steps."""

    observation_space = gymnasium.spaces.Box(0, 9, (1,))
    action_space = gymnasium.spaces.Discrete(3)

    def __init__(self, last="true"):
        self.last = last

    def reset(self, seed=None, options=None):
        self.time = 0
        return np.zeros(1, np.float32), self.info()

    def step(self, action):
        self.time += 1
        return np.full(1, self.time, np.float32), 0, False, self.time == 4, self.info()

    def info(self):
        if self.time == 4 and self.last != "true":
            return {"missing": {}, "broken": {"action_mask": [1]}}[self.last]
        return {"action_mask": mask_at(self.time)}


class ClockWithMethod(Clock):
    def info(self):
        return {}

    def action_masks(self):
        assert self.time < 4 or self.last == "true"
        return mask_at(self.time)


@pytest.mark.parametrize(
    ("name", "mask"),
    [
        ("Clock", [1, 0, 1]),
        ("Clock,max_steps=2", [1, 1, 0]),
        ("Clock,last=missing", [0, 0, 0]),
        ("Clock,last=broken", [0, 0, 0]),
        ("ClockWithMethod", [1, 0, 1]),
        ("ClockWithMethod,last=broken", [0, 0, 0]),
    ],
)
def test_gymnasium_gives_the_mask_of_the_truncated_step(name, mask):
    results, trajectory = play(f"py:{__file__}:{name}", Lowest(), matches=2, slots=1)

    assert results.status.tolist() == [TIME_LIMIT] * 2
    assert trajectory.tails["legal"].tolist() == [mask] * 2


def test_an_environment_without_masks_allows_everything_at_its_limit():
    _, trajectory = play("gym:CartPole-v1,max_steps=2", "random", matches=2, slots=1)

    assert trajectory.tails["legal"].tolist() == [[1, 1]] * 2


def clocks(parallel):
    """Return a PettingZoo environment in which each of two agents has a `Clock`."""
    pettingzoo = pytest.importorskip("pettingzoo")

    class Clocks(pettingzoo.ParallelEnv):
        possible_agents, metadata, render_mode = ["a_0", "a_1"], {"name": "clocks"}, None

        def observation_space(self, agent):
            return Clock.observation_space

        def action_space(self, agent):
            return Clock.action_space

        def reset(self, seed=None, options=None):
            self.agents, self.clock = list(self.possible_agents), Clock()
            return tuple(dict.fromkeys(self.agents, x) for x in self.clock.reset())

        def step(self, actions):
            answer = tuple(dict.fromkeys(self.agents, x) for x in self.clock.step(0))
            self.agents = [] if self.clock.time == 4 else self.agents
            return answer

    return Clocks() if parallel else pettingzoo.utils.parallel_to_aec(Clocks())


@pytest.mark.parametrize(
    ("options", "masks"),
    [
        ("parallel=true", [[1, 0, 1], [1, 0, 1]]),
        ("parallel=true,max_steps=2", [[1, 1, 0], [1, 1, 0]]),
        ("parallel=false", [[1, 0, 1], [1, 0, 1]]),
        ("parallel=false,max_steps=4", [[1, 1, 0], [0, 0, 0]]),
    ],
)
def test_pettingzoo_gives_the_masks_of_the_truncated_step(options, masks):
    pytest.importorskip("pettingzoo")
    _, *trajectories = play(f"py:{__file__}:clocks,{options}", Lowest(), Lowest())

    assert [trajectory.tails["legal"][0].tolist() for trajectory in trajectories] == masks


# What a choice carries.


def annotated(turn):
    time = turn.observations[:, 0]
    extras = {"visits": (time[:, None] + [1, 2, 3]).astype(np.int32)}
    return sparring.Choice(turn.legal.argmax(axis=1), None, -time, 10 * time, extras)


def slowly(turn):
    futures = [Future() for _ in range(len(turn))]
    for row, future in enumerate(futures):
        future.set_result(annotated(turn.rows(np.array([row]))))
    return futures


@pytest.mark.parametrize("act", [annotated, slowly])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda player: player,
        lambda player: Restricted(player, ("0", "1")),
        lambda player: WithObserver(player, restricted_agent(), is_student=False),
    ],
)
def test_a_users_choice_is_recorded_whole(act, wrap):
    _, trajectory = play(Count(), wrap(make_player(Acting(act), Count())))

    assert trajectory.steps["log_probs"].tolist() == [[0], [-1], [-2]]
    assert trajectory.steps["values"].tolist() == [0, 10, 20]
    assert trajectory.steps["visits"].tolist() == [[1, 2, 3], [2, 3, 4], [3, 4, 5]]
    assert trajectory.steps["visits"].dtype == np.int32
    assert trajectory.tails["visits"].tolist() == [[0, 0, 0]]


def test_extras_are_zero_where_a_choice_or_a_trajectory_has_none_and_in_every_tail():
    sometimes = Acting(lambda turn: (Lowest().act if turn.observations[0, 0] else annotated)(turn))
    joined = Trajectory.join([play(Count(length=2), p)[1] for p in (Lowest(), sometimes)])
    assert joined.steps["visits"][:, 0].tolist() == [0, 0, 1, 0]
    assert not joined.tails["visits"].any()

    with arena_of(Count(length=9), Acting(annotated)) as arena:
        for _ in range(3):
            arena.step()
        [running] = taken(arena)
        arena.step()
        assert taken(arena)[0].steps["visits"].tolist() == [[3, 4, 5]]
    assert running.tails["visits"].tolist() == running.first(1).tails["visits"].tolist() == UNKNOWN


def test_extras_follow_their_rows_when_another_row_fails_and_may_be_overwritten():
    buffer = np.zeros(3)

    def act(turn):
        time, deal = turn.observations.T
        buffer[: len(turn)] = 10 * deal + time
        actions = np.where(deal == 1, 0, turn.legal.argmax(axis=1))
        return sparring.Choice(actions, extras={"mark": buffer[: len(turn)]})

    _, trajectory = play(Count(length=2), Acting(act), matches=3)

    assert trajectory.steps["mark"].tolist() == [0, 1, 20, 21]


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"log_probs": [[0, 0, 0]]}, "Choice.log_probs has the shape (1, 3); give (1, 1)"),
        ({"values": [np.nan]}, "Choice.values holds NaN"),
        ({"extras": {"visits": [1, 2]}}, "a row for each of the 1 action(s)"),
        ({"extras": {"note": ["good"]}}, "Choice.extras['note'] is <U4"),
    ],
)
def test_nonsense_in_a_choice_is_its_players_error(given, complaint):
    results, _ = play(Count(), Acting(lambda turn: sparring.Choice([1], **given)))

    assert results.failed_seats.tolist() == [0] and complaint in results.errors[0]


@pytest.mark.parametrize(
    ("extras", "complaint"),
    [
        (lambda time: {"legal": [1]}, "already a recorded column"),
        (lambda time: {"visits": np.zeros((1, 1 + time))}, "Give every row of it one shape"),
    ],
)
def test_extras_that_cannot_be_columns_are_refused(extras, complaint):
    def act(turn):
        return sparring.Choice(Lowest().act(turn), extras=extras(int(turn.observations[0, 0])))

    with pytest.raises(sparring.InputError, match=complaint):
        play(Count(), Acting(act))


# Which match a step belongs to.


def test_both_seats_know_a_match_by_one_number_that_no_other_seed_gives():
    given = (Count(seats=2, length=2), Lowest(), Lowest())
    results, first, second = play(*given, matches=3, slots=1)
    matches = first.tails["matches"]

    assert results.status.tolist() == [OVER] * 3 and len(set(matches)) == 3
    assert first.steps["matches"].tolist() == matches.repeat(2).tolist()
    assert second.steps["matches"].tolist() == matches.repeat(2).tolist()
    assert not set(play(*given, matches=3, seed=1)[1].tails["matches"]) & set(matches)


def test_a_state_that_was_saved_without_matches_gets_them_back():
    given = (Count(length=4), Lowest())
    with arena_of(*given, matches=2) as first, arena_of(*given, matches=2) as second:
        first.step(), first.step(), taken(first)
        state = first.save()
        del state["log.0.0.matches"]
        second.schedule.drawn = 2
        second.restore(state)
        first.play(), second.play()
        [expected], [found] = taken(first), taken(second)

    assert times(found.steps) == [1, 2, 3, 1, 2, 3]
    for name, column in expected.steps.items():
        np.testing.assert_array_equal(found.steps[name], column)
