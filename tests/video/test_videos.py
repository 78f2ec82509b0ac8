"""The real files, decoded again."""

import sys
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from evaluation.toys import Always, Lottery, LotteryTable
from PIL import Image, ImageColor, ImageSequence
from support import cli, cli_json

from sparring import InputError
from sparring.core.arena import Arena
from sparring.core.film import ENDING, Caption
from sparring.evaluation.replays import play_back, record
from sparring.evaluation.schedules import pair_up
from sparring.games.drawing import text_sprite
from sparring.games.evoman import views
from sparring.games.evoman.picture import fighters, scene, shots
from sparring.games.evoman.rules import state
from sparring.reporting import video
from sparring.reporting.video import Camera, check_video, write_video
from sparring.workflows.watch import watch

av = pytest.importorskip("av")

SHOOT = 9  # Stands still and fires.


def decode(path):
    with av.open(path) as file:
        for frame in file.decode(video=0):
            yield frame.to_ndarray(format="rgb24")


def filmed(replay):
    camera = Camera(Path("unwritten.mp4"))
    play_back(replay, spectators=[camera])
    return camera.film


def share(pixels, colour):
    return (np.abs(pixels.astype(int) - ImageColor.getrgb(colour)).max(axis=-1) < 30).mean()


def shown_lives(picture, number):
    rows = [picture[(top + bottom) // 2, left:right] for left, top, right, bottom in scene.BARS]
    colours = fighters.COLOURS[fighters.HERO], fighters.COLOURS[number]
    return [100 * share(row, colour) for row, colour in zip(rows, colours, strict=True)]


@pytest.fixture(scope="module")
def fight():
    """A short fight, and both lives after each frame as Gymnasium's one-frame steps give them."""
    replay = record("evoman:2,max_frames=130", "random,actions=9+11+14", seed=1)
    env, lives = gymnasium.make("sparring/EvoMan-v0", enemy=2, max_frames=130), []
    env.reset(seed=0)
    for frame in range(130):
        bits = views.COMBINATIONS[replay.actions[0][frame // 3][0]]
        info = env.step(bits >> np.arange(5) & 1)[-1]
        lives.append((info["player_life"], info["enemy_life"]))
    assert max(lives[-1]) < 100
    return replay, lives


def test_an_mp4_is_h264_at_30_frames_a_second_with_bars_that_follow_life(fight, tmp_path):
    replay, lives = fight
    replay.save(tmp_path / "fight.json")

    printed = cli_json("watch", tmp_path / "fight.json", "--out", out := tmp_path / "a" / "b.MP4")

    with av.open(out) as file:
        stream = file.streams.video[0]
        assert (stream.codec.name, stream.format.name) == ("h264", "yuv420p")
        assert (stream.average_rate, stream.width, stream.height) == (30, 736, 576)
        assert stream.duration * stream.time_base == Fraction(130 + ENDING, 30)
    shown = [shown_lives(picture, state.AIRMAN) for picture in decode(out)]
    np.testing.assert_allclose(shown, lives + lives[-1:] * ENDING, atol=1.5)
    assert printed["files"] == [str(out)] and printed["stats"]["frames"] == 130


def test_a_gif_loops_at_true_speed(fight, tmp_path):
    replay, lives = fight

    count = write_video(replay, tmp_path / "fight.gif")

    with Image.open(tmp_path / "fight.gif") as gif:
        frames = [
            (frame.info["duration"], shown_lives(np.array(frame.convert("RGB")), state.AIRMAN))
            for frame in ImageSequence.Iterator(gif)
        ]
        assert gif.info["loop"] == 0
    durations, shown = zip(*frames, strict=True)
    assert count == len(frames) == 130 + ENDING
    assert sum(durations) == pytest.approx(1000 * count / 30, abs=20)
    np.testing.assert_allclose(shown[:130], lives, atol=1)


@pytest.mark.parametrize("options", ["", ",enemy_mode=controlled"])
@pytest.mark.parametrize("number", state.ENEMIES)
def test_the_film_has_each_frame_once_and_ends_on_the_result(number, options):
    replay = record(f"evoman:{number}{options}", "random", seed=3, seat=0)

    film = filmed(replay)

    assert [fight["frame"] for fight in film.fights] == list(range(1, len(film) + 1))
    assert len(film) == replay.stats["frames"]
    caption = Caption(replay.players, replay.outcomes)
    last, ending = (film.picture(len(film) + i, caption) for i in (-1, ENDING - 1))
    lives = [replay.stats["player_life"], replay.stats["enemy_life"]]
    assert shown_lives(ending, number) == pytest.approx(lives, abs=1)
    winner = fighters.COLOURS[fighters.HERO if replay.outcomes[0] > 0 else number]
    headline = np.s_[190:212, 300:436]
    colour = winner if replay.outcomes[0] else "#ffd166"
    assert share(ending[headline], colour) > 0.1 > share(last[headline], colour)


def test_each_fighter_and_shot_has_a_look_of_its_own():
    looks = [fighters.sprite(who, False, fighters.STANDING, 0, "") for who in range(9)]
    looks += [shots.sprite(kind, False, 0) for kind in range(len(state.SHOT_KINDS))]

    assert len({look.tobytes() for look in looks}) == 20 and all(look.getbbox() for look in looks)


def test_gymnasium_draws_the_player_where_the_rules_have_it():
    env = gymnasium.make("sparring/EvoMan-v0", enemy=3, render_mode="rgb_array")
    env.reset(seed=0)
    places = []
    for _ in range(2):
        for _ in range(12):
            env.step([0, 1, 0, 0, 0])
        picture = env.render()
        white = (picture[scene.HEADER + 250 : scene.HEADER + 419, :400] > 240).all(axis=2)
        places.append(np.flatnonzero(white.any(axis=0))[0])

    assert (picture.dtype, picture.shape) == (np.uint8, (576, 736, 3))
    assert places[1] - places[0] == 12 * 7  # 200 pixels a second, rounded.


@pytest.mark.parametrize("name", ["<b>$x^2$</b>\n\x1b[2J\0\ud800", "runs/" * 10**4 + "last", ""])
def test_any_name_is_one_line_that_keeps_to_its_place(name, fight):
    film = filmed(fight[0])

    plain, named = (film.picture(0, Caption([text], [0])) for text in ("a", name))

    rows, columns = (plain != named).any(axis=2).nonzero()
    assert rows.max() < 34 and columns.max() < 265
    assert text_sprite(name, 15, width=240).width <= 242


def test_scale_gives_even_sides(tmp_path):
    watch("evoman:1,max_frames=3", Always(SHOOT), out=tmp_path / "small.mp4", scale=0.33)

    assert {picture.shape for picture in decode(tmp_path / "small.mp4")} == {(190, 242, 3)}


def test_a_microrts_video_has_each_tick_and_a_base_whose_bar_shortens(engine, tmp_path):
    replay = record("microrts:8x8", "bot:passive", "bot:worker-rush", seat=0)
    film, out = filmed(replay), tmp_path / "match.mp4"
    bases = [np.array(rows).reshape(-1, 13) for rows in list(film.ticks)[2::3]]
    lives = [int(rows[(rows[:, 0] == 1) & (rows[:, 1] == 0), 4].sum()) for rows in bases]

    write_video(replay, out)

    # Seat 0's base is in cell (2, 1). A bar is bright as far as there is life.
    shown = [(picture[116, 248:296].max(axis=1) > 140).mean() for picture in decode(out)]
    assert len(shown) == replay.stats["ticks"] + ENDING and len(set(lives)) > 4
    standing = [(seen, life / 10) for seen, life in zip(shown, lives, strict=False) if life]
    np.testing.assert_allclose(*np.transpose(standing), atol=0.07)


def test_a_table_s_picture_shows_both_sides(engine):

    pairing = pair_up("microrts:8x8,fog=true", "random", seat=0)
    with Arena(pairing.game, pairing.schedule(np.arange(1), 0), seed=0, slots=1) as arena:
        arena.step()
        picture = arena.table.picture(0)

    assert (picture.dtype, picture.shape) == (np.uint8, (576, 736, 3))
    assert picture[48 + 64 + 32, 112 + 128 + 32].tolist() == [0x4D, 0xA3, 0xFF]
    assert picture[48 + 384 + 32, 112 + 320 + 32].tolist() == [0xFF, 0x7A, 0x59]
    hidden, seen = picture[48 + 32, 112 + 448 + 32], picture[48 + 128 + 32, 112 + 32]
    assert (hidden < seen).all()


class Painted(Lottery):
    def open(self, slots):
        return PaintedTable(self, slots)


class PaintedTable(LotteryTable):
    def picture(self, slot):
        return np.full((33, 41, 3), 0 if self.waiting[slot].any() else 200, np.uint8)


def test_your_own_game_s_picture_is_shown_at_each_decision_and_at_the_end(tmp_path):
    watch(Painted(), "random", out=tmp_path / "own.mp4")

    greys = [picture.mean() for picture in decode(tmp_path / "own.mp4")]
    assert greys[0] < 3 and greys[-1] == pytest.approx(200, abs=3)


def test_a_game_without_a_picture_is_offered_text(tmp_path):
    done = cli("watch", "rps", "random", "--out", tmp_path / "a.gif", status=2)

    assert "rps has no picture" in done.stderr and ".txt" in done.stderr
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="no picture"):
        check_video(Lottery())


def test_a_missing_extra_is_named_with_its_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)

    with pytest.raises(InputError, match=r"pip install .*\[video\]"):
        check_video("evoman:2")


def test_a_refused_video_leaves_the_old_file(fight, tmp_path, monkeypatch):
    (out := tmp_path / "old.mp4").write_text("old")

    with pytest.raises(InputError, match="no longer reproduces"):
        write_video(replace(fight[0], outcomes=[1]), out)
    monkeypatch.setattr(video, "MAX_FRAMES", 129)
    with pytest.raises(InputError, match="130 frames"):
        write_video(fight[0], out)

    assert out.read_text() == "old"
