"""The text that people and language models play from."""

import re
from collections import Counter

import numpy as np
import pytest
from pokemon.staging import Stage, pokemon

import sparring
from sparring.core.arena import Arena
from sparring.evaluation.schedules import pair_up
from sparring.games.pokemon import text
from sparring.games.pokemon.showdown import dex
from sparring.games.pokemon.text import history, narration, words
from sparring.games.pokemon.text.glossary import description
from sparring.registry import make_game
from sparring.support.errors import InputError

pytestmark = pytest.mark.usefixtures("simulator")

RANDOM = "gen9randombattle"
BLISSEY = pokemon("Blissey", "splash,seismictoss", "naturalcure")
SNORLAX = pokemon("Snorlax", "splash,bodyslam", "thickfat")
# Lines that are no event.
BOOKKEEPING = {
    *("", "gametype", "player", "gen", "tier", "rule", "teamsize", "start", "turn", "upkeep"),
    *("clearpoke", "poke", "teampreview", "win", "tie"),
}
CODES = {"atk", "def", "spa", "spd", "spe", "brn", "par", "psn", "tox", "slp", "frz", "fnt", "nopp"}
HIT = re.compile(r"(Your|Their) [^.]+ used ([^.(]+)\. (?:It was [a-z ]+\. )?[^.]+ lost (\d+)% \(")


def decisions(format, matches, turns, every):
    """Play at random; return some of seat 0's texts, each with what came next, and its views."""
    game, kept, views = make_game(f"pokemon:{format},turns={turns},detail=full"), [], {}

    def look(turn, actions):
        for slot in turn.slots if turn.seat == 0 else ():
            view = turn.table.viewpoint(0, slot)
            views[view] = views.get(view, -1) + 1
            if views[view] % every == 0:
                kept.append((turn.table.text(0, slot), view, len(text.events(view))))

    schedule = pair_up(game, "random", "random", 0).schedule(2 * np.arange(matches), 5)
    with Arena(game, schedule, seed=5, slots=matches, on_turn=look) as arena:
        assert not arena.play().failed.any()
    return [(said, " ".join(text.events(view)[at:][:8])) for said, view, at in kept], list(views)


def leaked_ids(said, data):
    names = {**{key: move["name"] for key, move in data.moves.items()}, **data.items}
    names |= data.abilities | {key: species["name"] for key, species in data.all_species.items()}
    ids = {key for key, name in names.items() if key != name.lower()} - {"supereffective"}
    made_up = "protosynthesis|quarkdrive|itemlost|mustrecharge|partiallytrapped|lockedmove"
    marks = rf"\b(?:{made_up}|[a-z]{{4,}}\d|p[12]a?:|None|(?:move|item|ability): )\w*|[][{{}}|]"
    plain = re.findall(r"(?<![\w'-])[a-z]+", said)
    return {*re.findall(marks, said), *(ids | CODES).intersection(plain)}


@pytest.mark.parametrize("format", [*(f"gen{n}randombattle" for n in range(1, 10)), "gen9ou"])
def test_every_event_is_narrated_and_no_id_leaks(format):
    seen, views = decisions(format, matches=3, turns=40, every=8)

    told = [said for said, _ in seen] + [line for view in views for line in text.events(view)]
    lines = "\n".join(message for view in views for message in view.messages).split("\n")
    kinds = Counter(line.split("|")[1] for line in lines if line.startswith("|"))
    assert kinds["move"] > 60
    assert set(kinds) - set(narration.TELLERS) <= BOOKKEEPING
    assert not leaked_ids("\n".join(told), views[0].dex)


