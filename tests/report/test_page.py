"""One report on every kind of folder, with awkward names throughout, in a real browser."""

import contextlib
import csv
import shutil
from pathlib import Path

import matplotlib
import pytest
from browser import PLAY, chromium, visit
from matplotlib.mathtext import MathTextParser
from reports import FORMULA, MARKUP, MATHS, table
from support import need_program

import sparring
from sparring.display import plots
from sparring.evaluation.aggregates import Estimate
from sparring.games.pokemon.replay_page import replay_page

OPEN_ALL = "document.querySelectorAll('details').forEach(fold => fold.open = true)"


@pytest.fixture(scope="module")
def made(run, study, league, tournament, search, tmp_path_factory):
    def refuse(*arguments, **options):
        raise AssertionError("a name was read as mathematics")

    folder = tmp_path_factory.mktemp("page")
    with contextlib.chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setattr(MathTextParser, "parse", refuse)
        # Two runs of one seed are told apart by their folders, so these names get into plots.
        copies = [shutil.copytree(run, name) for name in (f"{FORMULA}{MATHS}", "<b>&amp;")]
        with matplotlib.rc_context({"text.usetex": True}):  # As a thesis writer may have it.
            folders = [*copies, study, league, tournament, search]
            return sparring.report(folders, out=folder / "r.html", videos=2, metrics="win_rate")


@pytest.fixture(scope="module")
def browser():
    need_program("chromium")
    with chromium() as launched:
        yield launched


def test_the_page_alone_loads_every_plot_and_plays_every_video(made, browser, tmp_path):
    kinds = [Path(file).suffix for file in made.files]
    with visit(browser, shutil.copy(made.out, tmp_path)) as seen:
        seen.page.evaluate(OPEN_ALL)
        widths = seen.page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) == kinds.count(".png") and min(widths) > 700
        videos = seen.page.evaluate(PLAY)
        assert len(videos) == kinds.count(".mp4") == 2
        assert all(v["width"] > 400 and v["seconds"] > 1 and v["frames"] > 1 for v in videos)
        with seen.page.expect_download() as download:
            seen.page.get_by_text("comparisons.csv").click()
        beside = Path(made.files[0]).with_name("comparisons.csv")
        assert download.value.path().read_bytes() == beside.read_bytes()
        assert seen.page.locator("table").count() <= seen.page.locator(".file").count()
        assert (seen.messages, seen.requests) == ([], [])


def test_names_and_replies_stay_text(made, browser):
    with visit(browser, made.out) as seen:
        seen.page.evaluate(OPEN_ALL)
        text = seen.page.inner_text("body")
        # In the study's file, and in a reward, an error and the model's replies.
        assert text.count(MARKUP) >= 5
        for name in (MATHS, "<b>&amp;", "<u>up", "<img src=x onerror=alert>", r"\x1b[2J"):
            assert name in text
        assert seen.page.locator("script, u, img:not([src^='data:'])").count() == 0
        assert seen.messages == []


def test_it_fits_a_phone_and_prints_what_is_folded(made, browser):
    with visit(browser, made.out, width=360) as seen:
        hidden = "[...document.querySelectorAll('pre, table')].some(e => !e.checkVisibility())"
        assert seen.page.evaluate(hidden)
        seen.page.emulate_media(media="print")
        assert not seen.page.evaluate(hidden)
        seen.page.emulate_media(media="screen")
        seen.page.evaluate(OPEN_ALL)
        assert seen.page.evaluate("document.documentElement.scrollWidth") == 360


def test_no_cell_is_a_formula(made):
    assert table(made, "runs.csv")[-3]["run"] == f"'{FORMULA}{MATHS}"
    for name in (file for file in made.files if file.endswith(".csv")):
        with Path(name).open(encoding="utf-8", newline="") as file:
            header, *rows = csv.reader(file)
        assert rows and {len(row) for row in rows} == {len(header)}, name
        for cell in (cell for row in (header, *rows) for cell in row):
            assert cell != "nan" and not cell.startswith(("=", "+", "@")), name
            if cell.startswith("-"):
                float(cell)


def test_a_plot_shows_names_as_they_are():
    branch = plots.TreeNode(MATHS, 1, None, Estimate(0.5, 0.4, 0.6), True)
    figure = plots.tree.__wrapped__("title", [branch], None)
    assert [text.get_text() for text in figure.axes[0].texts] == [MATHS]
    plots._legend(figure, figure.axes[0].lines[:1], ["_hidden"], 1)
    assert figure.legends[-1].get_texts()[0].get_text() == "_hidden"


def test_a_battle_s_page_keeps_its_log_without_the_viewer(browser, tmp_path):
    log = f"|player|p1|{MARKUP}<!--<script>\n|win|{MARKUP}"
    (tmp_path / "battle.html").write_text(replay_page(log, MARKUP), "utf-8")
    with visit(browser, tmp_path / "battle.html") as seen:
        assert seen.page.inner_text("pre") == log
        assert seen.page.is_visible("pre") and seen.page.is_visible("#offline")
        assert seen.page.inner_text("h1") == MARKUP
        assert seen.requests == ["https://play.pokemonshowdown.com/js/replay-embed.js"]
