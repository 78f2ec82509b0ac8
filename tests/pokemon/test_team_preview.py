"""Only picks that the format's rules allow are legal."""

import pytest
from pokemon.staging import Stage, pokemon, staged

import sparring
from sparring.registry import make_player

pytestmark = pytest.mark.usefixtures("simulator")

# Three are brought, of at most 155 levels in all.
LEVELS = {"Tauros": 55, "Chansey": 55, "Starmie": 53, "Alakazam": 52, "Jolteon": 50, "Golem": 50}
TEAM = [pokemon(species, "bodyslam", level=level) for species, level in LEVELS.items()]


def picks(stage):
    return [name.removeprefix("pick ") for name in stage.legal(0)]


def test_a_pick_is_legal_if_the_level_cap_can_still_be_met():
    stage = Stage(TEAM, TEAM, preview=True, format="gen1nc1997")
    assert picks(stage) == list(LEVELS)
    stage.play("pick Starmie", "pick Tauros")
    assert picks(stage) == ["Alakazam", "Jolteon", "Golem"]
    stage.play("pick Golem", "pick Golem")
    assert picks(stage) == ["Alakazam", "Jolteon"] and stage.legal(1) == ["pick Jolteon"]

    stage.play("pick Alakazam", "pick Jolteon")

    assert stage.legal(0) == ["Body Slam", "switch to Golem", "switch to Alakazam"]


def test_a_pokemon_that_fits_no_selection_cannot_lead():
    team = [*TEAM[:1], *TEAM[2:5]]
    stage = Stage(team, team, preview=True, format="gen1nc1997")
    assert picks(stage) == ["Starmie", "Alakazam", "Jolteon"]


def test_those_left_behind_are_forgotten_once_the_rest_have_been_seen():
    stage = Stage(TEAM[:3], TEAM[:3], format="gen91v1")
    assert [seen.species for seen in stage.view(1).knowledge.sides[0].team] == ["tauros"]


@pytest.mark.parametrize("player", ["random", "zoo:pokemon", "bot:heuristics", "bot:max-damage"])
def test_every_kind_of_player_stays_within_the_cap(player):
    result = sparring.evaluate(staged(TEAM, TEAM, "gen1nc1997", ",turns=1"), player, matches=12)
    assert result.draws == 12


@pytest.mark.parametrize(
    ("order", "brought"),
    [
        ("615", ["golem", "tauros", "jolteon"]),
        ("65", ["golem", "jolteon", "tauros"]),
        ("default", ["jolteon", "golem", "alakazam"]),
        ("123456", None),
        ("556", None),
    ],
)
def test_a_bot_brings_what_it_names_or_forfeits(order, brought):
    game = staged(TEAM, TEAM, "gen1nc1997", ",turns=1")
    bot = make_player(f"poke-env:pokemon.visitors:Picky,order={order}", game)
    result = sparring.evaluate(game, bot, matches=1)
    assert getattr(bot.player, "brought", None) == brought
    assert (result.errors, result.losses) == (0, brought is None)


def test_an_agent_on_a_server_stays_within_the_cap_and_sends_its_team_unchanged(tmp_path):
    (path := tmp_path / "team.txt").write_text(
        "".join(f"{name}\nLevel: {level}\n- Rest\n\n" for name, level in LEVELS.items())
    )
    game = sparring.registry.make_game(f"pokemon:gen1nc1997,team={path},turns=1")
    agent = sparring.to_poke_env(
        "zoo:pokemon", "gen1nc1997", team=path, seed=0, start_listening=False
    )
    bot = make_player("poke-env:poke_env.player:RandomPlayer", game)
    orders = []
    bot.player.teampreview = lambda battle: orders.append(agent.teampreview(battle)) or orders[-1]
    assert sparring.evaluate(game, bot, matches=8).draws == len(orders) == 8
    assert agent.next_team == game.teams[0]
