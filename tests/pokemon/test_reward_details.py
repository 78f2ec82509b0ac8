"""What a reward is told of a battle."""

import json

import pytest
from llm_servers import Scripted
from pokemon.staging import SLOT, Stage, pokemon
from support import ROOT

import sparring
from sparring.storage.run import Run
from sparring.workflows.rewards.search import search_rewards

GENGAR = pokemon("Gengar", "protect,splash,shadowball,spikes", "cursedbody", "leftovers")
LAPRAS = pokemon("Lapras", "raindance,splash,thunderwave", "shellarmor")
EEVEE = pokemon("Eevee", "tackle,bite,uturn,solarbeam", "runaway", tera="Dark")
JOLTEON = pokemon("Jolteon", "thunderbolt,suckerpunch,swordsdance,memento", "voltabsorb")


class Watched(Stage):
    def __init__(self, *teams, **options):
        super().__init__(*teams, **options)
        self.look()

    def look(self):
        return json.loads(self.game.detail_column(self.game.details)(self.table, 0, SLOT)[0])

    def step(self, *names):
        self.play(*names)
        return self.look()


@pytest.mark.parametrize(
    ("own", "foe", "result", "effectiveness"),
    [
        ("Tackle", "Splash", "immune", 0),
        ("Bite", "Splash", "worked", 2),
        ("Bite", "Protect", "blocked", 2),
        ("Solar Beam", "Splash", "charging", 0.5),
        ("Tackle", "switch to Lapras", "worked", 0),
    ],
)
def test_a_move_comes_with_its_result(own, foe, result, effectiveness):
    seen = Watched([EEVEE, JOLTEON], [GENGAR, LAPRAS]).step(own, foe)

    move = seen["move"]
    assert (seen["choice"], move["id"]) == ("move", own.lower().replace(" ", ""))
    assert (move["result"], move["effectiveness"]) == (result, effectiveness)
    assert (move["damage"] > 0) == (result == "worked")
    # Leftovers have healed Gengar since.
    healed = 1 / 16 * (seen["opponent_active"]["item"] == "leftovers")
    assert 1 - move["damage"] + healed == pytest.approx(seen["opponent_active"]["hp"], abs=0.011)


def test_switches_the_field_and_both_teams_are_told():
    stage = Watched([JOLTEON, EEVEE], [GENGAR, LAPRAS])
    seen = stage.step("Sucker Punch", "Spikes")
    assert (seen["move"]["result"], seen["opponent_move"]["id"]) == ("failed", "spikes")
    assert (seen["side_conditions"], seen["opponent_side_conditions"]) == ({"spikes": 1}, {})
    assert [each["active"] for each in seen["opponent_team"]] == [True, False]  # From the preview.
    assert seen["opponent_active"]["move_ids"] == ["spikes"]
    assert (seen["opponent_active"]["item"], seen["opponent_active"]["ability"]) == (None, None)

    assert stage.step("Swords Dance", "switch to Lapras")["active"]["boosts"]["atk"] == 2
    seen = stage.step("switch to Eevee", "Rain Dance")
    assert (seen["choice"], seen["move"], seen["weather"]) == ("switch", None, "raindance")
    team = [(each["name"], each["active"], round(each["hp"], 1)) for each in seen["team"]]
    assert team == [("Eevee", True, 0.9), ("Jolteon", False, 1)]

    seen = stage.step("terastallize and Bite", "Thunder Wave")
    assert (seen["active"]["types"], seen["active"]["status"]) == (["Dark"], "par")
    assert seen["move"]["stab"] and [x["stab"] for x in seen["moves"]] == [
        False,
        True,
        False,
        False,
    ]


def test_a_required_switch_is_no_switch_of_choice():
    stage = Watched([JOLTEON, EEVEE], [LAPRAS])
    seen = stage.step("Memento", "Splash")
    assert seen["active"]["fainted"] and seen["moves"] == []
    assert stage.step("switch to Eevee", None)["choice"] == "replacement"


def test_the_last_turn_is_told_although_no_request_follows_it():
    weak = pokemon("Abra", "splash", "synchronize", level=1)
    seen = Watched([weak], [GENGAR]).step("Splash", "Shadow Ball")
    assert [each["fainted"] for each in seen["team"]] == [True]
    assert (seen["move"]["result"], seen["opponent_move"]["damage"]) == ("unused", 1)


def test_a_reward_that_reads_the_battle_trains_on_showdown(tmp_path):
    (file := tmp_path / "reward.py").write_text(
        "def reward(previous, current):\n"
        '    immune = current.move is not None and current["move"].result == "immune"\n'
        "    gap = sum(x.hp for x in current.team) - current.team_hp\n"
        '    switch = current.choice == "switch"\n'
        "    wrong = abs(gap) > 0.07 or (switch and current.action < 8)\n"
        '    return {"immune": immune, "switch": switch, "wrong": wrong}\n'
    )
    options = {"steps": 2048, "slots": 16, "evaluate_matches": 0, "final_matches": 0}
    run = Run(sparring.train("pokemon:gen9randombattle", reward=file, **options).run)

    rows = run.metrics("train")
    assert "compiled" not in run.config()["game"]
    assert any(row["reward.immune"] for row in rows) and any(row["reward.switch"] for row in rows)
    assert sum(row["reward.wrong"] for row in rows) / len(rows) < 0.01  # Illusion fools team_hp.
    with pytest.raises(sparring.InputError, match="Without engine=compiled there are also choice"):
        sparring.train("pokemon:gen9randombattle,engine=compiled", reward=file, **options)


def test_a_strong_models_replies_pass_the_screening(tmp_path):
    replies = sorted((ROOT / "benchmarks" / "reward_replies").glob("*.md"))
    counts = {"rounds": 1, "candidates": len(replies), "recorded": 6, "repairs": 0}
    counts |= {"matches": 1, "confirmations": 0, "slots": 1}
    with Scripted(lambda request, number: replies[number].read_text("utf-8")) as server:
        options = {"steps": 16, "workers": 1, "out": tmp_path / "search", "settings": counts}
        game = "pokemon:gen9randombattle,turns=12"
        result = search_rewards(game, server.player(concurrency=1), "tree", **options)
    assert len(replies) >= 5
    assert [candidate["error"] for candidate in result["candidates"]] == [None] * len(replies)
