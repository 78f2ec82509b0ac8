"""Plays battles on the compiled engine, replays them on Showdown, and compares every decision."""

import json
import subprocess
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sparring.core.game import RUNNING
from sparring.core.seeds import uniforms
from sparring.games.pokemon.battle.viewpoint import Viewpoint
from sparring.games.pokemon.showdown import engine
from sparring.games.pokemon.simulator import batch
from sparring.games.pokemon.simulator.dex import names as n
from sparring.games.pokemon.simulator.dex import tables
from sparring.games.pokemon.simulator.protocol import Reader
from sparring.games.pokemon.simulator.records.state import Battle
from sparring.games.pokemon.simulator.table import knowledge_of, observations_of, teams_of

TURNS = 1000
TIMED = "bound disable encore heal_block magnet_rise rampage stall taunt throat_chop yawn"
COUNTED = (
    "confusion substitute protect_odds toxic slow_start fallen paradox disguise choice last_move "
    "charging turns actions transformed failed_before"
)
FLAGS = (
    "loves charged cursed destiny_bond flash_fire glaive_rush seeded recharging no_retreat "
    "salt_cure shackled loafing"
)


class Played(NamedTuple):
    seed: int
    states: np.ndarray  # At each decision, with the choices made there, and at the end.
    waiting: np.ndarray  # [decisions + 1, 2]


def raw(records):
    """NumPy compares and joins records field by field, which is slow."""
    return records.view(f"V{records.itemsize}")


def advance(battles):
    """Play on each battle whose sides have chosen, and return the status and who is waiting."""
    status, waiting = np.full(len(battles), RUNNING, np.int8), np.zeros((len(battles), 2), bool)
    batch.advance(battles, status, waiting, np.zeros((len(battles), 2), np.int8), TURNS)
    return status, waiting


def play(seeds, policies):
    """Play a battle for each seed. A policy gives weights for (observations, legal actions)."""
    seeds = np.array(seeds, np.uint64)
    battles, live = Battle.zeros(len(seeds)), np.arange(len(seeds))
    batch.deal(battles, live, seeds, teams_of(seeds))
    history = []
    while len(live):
        status, waiting = advance(battles)
        for seat, policy in enumerate(policies):
            rows = np.flatnonzero(waiting[:, seat])
            known = knowledge_of(battles, seat, rows)
            if len(rows):
                sums = policy(observations_of(known), batch.legal(known)).cumsum(axis=1)
                draws = uniforms(seeds[live[rows]], 2**43 + 2 * len(history) + seat) * sums[:, -1]
                battles["sides"]["choice"][rows, seat] = (sums <= draws[:, None]).sum(axis=1)
        history.append((live, raw(battles), waiting))
        live, battles = live[status == RUNNING], raw(battles)[status == RUNNING].view(Battle.dtype)
    owners, states, waits = (np.concatenate(part) for part in zip(*history, strict=True))
    return [
        Played(int(seed), states[owners == i].view(Battle.dtype), waits[owners == i])
        for i, seed in enumerate(seeds)
    ]


def at_random(observations, legal):
    """Switches are rarer than under a uniform choice, so that moves have time to act."""
    return legal * np.array([4] * 4 + [0.4] * 4 + [0.6] * 6)


def true_state(states):
    """Return a name and a column for each part of the state, in the order of referee.js."""
    columns = [(key, states[key]) for key in ["turn", "weather", "weather_turns", "terrain"]]
    columns += [(key, states[key]) for key in ("terrain_turns", "trick_room")]
    for number in range(12):
        mon = states["pokemon"][:, number]
        own = {
            **{"species": mon["species"], "hp": mon["hp"], "full_hp": mon["stats"][:, 0]},
            **{"status": mon["status"], "sleep": mon["sleep"] * (mon["status"] == n.SLEEP)},
            **{key: mon[key] for key in ("item", "terastallized", "hits_taken")},
            **{"stats": mon["stats"][:, 1:], "moves": mon["moves"], "pp": mon["pp"]},
        }
        columns += [(f"pokemon {number} {key}", column) for key, column in own.items()]
    for seat in range(2):
        side = states["sides"][:, seat]
        keys = ("order", "conditions", "wish", "future_by", "healing_wish")
        columns += [(f"side {seat} {key}", side[key]) for key in keys]
        mon = states["pokemon"][np.arange(len(states)), side["order"][:, 0]]
        now = mon["now"]
        own = {"ability": mon["ability"], "types": mon["types"], "stages": now["stages"][:, 1:]}
        own |= {key: now[key] for key in f"{TIMED} {COUNTED}".split()}
        own |= {key: now[key] != 0 for key in FLAGS.split()}
        own["toxic"] = now["toxic"] * (mon["status"] == n.TOXIC)
        columns += [(f"active {seat} {k}", (x.T * ~mon["fainted"]).T) for k, x in own.items()]
    return [(name, column.reshape(len(states), -1)) for name, column in columns]


