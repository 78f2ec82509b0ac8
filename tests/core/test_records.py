"""Records and routines, and that the large compiled programs are kept in the cache."""

from typing import Annotated

import numba
import numpy as np
import pytest

from sparring.networks.fast import entities
from sparring.support.fingerprint import fingerprint
from sparring.support.records import Record, clear, copy, flattened, routine


class Counter(Record):
    done: bool
    total: float
    counts: Annotated[list[int], 3]


@routine
def add(counter: Counter, place: int, by: int = 1) -> tuple[int, bool]:
    counter.counts[place] += by
    counter.total += by / 2
    return counter.counts[place], counter.done


def test_routines_change_records_in_place():
    @numba.njit
    def run(counters):
        add(counters[0], 1)
        result = add(counters[0], by=4, place=1)
        copy(counters[1], counters[0])
        clear(counters[0])
        return result

    counters = Counter.zeros(2)
    assert run(counters) == (5, False)
    assert counters["counts"].tolist() == [[0, 0, 0], [0, 5, 0]]
    assert counters["total"].tolist() == [0, 2.5]


@routine
@flattened
def add_twice(counter: Counter) -> int:
    add(counter, 0)
    return add(counter, 0, 2)[0]


def test_a_flattened_routine_shares_a_program_with_what_it_inlines():
    run = numba.njit(lambda counters: (add_twice(counters[0]), add(counters[0], 0)[0]))
    assert run(Counter.zeros(1)) == (3, 4)


def test_a_routine_does_not_round_a_fraction_unseen():
    with pytest.raises(numba.TypingError, match="add: by has the wrong type"):
        numba.njit(lambda counters: add(counters[0], 1, 0.5))(Counter.zeros(1))


def test_a_tables_fields_are_in_the_fingerprint_and_its_padding_is_not():
    plain, padded, changed = (Counter.zeros(2) for _ in range(3))
    padded.view(np.uint8)[1], changed["counts"][1, 2] = 7, 7
    assert fingerprint(padded) == fingerprint(plain) != fingerprint(changed)


def test_the_embedding_network_can_be_cached():
    assert fingerprint(entities.infer) and fingerprint(entities.backward)
