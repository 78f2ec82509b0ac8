"""How much is played and sent, so that a trainer's data comes from its recent weights.

One group of matches makes a scored group for each decision, and so perhaps many batches. The
server counts every queued batch as a step taken as soon as the trainer asks for one. Whatever is
sent beyond `ahead` would therefore use up the trainer's steps on play by old weights.
"""

from collections import deque

from sparring.interop.atropos.client import Client

_REMEMBERED = 16  # Groups whose lengths predict the next one's.


class Pacing:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._lengths = deque[int](maxlen=_REMEMBERED)

    def note(self, length: int) -> None:
        """Remember how many scored groups a complete group could make."""
        if length:
            self._lengths.append(length)

    def groups(self) -> int:
        """Return how many groups may be in play: those that fit, or one if the trainer needs it."""
        fitting = self._client.room // max(self._lengths) if self._lengths else 0
        return max(fitting, int(self._client.lacks_batch))

    def share(self, unsent: int) -> int:
        """Return how many scored groups one of `unsent` groups, complete or in play, may send."""
        return max(self._client.room // unsent, 1)