def differing_fields(ours, theirs, path=""):
    if ours.dtype.names:
        keys = ours.dtype.names
        return [x for k in keys for x in differing_fields(ours[k], theirs[k], f"{path}.{k}")]
    places = np.argwhere(np.atleast_1d(ours != theirs))[:2]
    ours, theirs = np.atleast_1d(ours), np.atleast_1d(theirs)
    return [f"{path}{at}: {ours[*at]} against {theirs[*at]}" for at in places]


class Referee:
    def __init__(self, stock=False):
        command = [engine.node(), "--min-semi-space-size=32", "--single-threaded-gc"]
        command += [Path(__file__).with_suffix(".js"), engine.package() / "dist/sim"]
        self.child = subprocess.Popen(
            command + ["--stock"] * stock, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        kinds = ("moves", "abilities", "items", "types", "statuses", "weathers", "terrains")
        numbers = {k: {x: i for i, x in enumerate(getattr(n, k.upper()))} for k in kinds}
        self._send(numbers | {"species": tables.SPECIES_IDS})

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.child.communicate()

    def _send(self, message):
        self.child.stdin.write(json.dumps(message).encode() + b"\n")
        self.child.stdin.flush()

    def replay(self, played):
        sets, seeds = [], np.array([played.seed], np.uint64)
        dealt = Battle.zeros(1)
        batch.deal(dealt, np.arange(1), seeds, teams_of(seeds))
        for mon in dealt[0]["pokemon"]:
            moves = [n.MOVES[move] for move in mon["moves"] if move]
            if mon["dealt_species"] != mon["species"]:
                moves = ["ironhead" if move.startswith("behemoth") else move for move in moves]
            sets.append(
                {
                    "species": tables.SPECIES_NAMES[mon["dealt_species"]],
                    **{"level": int(mon["level"]), "gender": "NMF"[mon["gender"]], "moves": moves},
                    **{"ability": n.ABILITIES[mon["dealt_ability"]], "item": n.ITEMS[mon["item"]]},
                    **{"teraType": n.TYPES[mon["tera_type"]], "spread": mon["spread"].tolist()},
                }
            )
        orders = [f"move {slot}{tera}" for tera in ("", " terastallize") for slot in range(1, 5)]
        orders += [f"switch {place}" for place in range(1, 7)]
        chosen = zip(
            played.states["sides"]["choice"].tolist(), played.waiting.tolist(), strict=True
        )
        choices = [[asked and orders[x] for x, asked in zip(*pair, strict=True)] for pair in chosen]
        self._send({"seed": str(played.seed), "sets": sets, "choices": choices[:-1]})
        return json.loads(self.child.stdout.readline())

    def difference(self, played):
        """Return the first difference between the engines in a battle, in words, or None."""
        replayed = self.replay(played)
        steps = replayed["steps"]
        count = min(len(steps) - (replayed["winner"] is not None), len(played.states) - 1)
        found = [
            *self._states(played.states[:count], steps[:count]),
            *(x for seat in range(2) for x in self._knowledge(played, steps[:count], seat)),
        ]
        winner = int(played.states[-1]["winner"])
        if (len(steps), replayed["winner"]) != (len(played.states), winner):
            found.append((count, f"the winner is {winner}, and on Showdown {replayed['winner']}"))
        if not found:
            return None
        at = min(step for step, _ in found)
        lines = steps[min(at, len(steps) - 1)]["told"][0].split("\n")
        told = "\n".join(x for x in lines if len(x) > 1 and not x.startswith(("|request", "|t:")))
        reasons = "; ".join(reason for step, reason in found if step == at)
        return f"Seed {played.seed}, decision {at}: {reasons}\n{told}"

    def _states(self, states, steps):
        theirs, at = np.array([step["state"] for step in steps]), 0
        for name, ours in true_state(states):
            other, at = theirs[:, at : at + ours.shape[1]], at + ours.shape[1]
            if len(wrong := np.flatnonzero((ours != other).any(axis=1))):
                yield wrong[0], f"{name} is {ours[wrong[0]]}, and on Showdown {other[wrong[0]]}"
        assert at == theirs.shape[1]

    def _knowledge(self, played, steps, seat):
        """Compare a side's view of the compiled battle with that from Showdown's lines alone."""
        reader = Reader()
        viewpoint = Viewpoint(None)
        rows = np.flatnonzero(played.waiting[: len(steps), seat])
        ours = knowledge_of(played.states, seat, rows)
        known, masks = [], []
        for at, step in enumerate(steps):
            lines, _, request = step["told"][seat].partition("|request|")
            reader.read(lines)
            if (bool(request) and not request.startswith('{"wait"')) != played.waiting[at, seat]:
                yield at, f"only one engine asks seat {seat} to choose"
                return
            if played.waiting[at, seat]:
                viewpoint.set_request(json.loads(request))
                reader.take_request(viewpoint.request)
                known.append(reader.knowledge.tobytes())
                masks.append(viewpoint.legal())
        theirs = np.frombuffer(bytearray().join(known), ours.dtype)
        assert not reader.unknown
        for row in np.flatnonzero(raw(ours) != raw(theirs))[:1]:
            fields = differing_fields(ours[row], theirs[row])
            yield rows[row], f"seat {seat} knows {', '.join(fields[:3])}"
        for what, one, other in (
            ("legal actions", batch.legal(ours), np.array(masks)),
            ("observations", observations_of(ours), observations_of(theirs)),
        ):
            if len(wrong := np.flatnonzero((one != other).any(axis=1))):
                yield rows[wrong[0]], f"the {what} of seat {seat} differ"


def acted(played, skipped=()):
    """Count the decisions after which each move, ability and item made a difference.

    A move acted if its use did not fail. An ability or an item acted if the same step without it
    ends in another battle, or tells the sides something else. The `skipped` are not tried.
    """
    before, counts = played.states[:-1].view(Battle.dtype), Counter()
    steps = np.arange(len(before))
    for seat in range(2):
        lead = played.states["pokemon"][1:][steps, before["sides"]["order"][:, seat, 0]]
        pp = before["pokemon"]["pp"][steps, lead["number"]]
        used = (lead["pp"] < pp) & ~(lead["now"]["failed"] | lead["now"]["failed_before"])[:, None]
        counts.update(("move", n.MOVES[move]) for move in lead["moves"][used])
    # Those that are in play before a step or after it.
    leads = [states["sides"]["order"][..., 0] for states in (before, played.states[1:])]
    in_play = (np.hstack(leads)[:, :, None] == np.arange(12)).any(axis=1)
    for kind, names, keys in (
        ("ability", n.ABILITIES, ["ability", "own_ability", "dealt_ability"]),
        ("item", n.ITEMS, ["item"]),
    ):
        mons = before["pokemon"]
        had = np.where(mons[keys[0]], mons[keys[0]], mons[keys[len(keys) // 2]])
        wanted = [x for x in np.unique(had) if x and (kind, names[x]) not in skipped]
        rows, columns = np.nonzero(in_play & np.isin(had, wanted))
        had, each = had[rows, columns], np.arange(len(rows))
        without, after = (raw(played.states)[at].view(Battle.dtype) for at in (rows, rows + 1))
        for key in keys:
            without["pokemon"][key][each, columns] = 0
        advance(without)
        for battles in (without, after):
            battles["draws"] = battles["sides"]["choice"] = 0
            for key in keys:
                battles["pokemon"][key][each, columns] = 0
        counts.update((kind, names[x]) for x in had[raw(without) != raw(after)])
    return counts


def dealt():
    """Return every move, ability and item of the generator's sets."""
    kinds = (
        ("move", n.MOVES, "moves"),
        ("ability", n.ABILITIES, "ability"),
        ("item", n.ITEMS, "item"),
    )
    return {
        (kind, names[x]) for kind, names, key in kinds for x in np.unique(tables.SETS[key]) if x
    }
