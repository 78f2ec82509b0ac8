"""An evaluation's results in batches, of which all but the first few wait in a temporary file."""

import pickle
import tempfile
import weakref
import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import IO, Any

import numpy as np

from sparring.core.results import Results
from sparring.support.errors import Failure

BATCH = 2**16  # Matches. It is even, so the two matches of a deal are in one batch.
_IN_MEMORY = 2  # Batches.
_MAX_PARTS = 256  # Each part has a fixed cost in memory, so this many are joined into one.


class Batches:
    """Takes matches 0, 1, 2, ... in any order, and after `finish` yields them in order."""

    def __init__(self) -> None:
        self._parts, self._in_parts = list[Results](), 0  # Not yet sorted into batches.
        self._incomplete = defaultdict[int, list[Results]](list)
        # A batch, or the offset and size of its place in the file.
        self._complete: dict[int, Results | tuple[int, int]] = {}
        self._matches = self._written = 0

    def add(self, part: Results) -> None:
        self._parts.append(part)
        self._in_parts += len(part)
        if len(self._parts) >= _MAX_PARTS or self._in_parts >= BATCH // 4:
            self._sort_parts()

    def finish(self, matches: int) -> None:
        """Keep the first `matches` matches, which must all have been added."""
        self._sort_parts()
        self._matches = matches
        while self._incomplete:
            index, parts = self._incomplete.popitem()
            self._complete[index] = Results.join(parts)

    def __iter__(self) -> Iterator[Results]:
        left = self._matches
        for _, batch in sorted(self._complete.items()):
            if left <= 0:
                return
            if isinstance(batch, tuple):
                self._file.seek(batch[0])
                batch = pickle.loads(zlib.decompress(self._file.read(batch[1])))
            yield batch[:left]
            left -= len(batch)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)  # The file cannot go to another process.

    def _sort_parts(self) -> None:
        if not self._parts:
            return
        joined, self._parts, self._in_parts = Results.join(self._parts), [], 0
        indices = joined.numbers // BATCH
        for index in np.unique(indices).tolist():
            (parts := self._incomplete[index]).append(joined[indices == index])
            if sum(map(len, parts)) == BATCH:
                batch = Results.join(self._incomplete.pop(index))
                self._complete[index] = batch if index < _IN_MEMORY else self._write(batch)

    def _write(self, batch: Results) -> Results | tuple[int, int]:
        try:
            data = zlib.compress(pickle.dumps(batch), 1)
        except Exception:  # A player may report any object, and that must not end the evaluation.
            return batch
        try:
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise Failure(
                f"Cannot keep the results in a temporary file: {error.strerror}. "
                f"Make room, or set TMPDIR to another folder."
            ) from error
        self._written += len(data)
        return self._written - len(data), len(data)

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115  It lives as long as this object.
        weakref.finalize(self, file.raw.close)
        return file
