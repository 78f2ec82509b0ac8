"""Pools of teams: a folder or a backup, a draw for each deal, and results by team."""

import json
import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support import cli

import sparring
from sparring.core.seeds import keys
from sparring.evaluation.identity import of_game
from sparring.games.pokemon.showdown import engine
from sparring.games.pokemon.showdown.formats import find_format
from sparring.games.pokemon.showdown.pools import read_team
from sparring.parallel.job import Job
from sparring.parallel.transfer import pack
from sparring.registry import make_game
from sparring.reporting.evaluation import format_evaluation

pytestmark = pytest.mark.usefixtures("simulator")

# Each team beats those below it in one hit, whoever plays it.
TEAMS = {
    "strong": "Mewtwo\nAbility: Pressure\nEVs: 252 SpA / 252 Spe\n- Psystrike\n",
    "middling": "Machop\nAbility: Guts\nLevel: 40\nEVs: 252 Atk\n- Brick Break\n",
    "weak": "Magikarp\nAbility: Swift Swim\nLevel: 5\nEVs: 4 HP\n- Splash\n",
}
GAME = "pokemon:gen8ubers"


def backup(teams, format="gen8ubers"):
    return "".join(f"=== [{format}] {name} ===\n\n{text}\n\n" for name, text in teams.items())


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, "utf-8")


def species(pool):
    return {name: packed.partition("|")[0] for name, packed in pool.items()}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write({f"pool/{name}.txt": text for name, text in TEAMS.items()})


def test_a_folder_and_a_backup_give_the_same_pool():
    write({"backup.txt": backup(TEAMS)})
    game = make_game(f"{GAME},team=pool,opponent_team=backup.txt")
    assert game.pools[0] == game.pools[1] and game.player_seat is None
    assert species(game.pools[0]) == {"middling": "Machop", "strong": "Mewtwo", "weak": "Magikarp"}


def test_a_folder_may_hold_folders_backups_and_what_is_no_team():
    litter = ("README.md", "LICENSE", ".DS_Store", ".git/config", "weak.txt~", "old/desktop.ini")
    write({f"pool/{name}": "Not a team." for name in litter})
    twins = backup({"Untitled": TEAMS["weak"]}) + backup({"Untitled": TEAMS["strong"]})
    write({"pool/old/weak": TEAMS["weak"], "pool/twins.txt": twins})
    names = ["middling", "old/weak", "strong", "twins/Untitled", "twins/Untitled (2)", "weak"]
    assert list(make_game(f"{GAME},team=pool").pools[0]) == names


def test_a_backups_teams_for_other_formats_are_left_out_with_a_warning(caplog):
    write({"all.txt": backup({"typo": "Mew\nAbilty: Synchronize"}, "gen9ou") + backup(TEAMS)})
    assert list(make_game(f"{GAME},team=all.txt").pools[0]) == list(TEAMS)
    assert caplog.messages == ["Using 3 of 4 teams in all.txt; the rest are gen9ou."]
    with pytest.raises(sparring.InputError, match="no team for gen8ou, only for gen8ubers, gen9ou"):
        make_game("pokemon:gen8ou,team=all.txt")


def test_each_seat_draws_evenly_and_by_the_deals_seed_alone():
    game, seeds = make_game(f"{GAME},team=pool"), keys(0, np.arange(9000))
    names = game.team_names(seeds)
    counts = Counter(map(tuple, names))
    assert len(counts) == 9 and all(abs(count - 1000) < 120 for count in counts.values())
    assert (game.team_names(seeds[::-7]) == names[::-7]).all()


def test_results_go_to_the_teams_that_fought():
    write({"rival.txt": TEAMS["middling"]})
    game = f"{GAME},team=pool,opponent_team=rival.txt"
    result = sparring.evaluate(game, "random", matches=24)
    middling, strong, weak = result.by_team
    assert (strong.team, strong.win_rate, weak.team, weak.win_rate) == ("strong", 1, "weak", 0)
    assert middling.matches + strong.matches + weak.matches == 24 and not result.paired
    assert [(tally.team, tally.wins) for tally in result.by_opponent_team] == [
        ("rival", result.wins)
    ]
    assert sparring.evaluate(game, "random", matches=24, slots=5).by_team == result.by_team
    text = format_evaluation(result)
    assert "\nwith the team " in text and "\nstrong " in text and "against the team" not in text


