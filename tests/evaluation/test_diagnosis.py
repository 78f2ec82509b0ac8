"""Each usual mistake in a copy of an agent is found, and called by its name."""

import numpy as np
import pytest
from evaluation.toys import Lottery, fixed_agent, moody_agent

from sparring import InputError, Player
from sparring.core.player import Choice
from sparring.evaluation.diagnosis import Diagnosis
from sparring.evaluation.schedules import pair_up
from sparring.evaluation.side_by_side import play_side_by_side
from sparring.players.agent import AgentPlayer
from sparring.players.scripted import Restricted


class Copy(Player):
    """Draws from `policy(turn)`, and tells its probabilities if it is `frank`."""

    def __init__(self, policy, frank=True):
        self.policy, self.frank = policy, frank

    def probabilities(self, turn):
        return self.policy(turn) if self.frank else None

    def act(self, turn):
        return (turn.uniform(5)[:, None] < self.policy(turn).cumsum(axis=1)).argmax(axis=1)


def fault(agent, copy, game="rps", others=(), seed=0):
    pairing = pair_up(game, agent, seat=0)
    decisions = play_side_by_side(pairing, copy, 100, seed)
    return Diagnosis(decisions, pairing.game.space(0), agent, others, alpha=1e-4).fault()


def greedily(probabilities):
    return np.eye(3)[probabilities.argmax(axis=1)]


AGENT, OLDER = moody_agent("rps", step=20), moody_agent("rps", seed=6, step=10)
MISTAKES = {
    "never takes action 1 (paper)": lambda seen: AGENT.probabilities(seen, [1, 0, 1]),
    "(greedy)": lambda seen: greedily(AGENT.probabilities(seen)),
    "exploration is still on": lambda seen: 0.5 * AGENT.probabilities(seen) + 0.5 / 3,
    "weights of step 10, not of step 20": OLDER.probabilities,
}


@pytest.mark.parametrize("frank", [True, False])
@pytest.mark.parametrize("words", MISTAKES)
def test_a_mistake_is_named_from_probabilities_or_from_actions(words, frank):
    copy = Copy(lambda turn: MISTAKES[words](turn.observations), frank)

    assert words in fault(AGENT, copy, others=[OLDER])


@pytest.mark.parametrize("frank", [True, False])
def test_a_true_copy_raises_no_alarm(frank):
    copy = Copy(lambda turn: AGENT.probabilities(turn.observations), frank)

    assert [fault(AGENT, copy, seed=seed) for seed in range(10)] == [None] * 10


def test_two_mistakes_at_once():
    copy = Copy(lambda turn: greedily(OLDER.probabilities(turn.observations)))

    assert "step 10" in (found := fault(AGENT, copy, others=[OLDER])) and "(greedy)" in found


def test_right_probabilities_with_greedy_actions():
    copy = Copy(lambda turn: AGENT.probabilities(turn.observations))
    copy.act = lambda turn: copy.policy(turn).argmax(axis=1)

    assert "right probabilities, but" in (found := fault(AGENT, copy)) and "(greedy)" in found


def test_actions_in_another_order():
    copy = Copy(lambda turn: AGENT.probabilities(turn.observations)[:, ::-1])

    assert "another order" in fault(AGENT, copy)


@pytest.mark.parametrize("row", [[np.nan] * 3, [0.5, 0.5]])
def test_probabilities_that_are_nonsense_do_not_pass(row):
    with pytest.raises(InputError, match="3 finite numbers"):
        fault(AGENT, Copy(lambda turn: np.tile(row, (len(turn), 1))))


def test_no_cause_is_invented():
    copy = Copy(lambda turn: AGENT.probabilities(3 * turn.observations))

    assert "No usual mistake" in fault(AGENT, copy, others=[OLDER])


def test_a_legal_mask_that_is_dropped():
    game = Lottery(seats=1, long=3, legal=(True, True, False))
    agent = fixed_agent(game, [0, 1, 2])

    copy = Copy(lambda turn: agent.probabilities(turn.observations))

    assert "ignores the legal mask" in fault(agent, copy, game)


def test_a_normaliser_that_is_left_out():
    agent, bare = moody_agent("rps", normalise=True), moody_agent("rps")
    next(iter(agent.networks.values())).track_observations(np.eye(6, dtype=np.float32))

    assert "normaliser" in fault(agent, AgentPlayer(bare))


def test_memory_that_is_right_not_carried_or_not_reset():
    agent = moody_agent("rps", network="lstm", memory=8)

    class Clinging(AgentPlayer):
        kept = np.zeros((16, 16), np.float32)

        def probabilities(self, turn):
            turn.memory = self.kept[turn.slots]
            return super().probabilities(turn)

        def act(self, turn):
            choice = super().act(turn)
            self.kept[turn.slots] = choice.memory
            return Choice(choice.actions)

    forgetful = Copy(lambda turn: agent.probabilities(turn.observations))

    assert fault(agent, AgentPlayer(agent)) is None
    assert "not carried" in fault(agent, forgetful)
    assert "not reset" in fault(agent, Clinging(agent))
    assert "action mask" in fault(agent, Restricted(AgentPlayer(agent), ("0", "1")))
