"""A bot's order means here what it means to Showdown's own reader."""

import json
import subprocess

import pytest
from pokemon.staging import pokemon
from support import need_program

from sparring.games.pokemon.battle.orders import read_order
from sparring.games.pokemon.battle.viewpoint import Viewpoint
from sparring.games.pokemon.showdown import dex, engine

# For each position, prints the request and Showdown's reading of each order, or null.
REFEREE = """
const [home, bench, foe, positions, orders] = JSON.parse(process.argv[1]);
const {Battle} = require(`${home}/dist/sim`);
console.log(JSON.stringify(positions.map(([gen, lead, turns]) => {
  const teams = {p1: {team: `${lead}]${bench}`}, p2: {team: foe}};
  const battle = new Battle({formatid: `gen${gen}anythinggoes`, seed: '1,2,3,4', ...teams});
  for (const turn of ['default', ...turns]) battle.makeChoices(turn, 'default');
  const side = battle.p1;
  const read = order => (side.clearChoice(), side.choose(order) ? side.getChoice() : null);
  return [structuredClone(side.activeRequest), orders.map(read)];
})));
"""
BENCH = f"{pokemon('Snorlax', 'splash')}]{pokemon('Toxapex', 'splash')}"
MEW = pokemon("Mew", "outrage,surf,conversion2,memento", tera="Fire")
POSITIONS = {
    "free": (9, MEW, []),
    "locked": (9, MEW, ["move outrage"]),
    "fainted": (9, MEW, ["move memento"]),
    "recharging": (9, pokemon("Mew", "hyperbeam"), ["move 1"]),
    "struggling": (9, pokemon("Mew", "splash", item="assaultvest"), []),
    "terastallized": (9, MEW, ["move 2 terastallize"]),
    "may dynamax": (8, MEW, []),
    "dynamaxed": (8, MEW, ["move 2 max"]),
    "z-move": (7, pokemon("Mew", "splash,surf", item="wateriumz"), []),
}
GIMMICKS = ("", " terastallize", " dynamax", " mega")
ORDERS = [
    *(f"move {number}{gimmick}" for number in range(1, 6) for gimmick in GIMMICKS),
    *("move", "move  1", "move fly", "move recharge", "move struggle", "move Conversion 2"),
    *("move outrage terastallize", "move 1 terastal", "move 2 max", "move 2 gigantamax"),
    *("move outrage +1", "move 2 1", "move 1 2", "move outrage 1 terastal", "move 2 zmove"),
    *("move Max Geyser", "move maxgeyser mega", "move maxflare", "move Hydro Vortex"),
    *("switch", "switch 1", "switch 2", "switch 3", "switch toxapex", "shift"),
]


@pytest.fixture(scope="module")
def on_showdown():
    need_program("node")
    foe = pokemon("Shuckle", "splash")
    given = json.dumps([str(engine.package()), BENCH, foe, [*POSITIONS.values()], ORDERS])
    printed = subprocess.check_output([engine.node(), "-e", REFEREE, given])
    return dict(zip(POSITIONS, json.loads(printed), strict=True))


@pytest.mark.parametrize("position", POSITIONS)
def test_an_order_has_the_effect_that_it_has_on_showdown(on_showdown, position):
    request, readings = on_showdown[position]
    meant = dict(zip(ORDERS, readings, strict=True))
    if position == "recharging":  # Showdown would ask again, with nothing else to choose.
        meant["move 1 dynamax"] = "move recharge"
    viewpoint = Viewpoint(dex.load(f"gen{POSITIONS[position][0]}"))
    viewpoint.set_request(request)

    def played(order):
        action = read_order(order, viewpoint)
        legal = action is not None and viewpoint.legal()[action]
        return meant[viewpoint.choose(action)] if legal else None

    assert {order: played(order) for order in ORDERS} == meant
    assert any(readings) and not all(readings)
