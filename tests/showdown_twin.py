"""The stock simulator beside ours, to show that the shortcuts change no byte of the protocol."""

import contextlib
from unittest import mock

from sparring.games.pokemon import table
from sparring.games.pokemon.showdown.bridge import Bridge


@contextlib.contextmanager
def compared_with_stock():
    """Give every order to a stock simulator too, and yield the counts of what was compared."""
    counts = {"battles": 0, "bytes": 0, "differences": []}

    class Twin(Bridge):
        def __init__(self, shortcuts):
            super().__init__(shortcuts=True)
            self.stock = Bridge(shortcuts=False)

        def send(self, orders):
            super().send(orders)
            self.stock.send(orders)

        def receive(self):
            reports = super().receive()
            for ours, stock in zip(reports, self.stock.receive(), strict=True):
                counts["battles"] += bool(stock.ending)
                counts["bytes"] += len("".join(stock.messages).encode())
                if ours != stock:
                    counts["differences"].append((ours, stock))
            return reports

        def close(self):
            super().close()
            self.stock.close()

    with mock.patch.object(table, "Bridge", Twin):
        yield counts
