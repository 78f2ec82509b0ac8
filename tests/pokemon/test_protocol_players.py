"""`showdown:` players: bots that read the protocol themselves."""

import json
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pokemon import readers
from pokemon.staging import pokemon, staged
from support import cli

import sparring
from sparring.evaluation.identity import of_player
from sparring.registry import make_game, make_player
from sparring.support.trust import stored_in

pytestmark = pytest.mark.usefixtures("simulator")

GAME = "pokemon:gen9randombattle"
TEAM = [
    pokemon("Mew", "splash,thunderwave", tera="Fire"),
    pokemon("Snorlax", "splash", name="Big Sleeper"),
    pokemon("Toxapex", "splash"),
]
IDLE = [pokemon("Blissey", "splash")]


def reader(name):
    return f"showdown:pokemon.readers:{name}"


def scripted(*orders, opponent=IDLE):
    """Return the result of one battle, and the bot's calls as (lines, request)."""
    game = staged(TEAM, opponent, options=",turns=3")
    result = sparring.evaluate(game, reader(f"Scripted,orders={list(orders)}"), matches=1, seat=0)
    return result, made()[-1].calls


def made():
    return sys.modules[readers.__name__].MADE


def test_each_battle_has_one_instance_which_gets_each_of_its_lines_once():
    before = len(made())
    result = sparring.evaluate(f"{GAME},turns=6", reader("Scripted"), matches=4)
    bots = made()[before:]
    assert result.errors == 0 and len(bots) == 4
    sides = sorted({request["side"]["id"] for _, request in bot.calls}.pop() for bot in bots)
    assert sides == ["p1", "p1", "p2", "p2"]

    for bot in bots:
        heard = [line for lines, _ in bot.calls for line in lines]
        turns = [line for line in heard if line.startswith("|turn|")]
        assert heard[0] == "|gametype|singles" and turns == [f"|turn|{n}" for n in range(1, 7)]


def test_the_lines_of_a_wait_come_with_the_next_request():
    game = staged(TEAM, [pokemon("Mew", "uturn"), *IDLE], options=",turns=2")
    sparring.evaluate(game, reader("Scripted"), reader("Scripted"), matches=1, seat=0)
    lines = made()[-2].calls[2][0]
    assert [line.split("|")[1] for line in lines if "|p2a" in line] == ["move", "switch"]
    assert lines[-1] == "|turn|2" and not any(line.endswith("|") for line in lines if line != "|")


@pytest.mark.parametrize(
    ("order", "line"),
    [
        ("/choose move thunderwave", "|move|p1a: Mew|Thunder Wave"),
        ("/move 2|7", "|move|p1a: Mew|Thunder Wave"),
        ("move Thunder Wave terastallize", "|-terastallize|p1a: Mew|Fire"),
        ("/choose switch Big Sleeper", "|switch|p1a: Big Sleeper"),
        ("/switch 3", "|switch|p1a: Toxapex"),
    ],
)
def test_an_order_is_read_as_a_server_reads_it(order, line):
    _, calls = scripted("/choose default", order)
    assert any(each.startswith(line) for each in calls[2][0])


@pytest.mark.parametrize("order", ["/team 312", "/choose team 3", "/team 3, 1, 2|1"])
def test_team_preview_takes_a_team_order_and_no_other(order):
    _, calls = scripted("/choose move 2", order)
    assert calls[0][1]["teamPreview"] and calls[1][0][0].startswith("|error|[Invalid choice]")
    assert calls[2][1]["side"]["pokemon"][0]["ident"] == "p1: Toxapex"


def test_a_whole_team_order_takes_one_call():
    team = [pokemon("Zoroark", "splash", "illusion"), *TEAM]
    game = staged(team, IDLE, options=",turns=1")
    sparring.evaluate(game, reader("Scripted,orders=['/team 1432']"), matches=1, seat=0)
    _, (_, request) = made()[-1].calls
    order = [member["ident"][4:] for member in request["side"]["pokemon"]]
    assert order == ["Zoroark", "Toxapex", "Big Sleeper", "Mew"]


