"""The parts of an action, their masks, and the game's commands that they stand for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pysc2_evolved.lib import actions, point
from s2clientprotocol import sc2api_pb2

from sparring.games.starcraft.catalogue import BY_ABILITY, COMMANDS
from sparring.games.starcraft.frame import Frame
from sparring.games.starcraft.terrain import CELLS, STEPS

LONGEST_DELAY = 128
TYPE, DELAY, QUEUE, FIRST_PICK = range(4)
_BITS = 24  # The bits of a mask packed into each float32, which holds this many exactly.


@dataclass(frozen=True)
class Controls:
    """An action is a type, a delay, a queue flag, some picks of units, a target and a location.

    The location is two parts, a cell and a step within it. Picking `rows` ends the selection.
    """

    rows: int  # Units in an observation.
    picks: int  # The most units in one command.
    delay: int  # Game loops between decisions, or 0 if the player chooses.

    @property
    def target(self) -> int:
        """The target's part. The cell and the step follow it."""
        return FIRST_PICK + self.picks

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        picks = (self.rows + 1,) * self.picks
        return (len(COMMANDS), LONGEST_DELAY, 2, *picks, self.rows, CELLS**2, STEPS**2)

    @property
    def pointers(self) -> tuple[str, ...]:
        return ("", "", "", *("units",) * (self.picks + 1), "map", "")

    @property
    def arguments(self) -> tuple[tuple[int, ...], ...]:
        parts: dict[str, Sequence[int]] = {
            "queued": [QUEUE],
            "unit_tags": range(FIRST_PICK, self.target),
            "target_unit_tag": [self.target],
            "world": [self.target + 1, self.target + 2],
        }
        return tuple((DELAY, *(p for arg in c.args for p in parts[arg.name])) for c in COMMANDS)

    @property
    def names(self) -> tuple[str, ...]:
        picks = [*(f"unit {row}" for row in range(self.rows)), "-"]
        return (
            *(command.name for command in COMMANDS),
            *(f"delay {loops + 1}" for loops in range(LONGEST_DELAY)),
            *("now", "queued"),
            *picks * self.picks,
            *(f"target {row}" for row in range(self.rows)),
            *(f"cell {cell % CELLS}/{cell // CELLS}" for cell in range(CELLS**2)),
            *(f"step {step % STEPS}/{step // STEPS}" for step in range(STEPS**2)),
        )

    @property
    def mask_blocks(self) -> tuple[tuple[str, tuple[int, ...]], ...]:
        return tuple(
            (f"mask.{part}", (len(COMMANDS), -(-self.sizes[part] // _BITS)))
            for part in (FIRST_PICK, self.target)
        )

    def masks(self, frame: Frame) -> list[np.ndarray]:
        """Return for each type of action its possible picks and targets, packed into bits.

        They are scaled to below 1, so that a network that reads all features is not swamped.
        """
        packed = []
        for mask, (_, shape) in zip((frame.actors, frame.targets), self.mask_blocks, strict=True):
            bits = np.pad(mask, ((0, 0), (0, shape[1] * _BITS - mask.shape[1])))
            octets = np.packbits(bits, axis=1, bitorder="little").reshape(*shape, _BITS // 8)
            packed.append(octets @ 256 ** np.arange(_BITS // 8) / 2**_BITS)
        return packed

    def legal(self, frame: Frame) -> np.ndarray:
        """Return the choices that are open to some type of action. Each part has at least one."""
        possible, count = frame.possible, len(frame.units)
        delays = np.arange(1, LONGEST_DELAY + 1) == self.delay if self.delay else None
        later, targets = np.zeros(self.rows + 1, np.bool_), np.zeros(self.rows, np.bool_)
        later[:count], later[-1] = frame.actors[possible].any(axis=0), True
        first = np.append(later[:-1], not later[:-1].any())
        targets[: max(count, 1)] = True
        return np.concatenate(
            [
                possible,
                np.ones(LONGEST_DELAY, np.bool_) if delays is None else delays,
                [True, True],
                first,
                *[later] * (self.picks - 1),
                targets,
                frame.terrain.playable,
                np.ones(STEPS**2, np.bool_),
            ]
        )

    def command(self, frame: Frame, action: Sequence[int]) -> Any | None:
        """Return an action as the game's message, or None if it commands nothing.

        Picked units that cannot obey are left out, as they are from a person's selection.
        """
        kind, picks = action[TYPE], [*action[FIRST_PICK : self.target], self.rows]
        rows = dict.fromkeys(picks[: picks.index(self.rows)])
        tags = [frame.units[row].tag for row in rows if frame.actors[kind, row]]
        if not kind or not tags:
            return None
        function, (target, cell, step) = COMMANDS[kind], action[self.target :]
        wanted = [argument.name for argument in function.args]
        if "target_unit_tag" in wanted and not frame.targets[kind, target]:
            return None
        values = {
            "queued": bool(action[QUEUE]),
            "unit_tags": tags,
            "target_unit_tag": frame.units[target].tag,
            "world": point.Point(*frame.terrain.place(cell, step)),
        }
        message = sc2api_pb2.Action()
        function.function_type(message, function.ability_id, **{n: values[n] for n in wanted})
        return message

    def idle(self, frame: Frame) -> list[int]:
        """Return the action that does nothing: each part's first legal choice."""
        parts = np.split(self.legal(frame), np.cumsum(self.sizes)[:-1])
        return [int(part.argmax()) for part in parts]

    def action(self, frame: Frame, raw: Any) -> list[int] | None:
        """Return a recorded `ActionRaw` as an action, or None if an agent could not give it."""
        form: Any
        if raw.HasField("toggle_autocast"):
            order, form = raw.toggle_autocast, actions.raw_autocast
        else:
            order = raw.unit_command
            forms = {"target_unit_tag": actions.raw_cmd_unit, None: actions.raw_cmd}
            form = forms.get(order.WhichOneof("target"), actions.raw_cmd_pt)
        candidates = BY_ABILITY.get(order.ability_id, [])
        kinds = [kind for kind in candidates if COMMANDS[kind].function_type is form]
        if not kinds:
            return None
        kind, row_of = kinds[0], {unit.tag: row for row, unit in enumerate(frame.units)}
        rows = sorted({row_of[tag] for tag in order.unit_tags if tag in row_of})
        rows = [row for row in rows if frame.actors[kind, row]][: self.picks]
        if not rows:
            return None
        action = self.idle(frame)
        action[TYPE] = kind
        action[FIRST_PICK : self.target] = rows + [self.rows] * (self.picks - len(rows))
        if form is not actions.raw_autocast:
            action[QUEUE] = int(order.queue_command)
        if form is actions.raw_cmd_unit:
            target = row_of.get(order.target_unit_tag)
            if target is None or not frame.targets[kind, target]:
                return None
            action[self.target] = target
        elif form is actions.raw_cmd_pt:
            place = order.target_world_space_pos
            (cell,), (step,) = frame.terrain.locate(np.array([[place.x, place.y]]))
            if not frame.terrain.playable[cell]:
                return None
            action[self.target + 1 :] = int(cell), int(step)
        return action
