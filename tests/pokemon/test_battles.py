"""The rules' odd corners, each staged on the real simulator."""

import numpy as np
import pytest
from pokemon.staging import Stage, pokemon, staged

import sparring
from sparring.core.game import OVER, TIME_LIMIT

pytestmark = pytest.mark.usefixtures("simulator")

BLISSEY = pokemon("Blissey", "splash,seismictoss", "naturalcure")
SNORLAX = pokemon("Snorlax", "splash,bodyslam", "thickfat")
GARCHOMP = pokemon("Garchomp", "splash,earthquake,swordsdance,outrage", "sandveil", tera="Fire")


def moves(stage, seat):
    return [name for name in stage.legal(seat) if not name.startswith(("tera", "switch", "dyna"))]


def test_team_preview_shows_the_species_and_picks_the_lead():
    stage = Stage([BLISSEY, SNORLAX], [GARCHOMP, BLISSEY], preview=True)
    assert stage.legal(0) == ["pick Blissey", "pick Snorlax"]
    assert stage.features(0, "foes")["present"].tolist() == [1, 1, 0, 0, 0, 0]

    stage.play("pick Snorlax", "pick Garchomp")

    assert "Snorlax (active)" in stage.text(1)
    assert moves(stage, 0) == ["Splash", "Body Slam"]


def test_terastallizing_changes_the_type_and_is_offered_once():
    stage = Stage([GARCHOMP, SNORLAX], [BLISSEY])
    stage.play("terastallize and Splash", "Splash")
    assert "Garchomp (active): level 100 Fire" in stage.text(1)
    assert stage.facts(1)["opponent_used_gimmick"] == 1
    stage.play("switch to Snorlax", "Splash")
    assert stage.legal(0) == ["Splash", "Body Slam", "switch to Garchomp"]


def test_dynamax_frees_a_choice_item_for_three_turns():
    banded = pokemon("Snorlax", "splash,protect", "thickfat", "choiceband")
    stage = Stage([banded], [BLISSEY], format="gen8anythinggoes")
    stage.play("Splash", "Splash")
    assert stage.legal(0) == ["Splash", "dynamax and Splash", "dynamax and Protect"]

    stage.play("dynamax and Protect", "Splash")
    for _ in range(2):
        assert stage.legal(0) == ["Splash", "Protect"]
        assert "dynamax" in stage.view(1).knowledge.sides[0].state.volatiles
        stage.play("Protect", "Splash")
    assert "dynamax" not in stage.view(1).knowledge.sides[0].state.volatiles


def test_a_hidden_trap_has_only_the_trapped_side_choose_again():
    dugtrio = pokemon("Dugtrio", "splash,scratch", "arenatrap")
    stage = Stage([BLISSEY, SNORLAX], [dugtrio])

    stage.play("switch to Snorlax", "Scratch")

    assert (stage.asked(0), stage.asked(1)) == (True, False)
    assert "switch to Snorlax" not in stage.legal(0)
    assert "Scratch" not in stage.text(0)
    stage.play("Splash", None)
    assert "Their Dugtrio used Scratch." in stage.text(0)
    assert stage.facts(0)["turn"] == 2


def test_a_move_sealed_by_imprison_is_chosen_again():
    sealer = pokemon("Gengar", "imprison,seismictoss,harden", "cursedbody")
    stage = Stage([BLISSEY], [sealer])
    stage.play("Splash", "Imprison")
    stage.play("Seismic Toss", "Harden")
    assert (stage.asked(1), moves(stage, 0)) == (False, ["Splash"])


def test_illusion_fools_only_the_opponent_until_it_breaks():
    zoroark = pokemon("Zoroark", "splash,nastyplot", "illusion")
    stage = Stage([zoroark, SNORLAX, GARCHOMP], [BLISSEY], preview=True)
    # The last in the order is the disguise, so such a team is asked for all of it.
    stage.play("pick Zoroark", "pick Blissey")
    stage.play("pick Garchomp", None)
    assert "Snorlax (active)" in stage.text(1)
    assert "disguised as Snorlax" in stage.text(0)

    stage.play("Nasty Plot", "Seismic Toss")

    known = {seen.species: seen for seen in stage.view(1).knowledge.sides[0].team}
    assert (known["snorlax"].hp, known["snorlax"].moves) == (1, ())
    assert (known["zoroark"].hp, known["zoroark"].moves) == (0.65, ("nastyplot",))
    assert stage.facts(1)["opponent_boosts"] == 2


def test_transform_copies_moves_types_and_boosts_until_it_leaves():
    stage = Stage([pokemon("Ditto", "transform", "limber"), SNORLAX], [GARCHOMP])
    stage.play("Transform", "Swords Dance")

    assert moves(stage, 0) == ["Splash", "Earthquake", "Swords Dance", "Outrage"]
    assert "Ditto (active): level 100 Dragon/Ground, 100% HP, +2 Attack" in stage.text(1)
    assert stage.features(0, "moves")["ko"][3] == 1
    stage.play("Splash", "Splash")
    stage.play("switch to Snorlax", "Splash")
    stage.play("switch to Ditto", "Splash")
    assert moves(stage, 0) == ["Transform"]
    assert "Splash" not in stage.view(1).knowledge.sides[0].active.moves


def test_revival_blessing_chooses_among_the_fainted():
    doomed, pawmot = pokemon("Gengar", "memento"), pokemon("Pawmot", "revivalblessing")
    stage = Stage([doomed, pawmot, SNORLAX], [BLISSEY])
    stage.play("Memento", "Splash")
    assert not stage.asked(1)
    stage.play("switch to Pawmot", None)
    stage.play("Revival Blessing", "Splash")
    assert (stage.legal(0), stage.facts(1)["opponent_fainted"]) == (["revive Gengar"], 1)

    stage.play("revive Gengar", None)

    assert "switch to Gengar" in stage.legal(0)
    assert stage.facts(1)["opponent_fainted"] == 0
    assert stage.facts(1)["opponent_team_hp"] == pytest.approx(2.5, abs=0.01)


