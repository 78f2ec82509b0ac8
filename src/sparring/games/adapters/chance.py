"""Seeding all of an environment's random generators from the match's seed, global ones too."""

from collections.abc import Callable
from typing import Any

from sparring.support import generators
from sparring.support.generators import Generators

_ROUNDS = 8  # How many of each instance's first matches `SeedCheck` compares.
_SEEDS = 12  # Distinct seeds that must agree in each round. By luck they do once in a million.


def repeatable(factory: Callable[[], Any]) -> Callable[[], Any]:
    """Return a factory whose environments are alike, even if it draws from a global generator."""

    def make() -> Any:
        with generators.globally_seeded(0):
            return factory()

    return make


class MatchGenerators:
    """Gives each match its own stream of every random generator that its environment uses.

    An instance's own generator is seeded as its match begins. A shared one has the match's state
    swapped in for each call, which costs as much as a small game's step. So that is done only for
    those that have been seen in use.
    """

    def __init__(self, slots: int) -> None:
        self._found: list[Generators] = [{} for _ in range(slots)]
        self._states: list[dict[str, Any]] = [{} for _ in range(slots)]
        self._keys = [0] * slots
        self._holders: dict[int, tuple[int, Any]] = {}  # By a generator's id: its first slot.
        self._unused, self.swapped = generators.global_generators(), Generators()
        # The global ones are known by their modules, and an environment may hold them directly.
        self._shared = {id(generator) for generator in generators.global_instances()}

    def add(self, slot: int, environment: Any) -> bool:
        """Find an environment's generators, and return whether it has any in new places."""
        own, shared = generators.find(environment, with_shared=slot == 0)
        for path, generator in own.items():
            if self._holders.setdefault(id(generator), (slot, generator))[0] != slot:
                shared[path] = generator
        for path, generator in shared.items():
            if id(generator) not in self._shared:
                self._shared.add(id(generator))
                taken = path in self._unused or path in self.swapped
                self._unused[f"{path}'" if taken else path] = generator
        known, self._found[slot] = self._found[slot], own
        return bool(own.keys() - known.keys())

    def begin(self, slot: int, key: int) -> None:
        self._keys[slot], self._states[slot] = key, {}
        for path, generator in self._found[slot].items():
            if id(generator) not in self._shared:
                generators.seed(path, generator, key)

    def call(self, slot: int, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call into a slot's environment, within `batch`."""
        if not self.swapped:
            return function(*arguments)
        states = self._states[slot]
        for path, generator in self.swapped.items():
            if path in states:
                generators.set_state(generator, states[path])
            else:
                generators.seed(path, generator, self._keys[slot])
        try:
            return function(*arguments)
        finally:
            states |= {path: generators.state_of(x) for path, x in self.swapped.items()}

    def batch(self, calls: Callable[[], None]) -> bool:
        """Run `calls`, and return whether all their draws came from the matches' own streams.

        If they used a shared generator that was not being swapped, the caller must replay them.
        """
        watch = generators.Watch(self._unused)
        if self.swapped:
            with generators.preserved(self.swapped.values()):
                calls()
        else:
            calls()
        for path in (new := watch.used()):
            self.swapped[path] = self._unused.pop(path)
        return not new


class SeedCheck:
    """Detects an environment that ignores its seed, so that all instances play the same matches."""

    def __init__(self, slots: int) -> None:
        self._counts, self.open = [0] * slots, slots >= _SEEDS
        self._rounds: list[tuple[Any, list[int]]] = []  # What all gave, and from which seeds.

    def found(self, slot: int, seed: int, value: Any) -> bool:
        """Record a fingerprint of a slot's next match. Return whether the seed proves ignored."""
        if not self.open or (number := self._counts[slot]) >= _ROUNDS:
            return False
        self._counts[slot] += 1
        if number == len(self._rounds):
            self._rounds.append((value, []))
        first, seeds = self._rounds[number]
        seeds.append(seed)
        self.open = value == first
        if not self.open or len(seeds) < len(self._counts):
            return False
        self.open = len(set(seeds)) >= _SEEDS
        return self.open and first != self._rounds[0][0]
