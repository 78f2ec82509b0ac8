"""Holds what a side knows to the simulator's own state, in battles of random choices.

For a longer run than the tests': python tests/pokemon/true_states.py BATTLES [FORMAT ...]
"""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

from sparring.games.pokemon.battle.knowledge import Knowledge
from sparring.games.pokemon.battle.sides import types_of
from sparring.games.pokemon.showdown import dex, engine
from sparring.games.pokemon.showdown.formats import find_format

RANDOM_BATTLES = [f"gen{gen}randombattle" for gen in range(1, 10)]
ANY_SETS = [f"gen{gen}customgame" for gen in range(1, 10)]
# The protocol's names for volatile conditions, where the simulator's are different.
VOLATILES = {
    "charging": "twoturnmove",
    **{f"perish{count}": "perishsong" for count in range(4)},
    **{f"stockpile{count}": "stockpile" for count in range(4)},
    **{
        f"{ability}{stat}": ability
        for ability in ("protosynthesis", "quarkdrive")
        for stat in ("atk", "def", "spa", "spd", "spe")
    },
}
# The simulator keeps these outside a Pokémon's volatile conditions.
NOT_VOLATILES = ("itemlost", "slowstart", "fallen", "mimic", "autotomize")


def battles(formats, count, first=0):
    """Yield each battle's format and seed, and the new lines and the state at each pause."""
    script, simulator = Path(__file__).with_suffix(".js"), engine.package() / "dist" / "sim"
    command = [engine.node(), script, simulator, engine.SCRIPTS / "shortcuts.js", first, count]
    with subprocess.Popen([*map(str, command), *formats], stdout=subprocess.PIPE) as child:
        yield from map(json.loads, child.stdout)
    assert child.returncode == 0


def claims(data, knowledge, state):
    """Yield (what, the claim, whether it is true, the truth) for all that is known."""
    yield "weather", knowledge.weather, knowledge.weather == state["weather"], state["weather"]
    for name in knowledge.fields:
        yield "field", name, name in state["fields"], state["fields"]
    for side, real in zip(knowledge.sides, state["sides"], strict=True):
        for name, layers in side.conditions.items():
            yield "hazard", name, real["conditions"].get(name) == layers, real["conditions"]
        fainted = sum(member["hp"] == 0 for member in real["team"])
        yield "fainted", side.fainted, side.fainted == fainted, fainted
        yield "size", side.size, side.size == len(real["team"]), len(real["team"])
        if not real["illusion"]:
            for seen in side.team:
                yield from _of_member(data, seen, side, real)
            if side.active and side.active.hp:
                yield from _of_active(data, side, real["active"])


def _of_member(data, seen, side, state):
    if not seen.name:
        bases = [data.base_of(species) for species in state["previewed"]]
        yield "preview", seen.species, data.base_of(seen.species) in bases, bases
        return
    real = next(member for member in state["team"] if member["name"] == seen.name)
    yield "species", seen.species, seen.species == real["species"], real["species"]
    if not real["hp"]:
        yield "hp", seen.hp, seen.hp == 0, 0
        return
    # Regenerator heals out of sight, so the HP of one that has left is that with which it left.
    healed = seen is not side.active and real["hp"] > seen.hp > 0 and real["regenerated"]
    yield "hp", seen.hp, healed or abs(seen.hp - real["hp"]) <= 1 / 48, real["hp"]
    for name in ("level", "status", "tera", "ability", "item"):
        if (claim := getattr(seen, name)) is not None:
            yield name, claim, claim == real[name], real[name]
    for move in seen.moves:
        yield "move", move, move in real["moves"], real["moves"]


def _of_active(data, side, real):
    active, model = side.state, side.state.copied or side.active
    yield "active", side.active.name, side.active.name == real["name"], real["name"]
    yield "boosts", active.boosts, active.boosts == real["boosts"], real["boosts"]
    yield "transformed", bool(active.copied), bool(active.copied) == real["transformed"], real
    species = active.forme or model.species
    same = data.species(species)["stats"] == data.species(real["species"])["stats"]
    yield "forme", species, same, real["species"]
    types = types_of(data, side)
    yield "types", types, set(types) == set(real["types"]), real["types"]
    if ability := side.ability:
        yield "ability now", ability, ability == real["ability"], real["ability"]
    for move in model.moves if active.copied else ():
        yield "copied move", move, move in real["moves"], real["moves"]
    if move := active.last_move:
        yield "last move", move, move in data.moves or move == "recharge", "a move"
    for name in active.volatiles:
        if not name.startswith(NOT_VOLATILES):
            yield (
                "volatile",
                name,
                VOLATILES.get(name, name) in real["volatiles"],
                real["volatiles"],
            )


def compare(formats, count, first=0):
    """Return how many claims of each kind were checked, and each battle's first false ones."""
    checked, false = Counter(), []
    for format, seed, pauses in battles(formats, count, first):
        data = dex.load(find_format(format).mod)
        knowledge, wrong = Knowledge(data), {}
        for told, state in pauses:
            knowledge.read(told)
            for what, claim, true, truth in claims(data, knowledge, state):
                checked[what] += 1
                if not true and what not in wrong:
                    wrong[what] = f"{format}, seed {seed}: {what} {claim!r}, not {truth!r}\n{told}"
        false += wrong.values()
    return checked, false


if __name__ == "__main__":
    checked, false = compare(sys.argv[2:] or RANDOM_BATTLES + ANY_SETS, int(sys.argv[1]))
    print(*false, f"{checked.total():,} claims, {len(false)} false", sep="\n\n")
    sys.exit(bool(false))
