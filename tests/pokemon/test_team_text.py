"""The ways in which a team is written. One Node process reads them all, without the validator."""

import json
import subprocess

import pytest
from support import need_program

from sparring.games.pokemon.showdown import engine

TEAM = """Snorlax @ Leftovers
Ability: Thick Fat
EVs: 252 HP / 252 Atk / 4 SpD
Adamant Nature
- Body Slam
- Rest

Urshifu-Rapid-Strike (F) @ Choice Band
Ability: Unseen Fist
Shiny: Yes
IVs: 0 SpA
- Surging Strikes
"""
FIRST = "Snorlax||Leftovers|ThickFat|BodySlam,Rest|Adamant|252,252,,,4,|||||"
SECOND = "Urshifu-Rapid-Strike||ChoiceBand|UnseenFist|SurgingStrikes|||F|,,,0,,|S||"
PACKED = f"{FIRST}]{SECOND}"
SETS = [
    {
        **{"species": "Snorlax", "item": "Leftovers", "ability": "Thick Fat", "nature": "Adamant"},
        **{"evs": {"hp": 252, "atk": 252, "spd": 4}, "moves": ["Body Slam", "Rest"]},
    },
    {
        **{"species": "Urshifu-Rapid-Strike", "item": "Choice Band", "ability": "Unseen Fist"},
        **{"gender": "F", "shiny": True, "ivs": {"spa": 0}, "moves": ["Surging Strikes"]},
    },
]
SPELLINGS = {
    "plain": TEAM,
    "backup's title": f"=== [gen8ubers] Folder/Mine ===\n\n{TEAM}",
    "title and footer": f"Trick Room\n==========\n\n{TEAM}\nMade for the summer league\n",
    "code fence": f"```\n{TEAM}```\n",
    "comments": f"# Around (Mew)\n\n{TEAM}".replace("- Rest", "// beats (Mew)\n- Rest"),
    "set in comments": f"# Mew @ Leftovers\n# - Psychic\n\n{TEAM}",
    "note": TEAM.replace("- Rest", "- Rest\nKeep it for late in the game"),
    "double spacing": TEAM.replace("\n", "  \n\n\t"),
    "no blank line": TEAM.replace("\n\n", "\n"),
    "rule between sets": TEAM.replace("\n\n", "\n---\n"),
    "case": TEAM.replace("Ability:", "ability :").replace("Nature", "NATURE"),
    "word processor": TEAM.replace("- ", "\N{EN DASH} ").replace(" ", "\N{NO-BREAK SPACE}"),
    "tight": TEAM.replace(" @ ", "@").replace(" / ", "/").replace("- ", "-"),
    "old labels": TEAM.replace("Ability", "Trait").replace("- ", "~ ").replace("SpD", "SDef"),
    "long stat names": TEAM.replace("Atk", "Attack").replace("SpD", "Sp. Def"),
    "nature explained": TEAM.replace("Nature", "Nature (+Atk, -SpA)"),
    "empty move slots": TEAM.replace("- Rest", "- Rest\n- \n-"),
    "newer teambuilder": TEAM.replace(
        " @ Leftovers\nAbility: Thick Fat", "\n[Thick Fat] @ Leftovers"
    )
    .replace("252 Atk / 4 SpD\nAdamant Nature", "252+ Atk / - SpA / 4 SpD")
    .replace("Shiny: Yes", "Shiny"),
    "packed": f"\n{PACKED}\n",
    "packed, a set a line": PACKED.replace("]", "]\n"),
    "packed backup": f"gen8ubers]Folder/Mine|{PACKED}",
    "JSON": json.dumps(SETS),
    "indented JSON in a fence": f"```json\n// Mine\n{json.dumps(SETS, indent=2)}\n```",
}
NICKNAMES = [
    *("#1 Fan", "~Luna~", "-Dash-", "// TODO", "[Boss]", "{Curly}", "Mother Nature", "Level: 5"),
    *("Mew@home", "a @ b", "Big (M)", "Tom (Mew)", ":(", "=== ace", "---", "* Star", "ねむい 💤"),
]
POOLS = {
    "backup": f"=== [gen8ubers] a ===\n\n{TEAM}\n\n=== [gen8ubers] Folder/b ===\n\n{TEAM}",
    "no first title": f"{TEAM}===b===\n{TEAM}",
    "titles that name a species": f"=== Sun (Mew) ===\n{TEAM}=== Snorlax\n{TEAM}",
    "an empty team and a note": f"=== [gen8] a ===\n\n=== b ===\n{TEAM}" * 2 + "=== End ===\nBye",
    "packed": f"{PACKED}\n{PACKED}",
    "packed backup": f"gen8ubers]a|{PACKED}\ngen8]empty|\ngen8ubers]Folder/b|{PACKED}",
    "a form for each": f"=== a ===\n{PACKED}\n=== b ===\n{json.dumps(SETS)}",
}
REFUSALS = {
    TEAM.replace("252 Atk", "252 Atak"): "line 3",
    TEAM.replace("Ability: Thick", "Abilty: Thick"): "line 2",
    TEAM.replace("EVs:", "EV:"): "line 3",
    TEAM.replace("Adamant Nature", "Adamant"): "line 4",
    TEAM.replace("- Rest", "Rest"): "line 6",
    TEAM.replace("Shiny: Yes", "Level: fifty"): "line 10",
    f"- Rest\n{TEAM}": "line 1",
    f"=== a ===\n{TEAM}\n=== b ===\n- Rest\n{TEAM}": "line 16",
    PACKED[:-20]: "fields missing",
    json.dumps(SETS)[:-5]: "not a team in JSON",
    json.dumps([SETS[0] | {"level": "n/a"}]): '"n/a" stands where',
    '[{"species": "Mew"}]': 'list of "moves"',
}
_READ_ALL = """
const {readTeams} = require(process.argv[1]);
const {Teams} = require(process.argv[2]);
console.log(JSON.stringify(JSON.parse(require('fs').readFileSync(0, 'utf8')).map(
  text => readTeams(text).map(team => team.unreadable ?? Teams.pack(team.sets)).join('\\n'),
)));
"""


def nicknamed(name):
    return TEAM.replace("Snorlax", f"{name} (Snorlax)").replace(
        "Urshifu-Rapid-Strike", f"{name} (Urshifu-Rapid-Strike)"
    )


@pytest.fixture(scope="module")
def read():
    need_program("node")
    texts = [*SPELLINGS.values(), *POOLS.values(), *map(nicknamed, NICKNAMES), *REFUSALS]
    command = [engine.node(), "-e", _READ_ALL, engine.SCRIPTS / "teams.js"]
    output = subprocess.check_output(
        [*command, engine.package() / "dist" / "sim"], input=json.dumps(texts).encode()
    )
    return dict(zip(texts, json.loads(output), strict=True))


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_team(read, spelling):
    assert read[SPELLINGS[spelling]] == PACKED


@pytest.mark.parametrize("spelling", POOLS)
def test_a_file_may_hold_several_teams(read, spelling):
    assert read[POOLS[spelling]].split("\n") == [PACKED, PACKED]


@pytest.mark.parametrize("name", NICKNAMES)
def test_a_nickname_changes_nothing_else(read, name):
    expected = PACKED.replace("Snorlax|", f"{name}|Snorlax")
    expected = expected.replace("Urshifu-Rapid-Strike|", f"{name}|UrshifuRapidStrike")
    assert read[nicknamed(name)] == expected


@pytest.mark.parametrize("text", REFUSALS, ids=REFUSALS.values())
def test_what_would_be_lost_without_a_word_is_refused(read, text):
    assert REFUSALS[text] in read[text]