def test_players_that_swap_seats_swap_teams():
    printed = cli("eval", f"{GAME},team=pool", "random", "--matches", "40", "--json").stdout
    result = json.loads(printed)
    own, other = (
        {row["team"]: row for row in result[key]} for key in ("by_team", "by_opponent_team")
    )
    assert result["paired"] and all(
        own[name]["matches"] == other[name]["matches"] for name in TEAMS
    )
    assert own["weak"]["win_rate"] < 0.5 < own["strong"]["win_rate"]
    assert other["strong"]["win_rate"] < 0.5 < other["weak"]["win_rate"]


def test_a_name_that_the_output_cannot_encode_is_escaped():
    write({"backup.txt": backup({"Rain \N{UMBRELLA}": TEAMS["strong"], "Dry": TEAMS["middling"]})})
    words = ("eval", f"{GAME},team=backup.txt,turns=1", "random", "--matches", "12")
    assert "\nRain \\u2602 " in cli(*words, env=os.environ | {"PYTHONIOENCODING": "cp1252"}).stdout


def test_different_teams_of_one_name_are_not_added_up():
    write({"theirs.txt": backup({"weak": TEAMS["weak"], "strong": TEAMS["middling"]})})
    own, other = make_game(f"{GAME},team=pool,opponent_team=theirs.txt").pools
    assert (list(own), list(other)) == (
        ["middling", "strong (seat 0)", "weak"],
        ["weak", "strong (seat 1)"],
    )


def test_a_pool_of_one_is_a_single_team():
    write({"one/weak.txt": TEAMS["weak"]})
    game = make_game(f"{GAME},team=one,turns=2")
    assert game.teams == make_game(f"{GAME},team=pool/weak.txt").teams and game.teams[0]
    result = sparring.evaluate(game, "random", matches=2)
    assert result.by_team == [] and "by_team" not in result.as_json()


def test_one_question_to_showdown_names_every_bad_team(monkeypatch):
    bad = {"Fine": TEAMS["weak"], "Sleepy": TEAMS["strong"].replace("Psystrike", "Spore")}
    write({"pool/typo.txt": TEAMS["weak"].replace("EVs", "EV"), "bad.txt": backup(bad)})
    find_format("gen8ubers")
    asked, ask = [], engine.ask
    monkeypatch.setattr(engine, "ask", lambda *a, **k: asked.append(a) or ask(*a, **k))
    with pytest.raises(sparring.InputError) as refused:
        make_game(f"{GAME},team=pool,opponent_team=bad.txt")
    typo, illegal, reason = str(refused.value).split("\n")
    assert len(asked) == 1 and "typo.txt has a line that is not understood, line 4" in typo
    assert illegal.startswith(
        "The team 'Sleepy' at line 10 of bad.txt is not a legal [Gen 8] Ubers"
    )
    assert "Mewtwo can't learn Spore" in reason


def test_a_folder_without_teams_and_a_pool_in_place_of_one_team_are_refused():
    write({"empty/README.md": "Teams go here."})
    with pytest.raises(sparring.InputError, match="The folder empty has no team files"):
        make_game(f"{GAME},team=empty")
    with pytest.raises(sparring.InputError, match="pool holds several teams"):
        read_team("pool", find_format("gen8ubers"))


@pytest.mark.parametrize("option", ["team", "opponent_team"])
def test_a_pools_files_are_in_the_games_identity_and_go_to_a_cluster(option):
    game = make_game(f"{GAME},{option}=pool")
    digests = [of_game(game).digest, of_game(game).digest]
    for change in ({"pool/weak.txt": TEAMS["strong"]}, {"pool/new.txt": TEAMS["weak"]}):
        write(change)
        digests.append(of_game(game).digest)
    assert digests[0] == digests[1] and len(set(digests)) == 3
    sent = pack(Job("json:dumps", {}, reads=[game.name])).files
    assert {Path(path).stem for path in sent} == {*TEAMS, "new"}
