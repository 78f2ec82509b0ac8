"""Faults that make training and evaluation disagree in other tools, each at its smallest."""

import numpy as np
import pytest
from evaluation.toys import Always, Lottery, fixed_agent, moody_agent
from support import cli_json

from sparring import InputError, evaluate, load, rollout
from sparring.players.mix import Mix


def test_the_normaliser_is_saved(tmp_path):
    game, path = "evoman:2,start=random", tmp_path / "agent.safetensors"
    agent = moody_agent(game, normalise=True)
    unscaled = evaluate(game, agent, matches=20)
    (network,) = agent.networks.values()
    network.track_observations(100 * rollout(game, "random").decisions[0].observations)
    agent.save(path)

    reloaded = cli_json("eval", game, path, "--matches", 20)

    assert reloaded["stats"] == evaluate(game, agent, matches=20).stats != unscaled.stats


@pytest.mark.parametrize(("option", "paper"), [("", 0.356), (",greedy=true", 1)])
def test_every_path_samples_or_every_path_is_greedy(option, paper, tmp_path):
    fixed_agent("rps", [0, 0.1, 0]).save(tmp_path / "agent.safetensors")
    name = f"{tmp_path / 'agent.safetensors'}{option}"

    shares = [
        evaluate("rps", name, Always(0), seat=0, matches=200).stats["paper/rock"],
        np.mean(rollout("rps,rounds=2000", name).decisions[0].actions == 1),
        np.mean(load(name, seed=0).predict(np.zeros((4000, 6)))[0] == 1),
        load(name).probabilities(np.zeros(6))[1],
    ]

    assert shares == pytest.approx([paper] * 4, abs=0.03)


def test_recurrent_state_is_carried_and_reset():
    agent = moody_agent("rps", network="lstm", memory=8)
    agent.greedy = True
    # With two slots, all but the first two matches begin where another has left its memory.
    result = evaluate("rps", agent, seat=0, matches=8, slots=2)

    forgetful = []
    for number in range(8):
        match = rollout("rps", agent, match=number)
        seen, memory, actions = match.decisions[0].observations, None, []
        for observation in seen:
            action, memory = agent.predict(observation, memory=memory)
            actions.append(action)
        assert list(match.stats.values()) == result.results.stats[number].tolist()
        assert match.decisions[0].actions.tolist() == actions
        forgetful.append(agent.predict(seen)[0].tolist() == actions)
    assert not all(forgetful)  # So memory matters to this agent.


def test_short_matches_are_not_favoured():
    game = Lottery(seats=1, luck=0.5, long=100)  # Losses last 1 step, wins 100.

    assert evaluate(game, "random", matches=400).win_rate == pytest.approx(0.5, abs=0.06)


def test_the_sequential_test_does_not_favour_short_matches_either():
    game = Lottery(seats=1, luck=0.65, long=100)

    assert evaluate(game, "random", sprt=True).sprt["verdict"] == "better"


@pytest.mark.parametrize("greedy", [False, True])
def test_masks_hold_in_evaluation(greedy):
    game = Lottery(seats=1, luck=1, long=20, legal=(True, True, False))
    agent = fixed_agent(game, [0, 1, 50], greedy=greedy)  # The top logit is illegal.

    assert evaluate(game, agent, matches=20).errors == 0
    assert set(rollout(game, agent).decisions[0].actions) == ({1} if greedy else {0, 1})


def test_an_opponent_from_a_mix_stays_for_the_whole_match():
    class Signed(Always):
        def act(self, turn):
            for row in range(len(turn)):
                notes = turn.notes(row)
                notes[self.name] = notes.get(self.name, 0) + 1
            return super().act(turn)

        def finish(self, notes, outcome):
            return notes

    mix = Mix("mix", [(3, Signed(0)), (1, Signed(1))])

    results = evaluate(Lottery(long=7), "random", mix, seat=0, matches=400, slots=16).results

    assert set(results.decisions[:, 1]) == {1, 7}
    assert [list(r.values()) for r in results.reports[:, 1]] == results.decisions[:, 1:].tolist()
    share = np.mean(["always 0" in report for report in results.reports[:, 1]])
    assert share == pytest.approx(0.75, abs=0.06)


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize(
    ("game", "winner", "loser"),
    [
        ("rps", "random,actions=1", "random,actions=0"),
        ("openspiel:connect_four", "random,actions=0", "random,actions=1+2+3+4+5+6"),
        ("openspiel:kuhn_poker", "random,actions=1", "random,actions=0"),  # The loser moves last.
    ],
)
def test_the_result_goes_to_the_winner_not_to_the_last_mover(game, winner, loser, seat):
    if game != "rps":
        pytest.importorskip("pyspiel")

    assert evaluate(game, winner, loser, seat=seat, matches=50).win_rate >= 0.9
    assert evaluate(game, loser, winner, seat=seat, matches=50).losses >= 45


def test_the_loser_sees_a_reward_from_the_other_sides_move():
    pytest.importorskip("pyspiel")

    match = rollout("openspiel:connect_four", Always(0), Always(1))

    assert [own.rewards.tolist() for own in match.decisions] == [[0, 0, 0, 1], [0, 0, -1]]


def test_a_mask_with_no_legal_action_is_an_error():
    game = Lottery(seats=1, legal=(False, False, False))
    agent = fixed_agent(game, [0, 0, 0])

    result = evaluate(game, agent, matches=5)

    assert result.errors == 5 and "no legal action" in result.failures[0].reason
    with pytest.raises(InputError, match="no legal action"):
        agent.predict([0, 0], legal=[0, 0, 0])


def test_an_illegal_action_is_an_error_not_a_loss():
    pytest.importorskip("pyspiel")
    fold = Always(0)

    result = evaluate("openspiel:leduc_poker", fold, seat=0, matches=10)

    assert (result.errors, result.losses) == (10, 0)
    assert "illegal action 0" in result.failures[0].reason


def test_one_match_repeated_does_not_pass_for_a_sample(tmp_path, caplog):
    np.savetxt(tmp_path / "weights.txt", np.random.default_rng(0).uniform(-1, 1, 265))
    controller = f"course:{tmp_path / 'weights.txt'}"

    assert not evaluate("evoman:2", "random", matches=100).warnings
    assert evaluate("evoman:2", controller, matches=100).distinct == 1
    assert "100 matches are copies of 1 distinct match" in caplog.text
