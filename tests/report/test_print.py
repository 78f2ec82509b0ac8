"""Plots and tables for a thesis, and results in a notebook."""

import io
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from reports import MARKUP

import sparring
from sparring.display import figures, plots
from sparring.display.latex import as_latex
from sparring.reporting.page import blocks
from sparring.storage.run import Run


def texts(figure):
    return {text.get_text() for text in figure.findobj(Text)}


@pytest.fixture(scope="module")
def studied(study):
    return sparring.study(study.with_suffix(".toml"), out=study, dry_run=True)


def test_every_plot_and_table_is_there_for_print(study, tmp_path):
    made = sparring.report(study, out=tmp_path / "r.html", metrics="gain", videos=0, titles=False)
    files = [Path(file) for file in made.files]
    pictures = [file for file in files if file.suffix == ".png"]
    assert "box-plot-final-gain-by-game" in [file.stem for file in pictures]
    for picture in pictures:
        pdf = picture.with_suffix(".pdf").read_bytes()
        assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf and b"CreationDate" not in pdf
        assert ElementTree.parse(picture.with_suffix(".svg")).getroot().tag.endswith("svg")
    drawn = (files[0].parent / "final-gain-by-game.svg").read_text()
    assert "AirMan, start=random" in drawn and "Final gain" not in drawn
    page = Path(made.out).read_text()
    tables = [file for file in files if file.suffix == ".tex"]
    assert len(tables) == page.count("<table>") + page.count("<dl>")
    assert "AirMan, start=random & ppo" in (files[0].parent / "scores.tex").read_text()
    assert "evoman:2, start=random" in [row["game"] for row in made.scores]


def test_a_plot_keeps_its_title_by_default_and_gives_the_same_bytes_again():
    def drawn():
        figure = plots.intervals(
            "Heading", "gain", [plots.IntervalRow("a", plots.Estimate(1, 0, 2))]
        )
        return figures.in_every_format(figure, blocks.Page().titled)

    assert b"Heading" in drawn()[".svg"] and drawn() == drawn()


@pytest.mark.parametrize(
    ("rates", "low", "high"), [([0.9, 0.95], 89, 96), ([1, 1], 90, 100.5), ([0, 0], -0.5, 2)]
)
def test_axes_fit_the_data(rates, low, high):
    band = plots.Band(np.array([1, 2]), np.array([rates] * 3), np.ones(2))
    rows = [plots.IntervalRow("a", plots.Estimate(rates[0], *rates))]
    curve = plots.curves("", "win_rate", [plots.Line("a", band, 0)]).axes[0].get_ylim()
    for limits in (curve, plots.intervals("", "win_rate", rows).axes[0].get_xlim()):
        assert low <= limits[0] < 100 * rates[0] <= 100 * rates[1] < limits[1] <= high


def test_a_box_spans_the_quartiles_and_its_whiskers_leave_out_an_outlier():
    row = plots.IntervalRow("a", plots.Estimate(3), 0, np.array([1.0, 2, 3, 4, 50]))
    axes = plots.boxes("", "gain", [row]).axes[0]
    assert set(axes.patches[0].get_xy()[:, 0]) == {2, 4}
    assert [list(line.get_xdata()) for line in axes.lines[:3]] == [[1, 2], [4, 4], [3, 3]]


def test_names_stay_text_in_latex():
    table = as_latex(
        ["a_b", "n"], [[r"[\input{x} $5% & #1 ^~ <a|b> --", "-3.0 (-4 to 1e-05)"]], [0]
    )
    assert table.splitlines()[5] == (
        r"{[}\textbackslash{}input\{x\} \$5\% \& \#1 \textasciicircum{}\textasciitilde{} "
        r"\textless{}a\textbar{}b\textgreater{} -{}- & $-$3.0 ($-$4 to 1e-05) \\"
    )


def test_a_study_shows_a_row_for_each_cell(studied):
    assert len(repr(studied).splitlines()) == 6 and len(repr(studied.runs[0])) < 400
    assert studied._repr_html_().count("<tr>") == 5
    frame = studied.to_frame()
    assert list(frame.columns[:3]) == ["game", "algo", "seed"]
    assert list(frame.gain) == [run.evaluation["stats"]["gain"] for run in studied.runs]
    figure = studied.plot("gain")
    assert {"FlashMan", "AirMan", "algo=ppo", "algo=a2c", "Gain"} <= texts(figure)
    last = frame[(frame.game == "evoman:2") & (frame.algo == "a2c")].gain.mean()
    assert figure.axes[1].lines[1].get_ydata()[-1] == pytest.approx(last)
    assert figure._repr_png_()[0].startswith(b"\x89PNG")
    with pytest.raises(sparring.InputError, match="Did you mean gain"):
        studied.plot("gains")


def test_a_study_that_has_not_begun_has_rows_and_no_plot(study, tmp_path):
    waiting = sparring.study(study.with_suffix(".toml"), out=tmp_path, dry_run=True)
    assert set(waiting.to_frame().status) == {"waiting"} and "0 of 8" in repr(waiting)
    with pytest.raises(sparring.InputError, match="No finished run"):
        waiting.plot()


def test_a_run_gives_its_evaluations(tmp_path):
    run = sparring.train("rps-w", seat=1, steps=5000, slots=8, out=tmp_path)
    frame, rows = run.to_frame(), Run(run).metrics("evaluation")
    assert list(frame.win_rate) == [row["win_rate"] for row in rows] and len(rows) == 10
    assert list(frame.iloc[-1][["low", "high"]]) == run.evaluation.interval
    assert list(run.plot().axes[0].lines[0].get_ydata()) == pytest.approx(
        list(100 * frame.win_rate)
    )
    assert "entropy" in run.to_frame("train") and "5,000 steps" in repr(run)
    run.plot().savefig(io.BytesIO(), format="pdf")


def test_an_evaluation_gives_its_matches_and_keeps_names_as_text():
    class Rock(sparring.Player):
        name = MARKUP

        def act(self, turn):
            return np.zeros(len(turn), int)

    result = sparring.evaluate("rps-w", Rock(), "random", matches=40)
    frame = result.to_frame()
    assert list(frame.outcome) == result.outcomes and list(frame.seat[:2]) == [0, 1]
    assert frame["return"].mean() == pytest.approx(result.mean_return)
    assert {"all", "seat 0", "seat 1"} <= texts(result.plot())
    tags = set(re.findall(r"<(\w+)", result._repr_html_()))
    assert tags == {"div", "p", "table", "thead", "tbody", "tr", "th", "td"}
    assert "&lt;" in result._repr_html_()
    fights = sparring.evaluate("evoman:2", "random", matches=5)
    assert fights.to_frame().gain.mean() == pytest.approx(fights.stats["gain"])


def test_a_tournament_gives_its_standings(tmp_path):
    players = ["random", "random,actions=0", "random,actions=1+1+0"]
    table = sparring.tournament("rps", players, matches=20, workers=1, out=tmp_path)
    pd.testing.assert_frame_equal(
        table.to_frame().drop(columns="seat"),
        pd.read_csv(tmp_path / "ratings.csv").drop(columns="seat"),
    )
    assert set(players) <= texts(table.plot()) and len(repr(table).splitlines()) == 5