def test_every_condition_that_a_move_begins_has_a_name():
    data = dex.load("gen9")
    keys = ("volatileStatus", "sideCondition", "weather", "terrain", "pseudoWeather", "status")
    begun = {move[key] for move in data.moves.values() for key in keys if key in move}
    begun |= {"protosynthesisatk", "quarkdrivespe", "fallen3", "perish2", "stockpile1"}
    assert leaked_ids("protosynthesisatk spa raindance", data) == {
        *("protosynthesisatk", "spa", "raindance")
    }
    assert not leaked_ids(" ".join(words.effect(data, key) for key in begun), data)


@pytest.mark.parametrize("generation", range(1, 10))
def test_no_description_has_a_code(generation):
    data = dex.load(f"gen{generation}")
    said = [description(data, kind, key) for kind, x in data.descriptions.items() for key in x]
    assert not (CODES - {"atk", "def"}) & set(re.findall(r"\w+", " ".join(said).lower()))


def test_hits_fall_within_the_estimates_and_the_likely_first_moves_first():
    inside, first = [], []
    for said, then in decisions(RANDOM, matches=10, turns=30, every=1)[0]:
        own, _, theirs = said.partition("Your moves against")[2].partition("Their moves against")
        if hit := HIT.match(then):
            listed = own if hit[1] == "Your" else theirs
            estimate = rf"^- {re.escape(hit[2])}(?::| \().*? Damage (\d+)-(\d+)%"
            if (span := re.search(estimate, listed, re.M)) and "It hit" not in then:
                inside.append(int(span[1]) - 2 <= int(hit[3]) <= int(span[2]) + 2)
        order = re.search("priority: (you|they) likely", said)
        mover = re.match(r"(Your|Their) [^.]+ used ([^.(]+)\.", then)
        if order and mover and not re.search(f"priority -|- {mover[2]}.*priority", own + theirs):
            first.append((order[1] == "you") == (mover[1] == "Your"))
    assert len(inside) > 30 and np.mean(inside) > 0.9
    assert len(first) > 30 and np.mean(first) > 0.9


def test_causes_are_named():
    setter = pokemon("Tyranitar", "stealthrock,protect", "sandstream", "leftovers")
    tusk = pokemon("Great Tusk", "doubleedge", "protosynthesis", "boosterenergy")
    stage = Stage([pokemon("Mew", "seismictoss", "synchronize"), tusk], [setter])
    stage.play("Seismic Toss", "Stealth Rock")
    stage.play("Seismic Toss", "Protect")
    stage.play("switch to Great Tusk", "Stealth Rock")
    stage.play("Double-Edge", "Stealth Rock")

    told = text.events(stage.view(0))
    for sentence in (
        "Sandstorm began (their Tyranitar's Sand Stream).",
        "Stealth Rock went up on your side.",
        "Your Mew lost 6% to sandstorm (94% left).",
        "Their Tyranitar healed to 79% (Leftovers).",
        "Their Tyranitar's Protect blocked it.",
        "Your Great Tusk lost 3% to Stealth Rock (97% left).",
        "Your Great Tusk's Booster Energy was used up.",
        "Your Great Tusk now has Protosynthesis (Attack x1.3).",
    ):
        assert sentence in told
    assert any(re.match(r"Your Great Tusk lost \d+% to recoil", sentence) for sentence in told)


@pytest.mark.parametrize(
    ("move", "item", "shown", "format"),
    [
        ("Rain Dance", "", "rain", "gen9ubers"),
        ("Rain Dance", "damprock", "rain", "gen9ubers"),
        ("Reflect", "lightclay", "Reflect", "gen9ubers"),
        ("Grassy Terrain", "terrainextender", "Grassy Terrain", "gen9ubers"),
        ("Trick Room", "", "Trick Room", "gen9ubers"),
        ("Tailwind", "", "Tailwind", "gen9ubers"),
        ("Tailwind", "", "Tailwind", "gen4ubers"),
        ("Light Screen", "", "Light Screen", "gen2ubers"),
    ],
)
def test_an_effect_ends_when_the_text_says(move, item, shown, format):
    setter = pokemon("Mew", f"splash,{move}", "synchronize", item)
    stage, own, foe = Stage([setter], [BLISSEY], format=format), [], []
    stage.play(move, "Splash")
    pattern = rf"{shown} \((\d) turns? left(?:, or (\d) with)?"
    while left := re.search(pattern, stage.text(0)):
        own.append(left.groups())
        foe.append(re.search(pattern, stage.text(1)).groups())
        stage.play("Splash", "Splash")

    true = [str(turns) for turns in range(len(own), 0, -1)]
    assert len(own) >= 2 and own == [(turns, None) for turns in true]
    assert all(turns in guesses for turns, guesses in zip(true, foe, strict=True))


