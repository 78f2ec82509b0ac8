"""What holds in any battle: exact masks, seeds, and the stock protocol."""

import numpy as np
import pytest
from showdown_twin import compared_with_stock
from support import need_program

from sparring.core.arena import Arena
from sparring.evaluation.schedules import pair_up
from sparring.games.pokemon.battle.viewpoint import FIRST_GIMMICK, FIRST_SWITCH
from sparring.games.pokemon.showdown.bridge import Command
from sparring.registry import make_game
from sparring.workflows.watch import watch

FORMATS = ("gen9randombattle", "gen8randombattle", "gen8ubers", "gen9ou")


def play(format, matches, on_turn, slots=1):
    game = make_game(f"pokemon:{format}")
    schedule = pair_up(game, "random", "random", 0).schedule(np.arange(matches), 3)
    with Arena(game, schedule, seed=3, slots=slots, on_turn=on_turn) as arena:
        results = arena.play()
    assert not results.failed.any(), results.errors
    return results


@pytest.mark.parametrize("format", FORMATS)
def test_showdown_refuses_what_the_mask_forbids_and_takes_the_rest(format, simulator):
    gimmick, refused = "terastallize" if "gen9" in format else "dynamax", []

    def try_the_forbidden(turn, actions):
        viewpoint = turn.table.viewpoint(turn.seat, 0)
        if viewpoint.previewing or turn.table.waiting[0].all() != (turn.seat == 0):
            return
        for action in np.flatnonzero(~turn.legal[0]).tolist():
            if action >= FIRST_SWITCH:
                choice = f"switch {action - FIRST_SWITCH + 1}"
            elif action < FIRST_GIMMICK:
                choice = f"move {action + 1}"
            elif len(viewpoint.options.get("moves", ())) != 1 and not viewpoint.dynamaxed:
                choice = f"move {action - FIRST_GIMMICK + 1} {gimmick}"
            else:
                continue  # Here Showdown drops the word, and the choice is a plain move.
            simulator.send([Command(0, None, [(turn.seat, choice)])])
            refused.append(simulator.receive()[0].messages[turn.seat].startswith("|error|"))
            assert refused[-1], (choice, viewpoint.request)

    play(format, 3, try_the_forbidden)
    assert len(refused) > 300


@pytest.mark.parametrize("format", [*FORMATS, "gen1randombattle", "gen7randombattle"])
def test_every_decision_has_features_text_and_names(format, simulator):
    looked = []

    def look(turn, actions):
        assert np.abs(turn.observations).max() < 100
        for slot in turn.slots:
            names = turn.table.action_names(turn.seat, slot)
            assert len(set(names)) == len(names) and turn.table.text(turn.seat, slot)
            looked.append(slot)

    play(format, 4, look, slots=4)
    assert len(looked) > 100


def test_a_seed_fixes_the_battle_and_both_teams(simulator):
    def log(**which):
        return watch("pokemon", "bot:heuristics", "bot:max-damage", **which).text

    first = log(seed=1)
    assert "|win|" in first and first == log(seed=1)
    leads = [
        [line for line in text.split("\n") if "|switch|" in line][:2]
        for text in (first, log(seed=2))
    ]
    assert not set(leads[0]) & set(leads[1])


def test_the_shortcuts_leave_the_protocol_as_it_is():
    need_program("node")
    with compared_with_stock() as counts:
        play("gen9randombattle", 24, None, slots=24)
    assert (counts["battles"], counts["differences"]) == (24, [])
