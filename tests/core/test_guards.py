"""The checks around a user's game and player must drop nothing that their base classes offer."""

import inspect
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields

import numpy as np
import pytest
from core.tiny_games import Acting, Count, CountTable, Lowest, play

import sparring
from sparring.registry import make_game, make_player

CHECKED = {"name": "mine", "seats": 1, "compiled": True}  # Any value will do for the others.


def public(base, methods):
    names = {*vars(base), *inspect.get_annotations(base)}
    return sorted(
        name
        for name in names
        if name[0] != "_" and inspect.isfunction(getattr(base, name, None)) == methods
    )


def guard(thing):
    return make_game(thing) if isinstance(thing, sparring.Game) else make_player(thing, Count())


@pytest.mark.parametrize(("base", "kind"), [(sparring.Game, Count), (sparring.Player, Lowest)])
def test_every_attribute_passes_through(base, kind):
    thing = kind()
    values = {name: CHECKED.get(name, object()) for name in public(base, methods=False)}
    vars(thing).update(values)

    guarded = guard(thing)

    assert guarded is not thing and len(values) > 3
    assert {name: getattr(guarded, name) for name in values} == values


def test_a_guarded_table_shares_every_attribute():
    table = make_game(Count()).open(2)
    names = vars(CountTable(Count(), 2)).keys() - {"game"}

    assert all(getattr(table, name) is getattr(table.inner, name) for name in names)


class Reached(sparring.InputError):
    pass


@pytest.mark.parametrize(
    ("base", "method"),
    [
        (base, method)
        for base in (sparring.Game, sparring.Table, sparring.Player)
        for method in public(base, methods=True)
    ],
)
def test_every_method_reaches_the_users_code(base, method):
    def reach(*arguments):
        raise Reached

    table, one = make_game(Count()).open(1), np.zeros(1, np.int64)
    space, legal = Count().space(0), np.ones((1, 3), np.bool_)
    guarded = {
        sparring.Game: table.game,
        sparring.Table: table,
        sparring.Player: guard(Lowest()),
    }[base]
    kind = type(guarded.inner)
    guarded.inner.__class__ = type("Reaching", (kind,), {method: reach})
    known = {"view": "other", "seat": 0, "slots": one, "actions": one[None], "legal": legal}
    known["deals"] = sparring.Deals(one, one, one, one[None])
    known["turn"] = sparring.Turn(table, 0, "default", space, one, one, legal, np.zeros((1, 0)))
    parameters = list(inspect.signature(getattr(base, method)).parameters)[1:]

    with pytest.raises(Reached):
        getattr(guarded, method)(*map(known.get, parameters))


def test_every_field_of_a_choice_passes_through():
    given = {field.name: np.ones((1, 1)) for field in fields(sparring.Choice)}
    given |= {"actions": [1], "extras": {"visits": [1]}}
    player = guard(Acting(lambda turn: sparring.Choice(**given), memory_size=1))
    table, one = make_game(Count()).open(1), np.zeros(1, np.int64)
    legal, memory = np.ones((1, 3), np.bool_), np.zeros((1, 1))

    choice = player.act(sparring.Turn(table, 0, "", Count().space(0), one, one, legal, memory))

    assert choice.extras["visits"].tolist() == [1]
    assert all(getattr(choice, name).item() == 1 for name in given.keys() - {"extras"})


def test_compiled_must_be_true_or_false():
    with pytest.raises(sparring.InputError, match="write True or False"):
        make_game(type("Odd", (Count,), {"compiled": "numba"})())


def test_a_guard_works_in_another_thread():
    class Stuck(Count):
        compiled, timeout = True, 0.2

        def open(self, slots):
            return StuckTable(self, slots)

    class StuckTable(CountTable):
        def advance(self):
            while self.game.length > 3:
                pass
            super().advance()

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(play, Stuck(), Lowest()).result()[0].returns.tolist() == [[4]]
        with pytest.raises(sparring.Failure, match=r"advance\(\) hung"):
            pool.submit(play, Stuck(length=4), Lowest()).result()
