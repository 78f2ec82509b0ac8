"""CartPole-v1 as a user would write it for speed: a `sparring.Game` with a Numba kernel."""

import math

import numba
import numpy as np

import sparring

LIMIT, SECONDS, FORCE, GRAVITY = 500, 0.02, 10.0, 9.8
POLE, TOTAL, HALF_LENGTH = 0.1, 1.1, 0.5  # Two masses, and the pole's.
TRACK, ANGLE = 2.4, math.radians(12)
RUNNING, OVER, TIME_LIMIT = sparring.RUNNING, sparring.OVER, sparring.TIME_LIMIT


class CartPole(sparring.Game):
    name, seats, winnable, compiled = "cartpole", 1, False, True

    def space(self, seat, view="default"):
        return sparring.Space("cartpole/1", shape=(4,), actions=(2,))

    def open(self, slots):
        return CartPoles(self, slots)


class CartPoles(sparring.Table):
    def __init__(self, game, slots):
        super().__init__(game, slots)
        self.states, self.pushes = np.zeros((slots, 4), np.float32), np.zeros(slots, np.int64)

    def start(self, deals):
        quarters = np.ascontiguousarray(deals.seeds).view(np.uint16).reshape(-1, 4)
        self.states[deals.slots] = 0.1 * (quarters / 2**16 - 0.5)
        self.waiting[deals.slots] = True

    def observe(self, seat, view, slots):
        return self.states.take(slots, axis=0)

    def act(self, seat, view, slots, actions):
        self.pushes[slots] = actions[:, 0]

    def advance(self):
        advance(self.states, self.pushes, self.status, self.waiting, self.returns)


@numba.njit(nogil=True)
def advance(states, pushes, status, waiting, returns):
    for slot in range(len(status)):
        if status[slot] != RUNNING or waiting[slot, 0]:
            continue
        x, speed, angle, turning = states[slot]
        sine, cosine = math.sin(angle), math.cos(angle)
        pull = (FORCE * (2 * pushes[slot] - 1) + POLE * HALF_LENGTH * turning**2 * sine) / TOTAL
        spin = (GRAVITY * sine - cosine * pull) / (HALF_LENGTH * (4 / 3 - POLE * cosine**2 / TOTAL))
        states[slot, 0] = x = x + SECONDS * speed
        states[slot, 1] = speed + SECONDS * (pull - POLE * HALF_LENGTH * spin * cosine / TOTAL)
        states[slot, 2] = angle = angle + SECONDS * turning
        states[slot, 3] = turning + SECONDS * spin
        returns[slot, 0] += 1
        if abs(x) > TRACK or abs(angle) > ANGLE:
            status[slot] = OVER
        elif returns[slot, 0] == LIMIT:
            status[slot] = TIME_LIMIT
        else:
            waiting[slot, 0] = True
