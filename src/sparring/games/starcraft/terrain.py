"""A map's playable area as a square grid, for spatial features and for actions' locations."""

from typing import Any

import numpy as np

CELLS = 32  # Along each side.
STEPS = 8  # Along each side of a cell. A step is under one tile on every map.
_SAMPLES = 4  # Of an image, along each side of a cell.


class Terrain:
    """Row 0 is the southernmost, as in the game's coordinates. Cells are numbered row by row."""

    def __init__(self, info: Any) -> None:
        start = info.start_raw
        area = start.playable_area
        self.low = np.array([area.p0.x, area.p0.y], np.float64)
        high = area.p1 if area.p1.x else start.map_size
        self.high = np.array([high.x, high.y], np.float64)
        self.side = float((self.high - self.low).max())
        # Old builds send a byte for each tile, from the north, and mark where one cannot walk.
        self._old = start.pathing_grid.bits_per_pixel == 8
        along = (np.arange(CELLS * _SAMPLES) + 0.5) / (CELLS * _SAMPLES) * self.side
        self._x, self._y = (self.low[:, None] + along).astype(np.int64)
        self._inside = (self._y < self.high[1])[:, None] & (self._x < self.high[0])
        playable = self._pool(self._inside)
        self.playable = playable.ravel() > 0
        marked = self.plane(start.pathing_grid)
        self.planes = np.stack(
            [
                playable,
                self.plane(start.terrain_height, 255),
                playable - marked if self._old else marked,
                self.plane(start.placement_grid),
                self.density([(place.x, place.y) for place in start.start_locations]),
            ]
        )

    def plane(self, image: Any, most: int = 1) -> np.ndarray:
        """Return one of the game's images as [CELLS, CELLS] means, from 0 to 1."""
        if not image.data:
            return np.zeros((CELLS, CELLS), np.float32)
        tiles, width, height = np.frombuffer(image.data, np.uint8), image.size.x, image.size.y
        if image.bits_per_pixel == 1:
            tiles = np.unpackbits(tiles, count=width * height)
        tiles = tiles.reshape(height, width)[:: -1 if self._old else 1]
        samples = tiles.take(self._y, axis=0, mode="clip").take(self._x, axis=1, mode="clip")
        return self._pool(np.minimum(samples, most) * self._inside) / most

    def density(self, positions: Any) -> np.ndarray:
        """Return [CELLS, CELLS] that grows with the number of places in each cell."""
        cells = self.locate(np.reshape(positions, (-1, 2)))[0]
        return np.sqrt(np.bincount(cells, minlength=CELLS**2) / 4).reshape(CELLS, CELLS)

    def scale(self, positions: np.ndarray) -> np.ndarray:
        """Return [n, 2] places in the game's units as shares of the grid's side."""
        return (np.clip(positions, self.low, self.high - 1e-3) - self.low) / self.side

    def locate(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the cell of each of [n, 2] places, and its step within that cell."""
        cell, step = np.divmod((self.scale(positions) * CELLS * STEPS).astype(np.int64), STEPS)
        return cell[:, 1] * CELLS + cell[:, 0], step[:, 1] * STEPS + step[:, 0]

    def place(self, cell: int, step: int) -> tuple[float, float]:
        """Return the middle of a step in the game's units, moved into the playable area."""
        steps = np.array(divmod(cell, CELLS)) * STEPS + divmod(step, STEPS)
        place = self.low + (steps[::-1] + 0.5) * self.side / (CELLS * STEPS)
        x, y = np.minimum(place, self.high - 1e-3).tolist()
        return x, y

    @staticmethod
    def _pool(samples: np.ndarray) -> np.ndarray:
        return samples.reshape(CELLS, _SAMPLES, CELLS, _SAMPLES).mean((1, 3), np.float32)