def test_speeds_allow_for_stages_paralysis_tailwind_and_trick_room():
    def speeds():
        return re.search("Speed now: (.*)", stage.text(0))[1]

    mew = pokemon("Mew", "agility,trickroom,thunderwave,splash", "noguard")
    stage = Stage([mew], [pokemon("Blissey", "splash,tailwind")], format=RANDOM)
    assert speeds().startswith("yours 257, theirs about 167. ")
    assert stage.view(1).team[0]["stats"]["spe"] == 167
    stage.play("Splash", "Tailwind")
    assert speeds() == "yours 257, theirs about 334. At equal priority: they likely move first."
    stage.play("Thunder Wave", "Splash")
    assert speeds() == "yours 257, theirs about 167. At equal priority: you likely move first."
    stage.play("Agility", "Splash")
    stage.play("Trick Room", "Splash")
    assert speeds().startswith("yours 514, theirs about 83. Trick Room")
    assert speeds().endswith("they likely move first.")


def test_two_different_moves_rule_out_a_choice_item():
    def guessed():
        return re.search("Guess: .*", stage.text(0))[0]

    foe = pokemon("Mabosstiff", "crunch,playrough", "stakeout")
    stage = Stage([pokemon("Avalugg", "splash", "owntempo")], [foe], format=RANDOM)
    stage.play("Splash", "Crunch")
    past = history.history_of(stage.view(0)).clues.of(1, "Mabosstiff")
    assert "Choice" in guessed() and not past.contradictions("stakeout", "choiceband")
    assert past.contradictions("stakeout", "lifeorb")
    stage.play("Splash", "Play Rough")
    stage.text(0)
    assert past.contradictions("stakeout", "choiceband")


@pytest.mark.parametrize(("item", "speed"), [("choicescarf", 340), ("choiceband", 227)])
def test_the_order_of_moves_tells_a_choice_scarf(item, speed):
    foe = pokemon("Mabosstiff", "playrough", "stakeout", item)
    stage = Stage([pokemon("Mew", "tackle", "synchronize")], [foe], format=RANDOM)
    assert "yours 257, theirs about 227, or 340 with Choice Scarf (" in stage.text(0)
    stage.play("Tackle", "Play Rough")
    assert f"yours 257, theirs about {speed}. " in stage.text(0)


def test_a_wish_that_fails_is_not_awaited():
    stage = Stage([pokemon("Mew", "wish")], [BLISSEY])
    stage.play("Wish", "Splash")
    assert "Wish heals at the end of turn 2" in stage.text(1)
    stage.play("Wish", "Splash")
    assert "Wish heals" not in stage.text(1)


def texts(own, foes, **options):
    stage = Stage(own, foes, **options)
    stage.play("Splash", "Splash")
    stage.play(None, stage.legal(1)[1])  # Chosen, and not yet played.
    return [text.describe(stage.view(0), detail) for detail in text.DETAILS]


