"""Battles between chosen teams, played a named action at a time."""

from dataclasses import replace

import numpy as np

from sparring.core.game import DEFAULT_VIEW, RUNNING, Deals
from sparring.games.pokemon.features import records
from sparring.registry import make_game

SLOT = np.array([0])
_RECORDS = {
    "field": records.FIELD,
    "sides": records.SIDE,
    "moves": records.MOVE_FEATURES,
    "team": records.POKEMON_FEATURES,
    "foes": records.POKEMON_FEATURES,
}


def pokemon(species, moves, ability="", item="", level=100, name="", tera=""):
    """Return Showdown's packed form, with the stats that random battles give."""
    spread = ",".join(["85"] * 6)
    return f"{name or species}|{species}|{item}|{ability}|{moves}||{spread}||||{level}|,,,,,{tera}"


def staged(first, second, format="gen9ubers", options=""):
    """Return a game with these teams, whether or not the format's validator would allow them."""
    game = make_game(f"pokemon:{format[:4]}randombattle{options}")
    game.format = replace(game.format, id=format, random=False)
    game.teams = ("]".join(first), "]".join(second))
    return game


class Stage:
    """One battle. Unless `preview` is set, each side has led with its first Pokémon."""

    def __init__(self, first, second, preview=False, seed=0, **options):
        self.game = staged(first, second, **options)
        self.table = table = self.game.open(1)
        table.status[0] = RUNNING
        table.start(Deals(SLOT, SLOT, np.array([seed], np.uint64), np.zeros((1, 2), np.int64)))
        table.advance()
        while not preview and any(self.asked(s) and self.view(s).previewing for s in (0, 1)):
            self.play(*(self.legal(seat)[0] if self.asked(seat) else None for seat in (0, 1)))

    def asked(self, seat):
        return bool(self.table.waiting[0, seat])

    def view(self, seat):
        return self.table.viewpoint(seat, 0)

    def legal(self, seat):
        names = np.array(self.table.action_names(seat, 0))
        return names[self.table.legal(seat, DEFAULT_VIEW, SLOT)[0]].tolist()

    def play(self, *names):
        """Take each seat's named action, or None for a seat that does not act."""
        for seat, name in enumerate(names):
            if name is not None:
                assert self.asked(seat) and name in self.legal(seat), (name, self.legal(seat))
                action = self.table.action_names(seat, 0).index(name)
                self.table.waiting[0, seat] = False
                self.table.act(seat, DEFAULT_VIEW, SLOT, np.array([[action]]))
        self.table.advance()
        assert not self.table.errors

    def observation(self, seat):
        return self.table.observe(seat, DEFAULT_VIEW, SLOT)[0]

    def features(self, seat, block):
        """Return one block of the observation, as records with named fields."""
        names, shapes = zip(*records.BLOCKS, strict=True)
        blocks = np.split(self.observation(seat), np.cumsum([np.prod(s) for s in shapes]))
        return blocks[names.index(block)].view(_RECORDS[block])

    def facts(self, seat):
        return dict(zip(self.game.facts, self.table.facts(seat, SLOT)[0], strict=True))

    def text(self, seat):
        return self.table.text(seat, 0)