def test_a_hidden_trap_asks_again_with_a_new_request():
    trapper = [pokemon("Dugtrio", "splash", "arenatrap")]
    result, calls = scripted("/team 1", "/choose switch 2", opponent=trapper)
    (_, before), ((error,), after) = calls[1:3]
    assert result.errors == 0 and error.startswith("|error|[Unavailable choice]")
    assert "trapped" not in before["active"][0] and after["active"][0]["trapped"]


def test_the_tenth_illegal_order_in_a_row_forfeits():
    patient, _ = scripted("/team 1", *["/choose switch 1"] * 9)
    stubborn, calls = scripted("/team 1", *["/choose move surf"] * 10)
    assert (patient.draws, stubborn.forfeits, stubborn.reports[0]) == (1, 1, {"illegal_orders": 1})
    assert calls[-1][1] == calls[1][1] and "/choose move surf" in calls[-1][0][0]


@pytest.mark.parametrize("orders", [["/forfeit"], ["/team 1", "/forfeit"]])
def test_a_bot_may_give_up(orders):
    result, _ = scripted(*orders)
    assert (result.losses, result.forfeits) == (1, 0)


def test_a_fault_fails_its_match_and_a_hang_stops_the_job():
    (failure,) = sparring.evaluate(GAME, reader("Broken"), matches=1).failures
    assert "KeyError: 'oops'" in failure.reason and "readers.py:" in failure.reason
    assert "choose returned None" in scripted(None)[0].failures[0].reason
    with pytest.raises(sparring.Failure, match=r"Sleeper,timeout=0\.2 hung"):
        sparring.evaluate(GAME, reader("Sleeper,timeout=0.2"), matches=1)


def test_the_seed_fixes_a_bots_draws_for_any_slots_and_workers():
    def fingerprints(**options):
        bot = f"showdown:{readers.__file__}:Gambler"
        result = sparring.evaluate("pokemon:gen9ou,turns=8", bot, matches=4, seat=0, **options)
        return result.results.fingerprints[:, 0].tolist()

    state, first = random.getstate(), fingerprints(slots=1)
    assert random.getstate() == state and len(set(first)) == 4
    random.seed(1)
    assert fingerprints(slots=4) == first == fingerprints(workers=2)


def test_a_bot_plays_without_poke_env():
    script = f"""
import sys
sys.modules["poke_env"] = sys.modules["orjson"] = None
import sparring
print(sparring.evaluate("{GAME},turns=3", sys.argv[1], matches=2).draws)
"""
    command = [sys.executable, "-c", script, f"showdown:{readers.__file__}:Gambler"]
    assert subprocess.check_output(command, text=True) == "2\n"


def test_a_bots_identity_covers_its_code_and_what_it_reads_when_made(tmp_path):
    code, book = tmp_path / "bot.py", tmp_path / "book.txt"
    book.write_text("1")
    source = f"class Bot:\n  choose = print\n  def __init__(self): open({str(book)!r}).close()\n"

    def digest(path, text):
        path.write_text(text)
        return of_player(make_player(f"showdown:{code}:Bot", make_game(GAME)), named=True).digest

    first = digest(code, source)
    assert digest(code, source) == first
    assert len({first, digest(book, "2"), digest(code, f"{source}# Edited.")}) == 3


def test_a_bot_that_somebody_elses_folder_names_needs_trust(tmp_path):
    code = Path(shutil.copy(readers.__file__, tmp_path / "theirs.py"))
    with stored_in(str(tmp_path)), pytest.raises(sparring.InputError, match="--trust"):
        make_player(f"showdown:{code}:Gambler", make_game(GAME))


@pytest.mark.parametrize(
    ("game", "player", "message"),
    [
        (GAME, "showdown:json:JSONDecoder", r"not a class with a method choose\(lines, request\)"),
        (GAME, reader("Scripted,depth=2"), "unexpected keyword argument 'depth'"),
        ("rps", reader("Scripted"), "plays only Pokémon"),
    ],
)
def test_a_wrong_bot_says_why(game, player, message):
    with pytest.raises(sparring.InputError, match=message):
        make_player(player, make_game(game))


def test_the_listing_names_the_kind():
    assert "showdown:MODULE:CLASS" in json.loads(cli("games", "--json").stdout)["players"]
