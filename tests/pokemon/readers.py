"""Bots that read Showdown's protocol, with no knowledge of sparring or poke-env."""

import random
import time

MADE = []


class Scripted:
    """Gives its orders in turn, then the default. It notes each call, and spoils the request."""

    def __init__(self, orders=()):
        self.orders, self.calls = list(orders), []
        MADE.append(self)

    def choose(self, lines, request):
        self.calls.append((lines, dict(request)))
        request.clear()
        return self.orders.pop(0) if self.orders else "/choose default"


class Gambler:
    """Draws from the global generator when it is made, and for each order, legal or not."""

    def __init__(self):
        self.daring = random.random()

    def choose(self, lines, request):
        if any(line.startswith("|error|") for line in lines):
            return "/choose default"
        if random.random() < self.daring:
            return f"/choose move {random.randint(1, 4)}"
        return f"/choose switch {random.randint(2, 6)}"


class Broken:
    def choose(self, lines, request):
        raise KeyError("oops")


class Sleeper:
    def choose(self, lines, request):
        time.sleep(60)
