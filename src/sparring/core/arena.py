"""The rollout loop. It plays every match: in training, evaluation, tournaments and replays."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, Self

import numpy as np

from sparring.core import rows, seeds
from sparring.core.abilities import Informs, ability
from sparring.core.game import IDLE, RUNNING, TIME_LIMIT, Deals, Game, Space
from sparring.core.player import Forfeit, Player, Turn, as_choice, is_async
from sparring.core.results import NOBODY, Results, Schedule
from sparring.core.trajectory import Recorder
from sparring.support.errors import Failure, SparringError, describe
from sparring.support.names import check_range
from sparring.support.state import prefixed, section

MAX_SLOTS = 2**16
_TABLE_ARRAYS = ("status", "waiting", "returns", "outcomes", "stats")
_ARENA_ARRAYS = ("numbers", "deals", "lineups", "keys", "decisions", "fingerprints", "memory")


class Arena:
    """Plays a schedule's matches on one table.

    `recorders` maps (player's index, seat) to the recorder of those decisions. `on_turn` is told
    of each turn and its actions just before the table takes them. A match in which a seat has
    made `max_steps` decisions, or that has lasted `max_seconds`, ends as a draw at a time limit.
    """

    def __init__(
        self,
        game: Game,
        schedule: Schedule,
        *,
        seed: int,
        slots: int | None = None,
        recorders: Mapping[tuple[int, int], Recorder] | None = None,
        on_turn: Callable[[Turn, np.ndarray], None] | None = None,
        max_steps: int = 0,
        max_seconds: float = 0,
    ) -> None:
        slots = game.slots if slots is None else slots
        check_range("slots", slots, 1, MAX_SLOTS)
        check_range("seed", seed, 0)
        self.game, self.schedule, self.seed = game, schedule, seed
        self.recorders, self.on_turn = dict(recorders or {}), on_turn
        self.max_steps, self.max_seconds, self._began = max_steps, max_seconds, np.zeros(slots)
        self.table = game.open(slots)
        self.busy = 0  # Slots that hold a match whose result has not been given yet.
        shape = (slots, game.seats)
        self.numbers, self.deals = np.zeros(slots, np.int64), np.zeros(slots, np.int64)
        self.lineups, self.decisions = np.zeros(shape, np.int64), np.zeros(shape, np.int64)
        self.keys, self.fingerprints = np.zeros(shape, np.uint64), np.zeros(shape, np.uint64)
        self.memory = np.zeros((*shape, 0), np.float32)
        self._pending = np.zeros(shape, np.bool_)  # Seats whose player's future is not yet done.
        self._futures: dict[Future[Any], tuple[int, Turn]] = {}
        self._notes: dict[tuple[int, int], dict[str, Any]] = {}
        self._faults: dict[int, tuple[int, bool]] = {}  # By slot: the seat, and if it forfeited.
        self._spaces: dict[tuple[str, int], tuple[Space, np.ndarray]] = {}
        self._informs = ability(self.table, Informs)
        self._deal_seed = seeds.derive(seed, seeds.DEAL)
        # A match's id is its number plus an offset, so that arenas of different seeds share none.
        self._id_offset = seeds.derive(seed, seeds.MATCH) >> 1
        self._match_ids = np.zeros(slots, np.int64)
        self._seat_seeds = [seeds.derive(seed, seeds.PLAYER, seat) for seat in range(game.seats)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        for future in self._futures:
            future.cancel()
        self.table.close()

    def play(self, on_results: Callable[[Results], None] | None = None) -> Results:
        """Play until the schedule has no more matches, and return the results of them all."""
        parts = []
        while True:
            results = self.step()
            if results is not None:
                parts.append(results)
                if on_results:
                    on_results(results)
            elif not self.busy:
                return Results.join(parts or [self._results(np.zeros(0, np.int64))])

    def step(self, block: bool = True) -> Results | None:
        """Fill idle slots, ask the players, advance the table, and return what has finished.

        With `block`, it waits for a player's future when there is nothing else to do.
        """
        table = self.table
        try:
            if self.busy < len(table.status):
                self._fill()
            slots, keys, groups = rows.group(
                table.status, table.waiting, self._pending, self.lineups, self.keys, self.decisions
            )
            for seat, index, start, stop in groups.tolist():
                self._ask(index, seat, slots[start:stop], keys[start:stop])
            if self._futures:
                self._collect_futures(block)
            table.advance()
            if self.max_steps or self.max_seconds:
                self._truncate()
            ended = (table.status > RUNNING).nonzero()[0]
            # `_finish` has a fixed cost, so ended matches wait until they fill 1/16 of the slots.
            if len(ended) > (len(table.status) // 16 if len(groups) else 0):
                return self._finish(ended)
        except SparringError:
            raise
        except Exception as error:
            raise Failure(
                f"{self.game.name} failed (seed {self.seed}): {describe(error)}"
            ) from error
        return None

    def save(self) -> dict[str, np.ndarray] | None:
        """Return the running matches, or None if the game or a player cannot save its part."""
        state = self.table.save()
        if state is None or self._notes or self._futures or self.table.errors:
            return None
        state = prefixed("game", state)
        state |= {f"table.{name}": getattr(self.table, name).copy() for name in _TABLE_ARRAYS}
        state |= {f"arena.{name}": getattr(self, name).copy() for name in _ARENA_ARRAYS}
        for (index, seat), recorder in self.recorders.items():
            state |= prefixed(f"log.{index}.{seat}", recorder.save())
        return state

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.table.restore(section(state, "game"))
        for name in _TABLE_ARRAYS:
            getattr(self.table, name)[...] = state[f"table.{name}"]
        for name in _ARENA_ARRAYS:
            setattr(self, name, state[f"arena.{name}"].copy())
        self._match_ids = self.numbers + self._id_offset
        for (index, seat), recorder in self.recorders.items():
            log = section(state, f"log.{index}.{seat}")
            if log and "matches" not in log:  # Version 0.1 did not record them.
                log["matches"] = self._match_ids[log["slots"]]
            recorder.restore(log)
        self.busy, self._began[:] = int(np.count_nonzero(self.table.status)), time.monotonic()

    def _space(self, player: Player, seat: int) -> tuple[Space, np.ndarray]:
        """Return the seat's space, and its `actions` as an array for compiled code."""
        if (key := (player.view, seat)) not in self._spaces:
            space = self.game.space(seat, player.view)
            self._spaces[key] = space, np.array(space.actions, np.int64)
        return self._spaces[key]

    def _fill(self) -> None:
        table = self.table
        matches = self.schedule.draw(len(table.status) - self.busy)
        if not len(matches):
            return
        slots = (table.status == IDLE).nonzero()[0][: len(matches)]
        self.busy += len(slots)
        self.numbers[slots], self.deals[slots] = matches.numbers, matches.deals
        self._match_ids[slots] = matches.numbers + self._id_offset
        self.lineups[slots], self._began[slots] = matches.lineups, time.monotonic()
        for seat, seed in enumerate(self._seat_seeds):
            self.keys[slots, seat] = seeds.keys(seed, matches.numbers)
        views = np.zeros_like(matches.lineups)
        for index in set(matches.lineups.ravel().tolist()):
            player = self.schedule.players[index]
            views[matches.lineups == index] = self.game.views.index(player.view)
            if (more := player.memory_size - self.memory.shape[2]) > 0:
                self.memory = np.pad(self.memory, ((0, 0), (0, 0), (0, more)))
        for array in (self.decisions, self.fingerprints, self.memory):
            array[slots] = 0
        for name in _TABLE_ARRAYS:
            getattr(table, name)[slots] = 0
        table.status[slots] = RUNNING
        table.start(Deals(slots, matches.deals, seeds.keys(self._deal_seed, matches.deals), views))

    def _ask(self, index: int, seat: int, slots: np.ndarray, keys: np.ndarray) -> None:
        table, player = self.table, self.schedule.players[index]
        if table.errors:  # The other seat may have ended a match since the rows were gathered.
            running = table.status[slots] == RUNNING
            slots, keys = slots[running], keys[running]
            if not len(slots):
                return
        space = self._space(player, seat)[0]
        if player.memory_size:
            memory = self.memory[slots, seat, : player.memory_size]
        else:
            memory = np.empty((len(slots), 0), np.float32)
        legal = table.legal(seat, player.view, slots)
        turn = Turn(table, seat, player.view, space, slots, keys, legal, memory, self._notes)
        self._submit(index, turn, lambda: player.act(turn))

    def _collect_futures(self, block: bool) -> None:
        """Submit the answers of the futures that are done."""
        table = self.table
        if block:
            playable = (table.status == RUNNING) & ~self._pending.any(axis=1)
            if not playable.any() and not (table.status > RUNNING).any():
                wait(self._futures, return_when=FIRST_COMPLETED)
        for future in [future for future in self._futures if future.done()]:
            index, turn = self._futures.pop(future)
            self._pending[turn.slots, turn.seat] = False
            if table.status[turn.slots[0]] == RUNNING:
                self._submit(index, turn, future.result)

    def _submit(self, index: int, turn: Turn, answer: Callable[[], Any]) -> None:
        """Get a player's answer, check it, record it and give it to the table."""
        table, player, seat = self.table, self.schedule.players[index], turn.seat
        try:
            given = answer()
            if is_async(given):
                for row, future in zip(range(len(turn)), given, strict=True):
                    self._futures[future] = (index, turn.rows(np.array([row])))
                self._pending[turn.slots, seat] = True
                return
            choice = as_choice(given, len(turn), turn.space)
        except SparringError:
            raise
        except Exception as error:
            forfeit = isinstance(error, Forfeit)
            for slot in turn.slots.tolist():
                self._fail_player(slot, seat, str(error) if forfeit else describe(error), forfeit)
            return

        sizes, row = self._space(player, seat)[1], -1
        while (row := rows.first_illegal(choice.actions, turn.legal, sizes, row + 1)) >= 0:
            turn.fail(row, _illegal(choice.actions[row], turn.legal[row]))
        if turn.failures or table.errors:
            for row, reason in turn.failures.items():
                self._fail_player(int(turn.slots[row]), seat, reason, row in turn.forfeits)
            good = (table.status[turn.slots] == RUNNING).nonzero()[0]
            if not len(good):
                return
            turn, choice = turn.rows(good), choice.rows(good)

        if self.on_turn:
            self.on_turn(turn, choice.actions)
        recorder = self.recorders.get((index, seat))
        if recorder:
            turn.observations  # noqa: B018  They must be built before `commit` clears `waiting`.
        firsts = rows.commit(
            turn.slots, seat, choice.actions, table.waiting, self.decisions, self.fingerprints
        )
        if recorder:
            recorder.decide(turn, choice, self._match_ids.take(turn.slots), firsts)
        if choice.memory is not None and player.memory_size:
            self.memory[turn.slots, seat, : player.memory_size] = choice.memory
        table.act(seat, turn.view, turn.slots, choice.actions)

    def _fail_player(self, slot: int, seat: int, reason: str, forfeit: bool) -> None:
        """End a match as an error, attributed to this seat unless it had failed already."""
        if slot not in self.table.errors:
            self._faults[slot] = seat, forfeit
        name = self.schedule.players[self.lineups[slot, seat]].name
        verb = "forfeited" if forfeit else "failed"
        self.table.fail(slot, f"{name} in seat {seat} {verb}: {reason}")

    def _truncate(self) -> None:
        table = self.table
        over = self.decisions.max(axis=1) >= (self.max_steps or np.inf)
        over |= time.monotonic() - self._began >= (self.max_seconds or np.inf)
        over &= (table.status == RUNNING) & table.waiting.any(axis=1)
        # `waiting` stays set until the match is finished: it tells a recorder who was to move.
        table.status[over], table.outcomes[over], table.stats[over] = TIME_LIMIT, 0, np.nan

    def _finish(self, slots: np.ndarray) -> Results:
        table = self.table
        finite = np.isfinite(table.returns[slots])
        if not finite.all():
            for slot in slots[~finite.all(axis=1)].tolist():
                table.fail(slot, "the game gave a reward that is NaN or infinite")
        for (index, seat), recorder in self.recorders.items():
            own = slots[(self.lineups[slots, seat] == index) & (self.decisions[slots, seat] > 0)]
            if len(own):
                player = self.schedule.players[index]
                memory = self.memory[own, seat, : player.memory_size]
                recorder.end(table, seat, player, own, self._match_ids[own], memory)
        results = self._results(slots)
        if table.errors or self._notes or self._futures:
            self._add_errors_and_reports(slots, results)
        table.status[slots] = IDLE
        if self.max_steps or self.max_seconds:
            table.waiting[slots] = False
        self.busy -= len(slots)
        return results

    def _results(self, slots: np.ndarray) -> Results:
        table = self.table
        columns = (self.numbers, self.deals, self.lineups, table.status, table.outcomes)
        figures = (table.returns, self.decisions, table.stats, self.fingerprints)
        taken = [column.take(slots, axis=0) for column in columns + figures]
        texts = [np.empty(len(slots), object), np.empty((len(slots), self.game.seats), object)]
        faults = [np.full(len(slots), NOBODY, np.int8), *np.zeros((2, len(slots)), np.bool_)]
        infos = [np.empty((len(slots), self.game.seats if self._informs else 0), object)]
        if self._informs and len(slots):
            infos[0][:] = self._informs.info_numbers(slots)
        return Results(*taken, *texts, *faults, *infos)

    def _add_errors_and_reports(self, slots: np.ndarray, results: Results) -> None:
        """Move errors and players' notes into the results, and drop answers that come too late."""
        for row, slot in enumerate(slots.tolist()):
            results.errors[row] = error = self.table.errors.pop(slot, None)
            if error:
                fault = self._faults.pop(slot, (NOBODY, False))
                results.failed_seats[row], results.forfeits[row] = fault
                results.transient[row] = slot in self.table.transient
                self.table.transient.discard(slot)
            for seat in range(self.game.seats):
                if (notes := self._notes.pop((slot, seat), None)) is not None:
                    outcome = None if error else int(results.outcomes[row, seat])
                    if results.forfeits[row] and results.failed_seats[row] == seat:
                        outcome = -1
                    player = self.schedule.players[self.lineups[slot, seat]]
                    results.reports[row, seat] = player.finish(notes, outcome) or None
        if self._pending[slots].any():
            for future, (_, turn) in list(self._futures.items()):
                if turn.slots[0] in slots:
                    future.cancel()
                    del self._futures[future]
            self._pending[slots] = False


def _illegal(action: np.ndarray, legal: np.ndarray) -> str:
    if not legal.any():
        return "it had no legal action to choose from"
    if len(action) > 1:
        return f"it chose the illegal action {action.tolist()}"
    return f"it chose the illegal action {action[0]}; legal were {np.flatnonzero(legal).tolist()}"
