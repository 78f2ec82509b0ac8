"""Fights recorded from the original game, frame for frame.

A few are kept here. Where ../shared has the whole set, all of those are played too.
"""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
import support

import sparring
from sparring.core.arena import Arena
from sparring.core.results import FixedSchedule, Matches
from sparring.games.evoman import EvoMan
from sparring.games.evoman.course import CoursePlayer
from sparring.games.evoman.options import Options, new_fights
from sparring.games.evoman.rules import frame, state

KEPT = sorted((Path(__file__).parent / "traces").glob("*.npz"))


@pytest.fixture(params=["kept", "shared"])
def traces(request):
    kept = request.param == "kept"
    paths = KEPT if kept else sorted(support.shared("evoman", "traces").glob("*.npz"))
    assert paths
    return [{"name": path.stem, **np.load(path)} for path in paths]


def options_of(trace):
    return {key: trace[key].item() for key in ("edition", "level", "contact_hurts")}


def controlled(trace):
    return trace["enemy_mode"] == "controlled"


class Replay(sparring.Player):
    """Presses a trace's buttons in either seat, and keeps the sensors that it was shown."""

    view = "course"

    def __init__(self, trace):
        self.actions = [trace["actions"][trace["acted"]], trace.get("enemy_actions")]
        self.seen = [[], []]

    def act(self, turn):
        self.seen[turn.seat].append(turn.observations[0])
        return self.actions[turn.seat][len(self.seen[turn.seat]) - 1]


def play(trace, player):
    """Play one fight in the arena, with the trace's draws in place of the game's."""
    mode = "controlled" if controlled(trace) else "scripted"
    options = Options.of(**options_of(trace), enemy_mode=mode)
    game = EvoMan((int(trace["enemy"]),), options)

    def advance():
        fights = arena.table.fights
        if fights["volleys"][0] < len(trace["volley_sizes"]):
            fights["volley"] = trace["volley_sizes"][fights["volleys"][0]]
        type(arena.table).advance(arena.table)

    zero = np.zeros(1, np.int64)
    matches = FixedSchedule([player], Matches(zero, zero, np.zeros((1, game.seats), np.int64)))
    with Arena(game, matches, seed=0, slots=1) as arena:
        arena.table.advance = advance
        if trace["start_x"] >= 0:
            arena.table._openings["fight"]["enemy"]["x"] = trace["start_x"]
        results = arena.play()
    return results, dict(zip(game.stats, results.stats[0], strict=True))


def assert_same_ending(trace, stats):
    lives = trace["player_life"][-1], trace["enemy_life"][-1]
    assert (stats["player_life"], stats["enemy_life"]) == lives, trace["name"]
    assert stats["frames"] == len(trace["actions"]), trace["name"]
    assert stats["fitness"] == pytest.approx(trace["fitness"], abs=1e-12, rel=0), trace["name"]


def test_the_rules_give_every_position_and_life(traces):
    for trace in traces:
        mode = "controlled" if controlled(trace) else "scripted"
        fights = new_fights(
            (int(trace["enemy"]),), Options.of(**options_of(trace), enemy_mode=mode)
        )
        fight, sensors = fights[0], np.empty(state.SENSORS, np.float32)
        player, enemy = fight["player"], fight["enemy"]
        frame.begin(fights, np.uint64(0), sensors)
        np.testing.assert_array_equal(sensors, trace["sensors_reset"], trace["name"])
        if trace["start_x"] >= 0:
            enemy["x"] = trace["start_x"]
        buttons = trace["actions"] @ 2 ** np.arange(5)
        moves = trace["enemy_actions"] @ 2 ** np.arange(6) if controlled(trace) else 0 * buttons
        rows = []
        for pressed, chosen in zip(buttons.tolist(), moves.tolist(), strict=True):
            if fight["volleys"] < len(trace["volley_sizes"]):
                fight["volley"] = trace["volley_sizes"][fight["volleys"]]
            frame.enemy_half(fight, chosen)
            frame.player_half(fight, pressed)
            places = (player["x"], player["y"], enemy["x"], enemy["y"])
            rows.append((*places, player["life"], enemy["life"]))
        expected = np.column_stack([trace[k] for k in ("positions", "player_life", "enemy_life")])
        np.testing.assert_array_equal(rows, expected, trace["name"])


def test_each_seat_is_shown_the_originals_sensors_and_gets_its_result(traces):
    for trace in traces:
        player = Replay(trace)
        results, stats = play(trace, player)

        shown = np.reshape(player.seen[0], (-1, state.SENSORS))
        np.testing.assert_array_equal(shown, trace["sensors"][trace["acted"]], trace["name"])
        if controlled(trace):
            np.testing.assert_array_equal(player.seen[1], trace["enemy_sensors"], trace["name"])
        assert_same_ending(trace, stats)
        outcome = 1 if stats["enemy_life"] == 0 else -1 if stats["player_life"] == 0 else 0
        sides = np.array([1, -1])[: 1 + controlled(trace)]
        np.testing.assert_array_equal(results.outcomes[0], outcome * sides, trace["name"])
        np.testing.assert_allclose(results.returns[0], stats["gain"] * sides, atol=1e-9)


def test_the_gymnasium_environment_gives_every_end_of_frame(traces):
    for trace in (trace for trace in traces if not controlled(trace)):
        env = gymnasium.make("sparring/EvoMan-v0", enemy=int(trace["enemy"]), **options_of(trace))
        draws = {"start_x": int(trace["start_x"]), "volley_sizes": trace["volley_sizes"].tolist()}
        first, _ = env.reset(options=draws)
        sensors, rewards, over, cut, infos = zip(*map(env.step, trace["actions"]), strict=True)

        np.testing.assert_array_equal(first, trace["sensors_reset"], trace["name"])
        np.testing.assert_array_equal(sensors, trace["sensors_end"], trace["name"])
        for life in ("player_life", "enemy_life"):
            assert [info[life] for info in infos] == trace[life].tolist(), trace["name"]
        player, enemy = trace["player_life"][-1], trace["enemy_life"][-1]
        assert sum(rewards) == pytest.approx(player - enemy)
        assert not any(over[:-1] + cut[:-1]), trace["name"]
        assert (over[-1], cut[-1]) == (min(player, enemy) == 0, min(player, enemy) > 0)


def test_course_players_score_what_they_scored_in_the_original(traces):
    evolved = [trace for trace in traces if "weights" in trace]
    assert evolved
    for trace in evolved:
        _, stats = play(trace, CoursePlayer("course", trace["weights"]))
        assert_same_ending(trace, stats)


def test_the_population_call_scores_what_the_original_scored(traces):
    # The start cannot be fixed here, but of 32 fights some draw the one that was recorded.
    evolved = [trace for trace in traces if "weights" in trace and not len(trace["volley_sizes"])]
    assert evolved
    for trace in evolved:
        enemies, start = [int(trace["enemy"])] * 32, "random" if trace["start_x"] >= 0 else "fixed"
        scores = sparring.evoman_fitness(
            trace["weights"], enemies, start=start, **options_of(trace)
        )
        fight = np.abs(scores.fitness[0] - trace["fitness"]).argmin()
        names = ("player_life", "enemy_life", "frames", "fitness")
        assert_same_ending(trace, {name: getattr(scores, name)[0, fight] for name in names})