@pytest.mark.parametrize("format", [RANDOM, "gen9ubers"])
def test_the_text_does_not_change_with_the_hidden_set(format):
    plain = pokemon("Garchomp", "splash,earthquake", "sandveil", tera="Fire")
    other = pokemon("Garchomp", "splash,fireblast", "roughskin", "rockyhelmet", tera="Ice")
    other = other.replace("85,85,85", "252,0,0")
    bench = pokemon("Snorlax", "rest", "immunity", "leftovers") if "ubers" in format else BLISSEY
    own = [BLISSEY, SNORLAX]
    seen = texts(own, [plain, SNORLAX], format=format)
    assert seen == texts(own, [other, bench], format=format)
    assert seen != texts(own, [SNORLAX, plain], format=format)


def test_an_illusion_reads_as_the_pokemon_that_it_copies():
    zoroark = pokemon("Zoroark", "splash,nastyplot", "illusion", level=80)
    faster = [pokemon("Jolteon", "splash", "voltabsorb")]
    disguised = texts(faster, [zoroark, SNORLAX], format=RANDOM)
    assert disguised == texts(faster, [SNORLAX, zoroark], format=RANDOM)
    assert "Zoroark" not in "".join(disguised)


def test_each_level_says_more_and_descriptions_are_of_the_generation():
    mew = pokemon("Mew", "splash,explosion", "synchronize", "leftovers", tera="Fire")
    lapras = pokemon("Lapras", "freezedry", "waterabsorb", tera="Ghost")
    brief, normal, full = texts([mew, lapras], [SNORLAX], format=RANDOM)
    described = dex.load("gen9").descriptions

    assert "Tera type Ghost" in brief and "Defense 217, Sp. Atk 227" in brief
    assert "Damage" not in brief and "Guess" not in brief
    assert described["items"]["leftovers"] in normal
    assert described["abilities"]["waterabsorb"] in normal
    assert described["moves"]["freezedry"] not in normal and described["moves"]["freezedry"] in full
    assert normal.startswith("Turn 2: your Mew against their Snorlax.\n")
    assert dex.load("gen4").descriptions["moves"]["explosion"] != described["moves"]["explosion"]


def test_generation_1_has_guesses_for_its_own_species_and_no_abilities():
    said = texts(
        [pokemon("Mew", "splash,surf")],
        [pokemon("Poliwag", "splash,surf")],
        format="gen1randombattle",
    )
    assert "Blizzard (guess" in said[1] and "bility" not in said[2] and "Absorb" not in said[2]


def test_the_chronicle_reads_each_line_once(monkeypatch):
    read = []
    monkeypatch.setattr(history, "sentence", lambda parts, *_: read.append(parts) or "Said.")
    stage = Stage([BLISSEY], [SNORLAX])
    for _ in range(5):
        stage.play("Splash", "Splash")
        moment, events = stage.table.chronicle(0, 0)
    lines = [x for x in "\n".join(stage.view(0).messages).split("\n") if x.startswith("|")]
    assert (moment, len(events), len(read)) == ("Turn 6", len(lines), len(lines))


def test_detail_changes_nothing_for_an_agent():
    games = [make_game(f"pokemon:{RANDOM},turns=9{option}") for option in ("", ",detail=brief")]
    played = [sparring.evaluate(game, "zoo:pokemon-general", "random", matches=2) for game in games]
    assert games[0].space(0) == games[1].space(0)
    assert played[0].stats == played[1].stats
    assert games[0].training_variants()[0] == games[1].training_variants()[0]
    with pytest.raises(InputError, match="brief"):
        make_game("pokemon,detail=short")


def test_a_choice_item_that_every_set_holds_is_said_to_lock_its_move():
    ditto = pokemon("Ditto", "splash", "limber", "choicescarf")
    stage = Stage([BLISSEY], [ditto], format=RANDOM)
    stage.play("Splash", "Splash")
    assert "likely locked into Splash" in stage.text(0)
    assert "likely locked" not in stage.text(1)


def test_the_level_of_detail_is_no_other_game_for_an_agent(caplog):
    game = f"pokemon:{RANDOM},detail=brief"
    assert sparring.evaluate(game, "zoo:pokemon-general", matches=1).errors == 0
    assert "was trained on" not in caplog.text
