"""What a side claims to know is true."""

import pytest
from pokemon import true_states
from pokemon.staging import Stage, pokemon

pytestmark = pytest.mark.usefixtures("simulator")


def known(stage):
    """Return the first side as the second knows it, and the second as the first does."""
    return stage.view(1).knowledge.sides[0], stage.view(0).knowledge.sides[1]


def duel(first, second, *turns, gen=9):
    stage = Stage([first], [second], format=f"gen{gen}customgame")
    for turn in turns:
        stage.play(*turn)
    return known(stage)


def test_no_claim_is_false_in_any_generation():
    checked, false = true_states.compare(true_states.RANDOM_BATTLES + true_states.ANY_SETS, 4)
    assert not false
    for kind in ("species", "hp", "status", "move", "item", "ability", "boosts", "volatile"):
        assert checked[kind] > 500


@pytest.mark.parametrize(
    ("move", "crystal", "moves"),
    [("Thunderbolt", "electriumz", ()), ("Thunder Wave", "electriumz", ("thunderwave",))],
)
def test_a_z_move_is_not_one_of_its_users_moves(move, crystal, moves):
    user, wall = pokemon("Raichu", move, "static", crystal), pokemon("Blissey", "splash")
    side, _ = duel(user, wall, (f"zmove and {move}", "Splash"), gen=7)
    assert side.active.moves == moves and side.used_gimmick


@pytest.mark.parametrize(("gen", "move"), [(2, "Thief"), (4, "Covet"), (9, "Thief")])
def test_a_stolen_item_changes_hands(gen, move):
    thief, victim = pokemon("Mew", move), pokemon("Snorlax", "splash", item="leftovers")
    sides = duel(thief, victim, (move, "Splash"), gen=gen)
    assert [side.active.item for side in sides] == ["leftovers", ""]


@pytest.mark.parametrize("ability", ["pickpocket", "magician"])
def test_an_ability_that_steals_is_the_thiefs(ability):
    thief = pokemon("Mew", "tackle", ability)
    victim = pokemon("Snorlax", "tackle", "thickfat", "leftovers")
    kits = [(x.active.ability, x.active.item) for x in duel(thief, victim, ("Tackle", "Tackle"))]
    assert kits == [(ability, "leftovers"), (None, "")]


def test_as_one_is_not_taken_for_either_half():
    rider = pokemon("Calyrex-Shadow", "psychic", "asonespectrier")
    stage = Stage([rider], [pokemon("Weedle", "splash"), pokemon("Mew", "splash")])
    assert known(stage)[0].ability == "asonespectrier"
    stage.play("Psychic", "Splash")
    side = known(stage)[0]
    assert (side.ability, side.state.boosts["spa"]) == ("asonespectrier", 1)


def test_mega_evolution_ends_what_was_known_of_the_ability():
    gyarados = pokemon("Gyarados", "splash", "intimidate", "gyaradosite")
    side, _ = duel(gyarados, pokemon("Mew", "splash"), ("mega and Splash", "Splash"), gen=7)
    assert (side.active.species, side.ability) == ("gyaradosmega", "moldbreaker")


@pytest.mark.parametrize(("gen", "now"), [(4, [None, "pressure"]), (9, ["thickfat", "pressure"])])
def test_swapped_abilities_are_known_as_borrowed(gen, now):
    user, target = (
        pokemon("Mewtwo", "skillswap", "pressure"),
        pokemon("Snorlax", "splash", "thickfat"),
    )
    sides = duel(user, target, ("Skill Swap", "Splash"), gen=gen)
    assert [side.ability for side in sides] == now and sides[0].active.ability == "pressure"


def test_a_stolen_berry_is_not_the_eaters_item():
    eater = pokemon("Scizor", "bugbite", "swarm", "choiceband")
    holder = pokemon("Aerodactyl", "tackle", "rockhead", "sitrusberry")
    assert [x.active.item for x in duel(eater, holder, ("Bug Bite", "Tackle"))] == [None, ""]


def test_a_solar_beam_in_the_sun_is_not_still_charging():
    torkoal = pokemon("Torkoal", "solarbeam", "drought")
    side, _ = duel(torkoal, pokemon("Blissey", "splash"), ("Solar Beam", "Splash"))
    assert side.state.volatiles == {}


def test_the_second_turn_of_a_borrowed_move_does_not_make_it_known():
    parrot, model = (
        pokemon("Pidgey", "mirrormove", level=30),
        pokemon("Cloyster", "razorwind", level=15),
    )
    stage = Stage([parrot], [model], format="gen2customgame")
    for _ in range(4):
        stage.play(stage.legal(0)[0], stage.legal(1)[0])
    assert "|move|p1a: Pidgey|Razor Wind|p2a: Cloyster\n" in stage.table.transcript(0)
    assert known(stage)[0].active.moves == ("mirrormove",)
