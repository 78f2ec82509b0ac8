"""A match as H.264 MP4 or as GIF."""

import io
import os
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image

from sparring.core.abilities import Filmed, ability, is_drawn
from sparring.core.film import ENDING, RATE, Caption, Film
from sparring.core.game import Table
from sparring.core.player import Turn
from sparring.evaluation.replays import ReplayLike, open_replay, play_back
from sparring.evaluation.rollout import Rollout, Spectator
from sparring.registry import GameLike, make_game
from sparring.support.errors import Failure, InputError, describe, require
from sparring.support.files import write_atomically
from sparring.support.names import check_range

SUFFIXES = (".mp4", ".gif")
MAX_FRAMES = 3600 * RATE  # An hour.
_STILL_FRAMES = 6  # How long a decision lasts in a game that has a picture but no clock.
_PALETTE_SAMPLES = 24
# A study draws thousands of short videos, so speed counts for more than size, and one thread
# leaves the other cores to other videos.
X264 = {"preset": "ultrafast", "x264-params": "deblock=1", "crf": "23", "threads": "1"}
_BT709 = 1


def write_video(
    replay: ReplayLike,
    path: str | os.PathLike[str],
    *,
    game: GameLike | None = None,
    scale: float = 1.0,
    note: str = "",
) -> int:
    """Play a replay back, draw it to an .mp4 or .gif file, and return the number of frames.

    `note` is shown in the picture. `game` stands in for the one that the replay names.
    """
    camera = Camera(Path(path).expanduser(), scale)
    return camera.write(play_back(open_replay(replay), game, [camera]), note)


def check_video(game: GameLike) -> None:
    """Raise an `InputError` if matches of `game` cannot be drawn here."""
    camera, table = Camera(Path("any.mp4")), make_game(game).open(1)
    try:
        camera.open(table)
    finally:
        table.close()


