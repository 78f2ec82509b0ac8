"""Formats and team files, as people write them."""

import re

import pytest
from pokemon.staging import Stage
from support import cli, shared

from sparring import InputError
from sparring.games.pokemon.showdown.formats import TEAMS
from sparring.registry import make_game
from sparring.workflows.watch import watch

pytestmark = pytest.mark.usefixtures("simulator")

TEAM = """Snorlax @ Leftovers
Ability: Thick Fat
EVs: 252 HP / 252 Atk / 4 Def
Adamant Nature
- Body Slam
- Rest

Mew
Ability: Synchronize
EVs: 4 Spe
- Psychic
"""


def packed(tmp_path, text, format="gen8ubers", encoding="utf-8"):
    path = tmp_path / "team.txt"
    path.write_bytes(text.encode(encoding))
    return make_game(f"pokemon:{format},team={path}").teams[0]


def test_all_ok_teams_give_the_same_battle():
    paths = sorted(shared("pokemon", "teams").glob("ok_*"))
    logs = {watch(f"pokemon:gen8ubers,team={path}", "random", seed=4).text for path in paths}
    assert len(paths) >= 5 and len(logs) == 1
    assert "|poke|p2|Clefable" in logs.pop()


@pytest.mark.parametrize(
    ("name", "reason"),
    [("illegal_move", "Garchomp can't learn Spore"), ("misspelt_species", "clefabel.*not exist")],
)
def test_bad_teams_are_refused_with_the_pokemon_and_the_reason(name, reason):
    path = shared("pokemon", "teams", f"bad_{name}.txt")
    said = cli("eval", f"pokemon:gen8ubers,opponent_team={path}", "random", status=2).stderr
    assert re.search(reason, " ".join(said.split()), re.IGNORECASE)


def test_a_team_reads_the_same_however_it_was_saved(tmp_path):
    windows = "\ufeff" + TEAM.replace("\n", "\r\n")
    assert packed(tmp_path, windows) == packed(tmp_path, TEAM, encoding="utf-16")


def test_odd_nicknames_last_through_a_battle(tmp_path):
    text = TEAM.replace("Snorlax @", "~Luna~ (Snorlax) @").replace("Mew", "#1 Fan (Mew)")
    packed(tmp_path, text)
    log = watch(f"pokemon:gen8ubers,team={tmp_path / 'team.txt'}", "bot:heuristics").text
    assert ": ~Luna~|Snorlax" in log and ": #1 Fan|Mew" in log and "|win|" in log


@pytest.mark.parametrize("format", ["gen1ou", "gen2ou"])
def test_an_early_team_without_evs_has_full_ones(tmp_path, format):
    team = packed(tmp_path, "Starmie\n- Surf\n- Recover\n", format)
    (member,) = Stage([team], [team], format=format).view(0).team
    assert (member["condition"], member["stats"]["spe"]) == ("323/323", 328)


def test_a_level_that_is_left_out_is_the_formats(tmp_path):
    team = packed(tmp_path, "Pawniard\nAbility: Defiant\nEVs: 4 HP\n- Iron Head", "gen9lc")
    assert team.split("|")[10] == "5"


def test_a_dynamax_level_is_not_taken_for_a_species(tmp_path):
    team = packed(tmp_path, TEAM.replace("Adamant", "Dynamax Level: 3\nAdamant")).split("]")
    assert [member.split("|")[0] for member in team] == ["Snorlax", "Mew"]
    assert ",3," in team[0].split("|")[-1]


def test_two_of_one_species_get_different_names(tmp_path):
    team = packed(tmp_path, TEAM + "\n" + TEAM, "gen8anythinggoes").split("]")
    assert [member.split("|")[0] for member in team] == ["Snorlax", "Mew", "Snorlax 2", "Mew 2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "No Pokémon could be read"),
        (TEAM.replace("252 Atk", "252 Atak"), "team.txt has a line .* line 3: .*Atak"),
    ],
)
def test_a_team_that_cannot_be_read_says_why(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        packed(tmp_path, text)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gen9randombatle", "Did you mean gen9randombattle"),
        ("gen9randomdoublesbattle", "is a doubles format"),
        ("gen9randombattlesharedpowerb12p6", "more than six"),
        ("gen9uu", "needs a team"),
        ("gen9ou,team=absent.txt", "Cannot read the team file"),
        (f"gen9randombattle,team={TEAMS / 'gen9ou.txt'}", "deals its own teams"),
        ("gen9ou,teem=x", "Did you mean team"),
    ],
)
def test_a_wrong_name_says_what_to_write(name, message):
    with pytest.raises(InputError, match=message):
        make_game(f"pokemon:{name}")


def test_gen8ubers_is_a_mirror_match_of_the_shipped_team():
    first, second = make_game("pokemon:GEN8Ubers").teams
    names = "Goodra Sylveon Cinderace Toxtricity Seismitoad Corviknight"
    assert first == second
    assert [member.split("|")[0] for member in first.split("]")] == names.split()


def test_formats_that_replace_the_engine_get_the_stock_simulator():
    names = ("gen9randombattle", "gen9randombattle,shortcuts=false", "gen9randomroulette")
    assert [make_game(f"pokemon:{name}").shortcuts for name in names] == [True, False, False]