def test_struggle_is_the_only_move_without_pp_and_ends_the_battle():
    stage = Stage([pokemon("Smeargle", "sketch", "owntempo")], [pokemon("Gengar", "harden")])
    stage.play("Sketch", "Harden")  # Sketch copies Harden, which then runs out.
    while stage.legal(0) != ["Struggle"]:
        stage.play(stage.legal(0)[0], stage.legal(1)[0])
    assert stage.features(0, "moves")["damage"][0] > 0  # Even against a Ghost.
    while stage.asked(0):
        stage.play("Struggle", stage.legal(1)[0])
    assert stage.table.status[0] == OVER


def test_a_rampage_and_a_recharge_leave_one_action():
    beam = pokemon("Blissey", "hyperbeam,splash", "noguard")
    stage = Stage([GARCHOMP, SNORLAX], [beam, SNORLAX])
    stage.play("Outrage", "Hyper Beam")
    assert (stage.legal(0), stage.legal(1)) == (["Outrage"], ["Recharge"])
    assert np.isfinite(stage.observation(1)).all()


@pytest.mark.parametrize(("options", "turns"), [("", 1000), (",turns=7", 7)])
def test_an_endless_battle_stops_at_the_turn_limit(options, turns):
    game = staged([BLISSEY, SNORLAX], [BLISSEY, SNORLAX], options=options)
    result = sparring.evaluate(game, "random,actions=9", "random,actions=9", matches=1)
    assert result.results.status.tolist() == [TIME_LIMIT]
    assert (result.draws, result.stats["turns"]) == (1, turns)


def test_two_of_one_species_keep_their_own_moves():
    twins = [pokemon("Mew", "splash", name="Mew"), pokemon("Mew", "harden", name="Mew 2")]
    stage = Stage(twins, [BLISSEY], format="gen9anythinggoes")
    stage.play("Splash", "Splash")
    stage.play("switch to Mew 2", "Splash")
    stage.play("Harden", "Splash")
    known = stage.view(1).knowledge.sides[0].team
    assert [seen.moves for seen in known] == [("splash",), ("harden",)]


def test_facts_are_snapshots_that_a_reward_can_subtract():
    stage = Stage([BLISSEY], [pokemon("Mew", "splash")])
    before = stage.table.facts(0, np.array([0]))
    stage.play("Seismic Toss", "Splash")
    change = dict(
        zip(stage.game.facts, (stage.table.facts(0, np.array([0])) - before)[0], strict=True)
    )
    # Mew has 362 HP, of which the opponent is shown 73%.
    expected = {"turn": 1, "opponent_team_hp": -0.27, "opponent_active_hp": -0.27}
    assert {name: value for name, value in change.items() if value} == pytest.approx(expected)


def test_nothing_that_is_hidden_reaches_a_player():
    def seen_against(*team):
        stage = Stage([BLISSEY], team)
        stage.play("Splash", "Splash")
        stage.play(None, stage.legal(1)[1])  # Chosen, and not yet played.
        return stage.observation(0).tolist(), stage.text(0), stage.facts(0)

    other = pokemon("Garchomp", "splash,fireblast", "roughskin", "rockyhelmet", tera="Ice")
    other = other.replace("85,85,85", "252,0,0")
    bench = pokemon("Snorlax", "rest", "immunity", "leftovers")
    assert seen_against(GARCHOMP, SNORLAX) == seen_against(other, bench)
    assert seen_against(GARCHOMP, SNORLAX)[0] != seen_against(GARCHOMP, BLISSEY)[0]


@pytest.mark.parametrize(
    ("attacker", "defender"),
    [
        (pokemon("Garchomp", "earthquake", "sandveil", "choiceband", 60), "Blissey"),
        (pokemon("Azumarill", "liquidation", "hugepower", "lifeorb", 70), "Hippowdon"),
        (pokemon("Pelipper", "surf", "drizzle", level=80), "Mew"),
        (pokemon("Sylveon", "hypervoice", "pixilate", level=60), "Hydreigon"),
        (pokemon("Lucario", "lowkick", "innerfocus", level=55), "Snorlax"),
        (pokemon("Corviknight", "bodypress", "pressure"), "Hippowdon"),
        (pokemon("Mew", "psyshock", "synchronize"), "Blissey"),
    ],
    ids=lambda text: text.split("|")[0],
)
def test_estimated_damage_is_the_simulators_mean_roll(attacker, defender):
    dealt = []
    for seed in range(16):
        stage = Stage([attacker], [pokemon(defender, "splash", "battlearmor")], seed=seed)
        estimate = stage.features(0, "moves")["damage"][0]
        stage.play(stage.legal(0)[0], "Splash")
        dealt.append(1 - stage.facts(1)["active_hp"])
    assert 0.1 < np.mean(dealt) < 0.95
    assert estimate == pytest.approx(np.mean(dealt), rel=0.06)


def test_features_tell_immunity_speed_and_hazards():
    setter = pokemon("Garchomp", "earthquake,stealthrock,dragonclaw", "sandveil")
    stage = Stage([setter], [pokemon("Skarmory", "splash"), pokemon("Charizard", "splash")])
    before = stage.features(0, "moves")
    assert (before["immune"][:3].tolist(), before["first"][2]) == ([1, 0, 0], 1)

    stage.play("Stealth Rock", "Splash")

    assert (before["fails"][1], stage.features(0, "moves")["fails"][1]) == (0, 1)
    assert stage.features(1, "team")["entry"][1] == 0.5