class Camera(Spectator):
    """Films the match that it is shown, and then writes it to `path`."""

    film: Film

    def __init__(self, path: Path, scale: float = 1.0) -> None:
        if path.suffix.lower() not in SUFFIXES:
            raise InputError(f"{path.name} is not a video's name; end it in .mp4 or .gif.")
        check_range("scale", scale, 0.1, 1)
        self.path, self.scale = path, scale
        self._av = require("av", "video")

    def open(self, table: Table) -> None:
        if not is_drawn(table):
            raise InputError(
                f"{table.game.name} has no picture, so it cannot be a video. "
                f"Watch it as text: leave out --out, or end it in .txt or .html."
            )
        filmed = ability(table, Filmed)
        self.film = filmed.film(0) if filmed else _Stills()

    def note(self, turn: Turn, actions: np.ndarray) -> None:
        self.close(turn.table)

    def close(self, table: Table) -> None:
        if isinstance(self.film, _Stills) and not table.errors:
            self.film.add(table)

    def write(self, match: Rollout, note: str = "") -> int:
        if not len(self.film):
            raise Failure(f"There is nothing to draw: {match.error or 'the match had no frame'}.")
        if len(self.film) > MAX_FRAMES:
            raise InputError(
                f"This match has {len(self.film):,} frames, and a video may have {MAX_FRAMES:,}. "
                f"Give the game a shorter time limit, or watch it as text."
            )
        caption, data = Caption(match.players, match.outcomes, note), io.BytesIO()
        encode = self._gif if self.path.suffix.lower() == ".gif" else self._mp4
        try:
            encode(data, caption)
        except self._av.FFmpegError as error:
            raise Failure(f"Cannot encode {self.path}: {describe(error)}") from error
        write_atomically(self.path, data.getvalue())
        return len(self.film) + ENDING

    def _pictures(self, caption: Caption, most: int = 0) -> Iterator[np.ndarray]:
        """Yield every frame, or about `most` that are evenly spread and include the last."""
        count = len(self.film) + ENDING
        for index in range(count - 1, -1, -(count // most)) if most else range(count):
            yield self.film.picture(index, caption)

    def _size(self, picture: np.ndarray) -> tuple[int, int]:
        """Return the video's width and height. H.264 halves both for colour, so they are even."""
        height, width = (max(2, 2 * round(side * self.scale / 2)) for side in picture.shape[:2])
        return width, height

    def _mp4(self, file: io.BytesIO, caption: Caption) -> None:
        av = self._av
        with av.open(file, "w", "mp4") as video:
            stream = video.add_stream("libx264", RATE, X264)
            stream.width, stream.height = self._size(self.film.picture(0, caption))
            stream.pix_fmt = "yuv420p"
            codec = stream.codec_context
            codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
            converter = av.video.reformatter.VideoReformatter()
            for index, picture in enumerate(self._pictures(caption)):
                frame = converter.reformat(
                    av.VideoFrame.from_numpy_buffer(picture, "rgb24"),
                    stream.width,
                    stream.height,
                    "yuv420p",
                    dst_colorspace="ITU709",
                    interpolation="AREA",
                    threads=1,
                )
                frame.pts, frame.time_base = index, Fraction(1, RATE)
                video.mux(stream.encode(frame))
            video.mux(stream.encode())

    def _gif(self, file: io.BytesIO, caption: Caption) -> None:
        """Use one palette and no dither, so that a frame stores only the pixels that changed."""
        av = self._av
        size = self._size(self.film.picture(0, caption))

        def scaled(picture: np.ndarray) -> Image.Image:
            return Image.fromarray(picture).resize(size, Image.Resampling.BOX)

        found = _palette(map(scaled, self._pictures(caption, _PALETTE_SAMPLES)))
        palette = Image.new("P", (1, 1))
        palette.putpalette(found.tobytes())
        colours = np.zeros((256, 4), np.uint8)  # ARGB. The last stays clear, for "as before".
        colours[: len(found), 0], colours[: len(found), 1:] = 255, found
        with av.open(file, "w", "gif") as video:
            stream = video.add_stream("gif", RATE)
            (stream.width, stream.height), stream.pix_fmt = size, "pal8"
            for index, picture in enumerate(self._pictures(caption)):
                indexed = scaled(picture).quantize(palette=palette, dither=Image.Dither.NONE)
                frame = av.VideoFrame.from_ndarray((np.asarray(indexed), colours), "pal8")
                frame.pts, frame.time_base = index, Fraction(1, RATE)
                video.mux(stream.encode(frame))
            video.mux(stream.encode())


def _palette(pictures: Iterable[Image.Image]) -> np.ndarray:
    """Return up to 255 colours: those of large areas exactly, and a spread of the rest."""
    samples = Image.fromarray(np.vstack([np.asarray(picture)[::2, ::2] for picture in pictures]))
    counted = sorted(samples.getcolors(2**24) or [], reverse=True)
    spread = samples.quantize(159, Image.Quantize.MAXCOVERAGE).getpalette() or []
    common = np.array([colour for _, colour in counted[:96]])
    return np.vstack([common, np.reshape(spread, (-1, 3))[:159]]).astype(np.uint8)


class _Stills(Film):
    """The table's picture at each decision and at the end."""

    def __init__(self) -> None:
        self.stills: list[np.ndarray] = []

    def add(self, table: Table) -> None:
        picture = np.array(table.picture(0), order="C")
        if picture.dtype != np.uint8 or picture.shape[2:] != (3,) or not picture.size:
            raise InputError(
                f"The picture of {table.game.name} is {picture.dtype} {list(picture.shape)}; "
                f"return uint8 [height, width, 3]."
            )
        self.stills.append(picture)

    def __len__(self) -> int:
        return _STILL_FRAMES * len(self.stills)

    def picture(self, index: int, caption: Caption) -> np.ndarray:
        return self.stills[min(index // _STILL_FRAMES, len(self.stills) - 1)]
