"""A reward search's section: its verdict, its tree, and each reward's code."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from sparring.display import plots
from sparring.display.tables import count, percent
from sparring.evaluation.aggregates import Estimate
from sparring.reporting.page.blocks import Block, Code, Details, Gallery, Node, Page, Table, Text
from sparring.reporting.page.groups import group_by
from sparring.reporting.page.reading import blame_damage_on, read_json
from sparring.reporting.page.runs import WIN_RATE
from sparring.reporting.page.scores import with_interval
from sparring.reporting.page.settings import settings_list
from sparring.reporting.rewards import change_lines, confirmation_lines
from sparring.support.files import read_text

PLAN = "search.json"
MAX_REWARDS = 200  # Shown with their code.
_MAX_INDENT = 8  # A tree is not indented further.
_NO_RESULT: dict[str, Any] = {"candidates": [], "finished": False}
Candidate = Mapping[str, Any]


def add_search(page: Page, folder: Path, name: str, title: str) -> None:
    config, path = read_json(folder / PLAN), folder / "result.json"
    with blame_damage_on(folder / PLAN):
        training = dict(config["training"])
        settings_used = {key: config[key] for key in ("method", "llm")} | config["counts"]
        settings_used |= training.pop("settings") | training | config.get("versions", {})
        settings = Details("Settings and versions", [settings_list(page, "search", settings_used)])
    result = read_json(path) if path.exists() else _NO_RESULT
    with blame_damage_on(path):
        evaluated = {candidate["name"] for candidate in result["candidates"]}
        replies = sorted((folder / "candidates").glob("*/reply.json"))
        waiting = [reply.parent for reply in replies if reply.parent.name not in evaluated]
        if not result["finished"]:
            page.warnings.append(
                f"{name} is unfinished, with {count(len(evaluated), 'reward')} judged. "
                f"Go on with: sparring resume {shlex.quote(name)}"
            )
        blocks = _results(page, folder, result) if evaluated else []
        blocks += [Node(p.name, 0, "not judged yet", _texts(p)) for p in waiting[:MAX_REWARDS]]
    page.section(title, *blocks, settings)


def _results(page: Page, folder: Path, result: Mapping[str, Any]) -> list[Block]:
    candidates, best, baseline = result["candidates"], result["best"], _score(result["baseline"])
    page.findings += _findings(result)
    page.warnings += change_lines(result)
    winner = best and best["name"]
    nodes = [
        plots.TreeNode(c["name"], int(c["round"]), c["parent"], _score(c), c["name"] == winner)
        for c in candidates
    ]
    heading = f"The {result['method']} search's rewards"
    drawn = plots.tree(heading, nodes, baseline)
    figures = [page.plot("reward tree", drawn, f"{heading}, by round and win rate", True)]
    if (check := result["confirmation"]) and not check["error"]:
        heading = f"Trained again on {count(len(check['seeds']), 'new seed')}"
        drawn = _confirmation(page, heading, winner, check)
        figures.append(page.plot("confirmation", drawn, heading, True))
    note = (
        "A line joins a reward to the one that the model was shown when it wrote it. Each win rate "
        "is a fresh agent's, by the game's own rules; its bar is the 95% interval of its matches."
    )
    blocks: list[Block] = [Gallery(figures), Text(note, "note"), Text("The rewards", "heading")]
    for place, (depth, candidate) in enumerate(_preorder(candidates)):
        if place < MAX_REWARDS or candidate["name"] == winner:
            blocks.append(_node(folder, candidate, min(depth, _MAX_INDENT), winner))
    if len(candidates) > MAX_REWARDS:
        blocks.append(Text(f"The code of the others is in {folder.name}/candidates.", "note"))
    return [*blocks, Details("As a table", [_table(page, result)])]


def _findings(result: Mapping[str, Any]) -> list[str]:
    tried, best = count(len(result["candidates"]), "reward"), result["best"]
    if not (score := _score(best)) or not (baseline := _score(result["baseline"])):
        yet = "" if result["finished"] else " yet"
        return [f"On {result['game']}, no agent has been trained on any of the {tried}{yet}."]
    found = [
        f"Of {tried}, {best['name']} is the best: its agent wins {percent(score.value)}, "
        f"against {percent(baseline.value)} without shaping.",
        " ".join(confirmation_lines(result["confirmation"])),
    ]
    if result["live"]:
        found.append(f"The live agent ended at {percent(result['live']['win_rate'])}.")
    return [*found, f"The game is {result['game']}, with {result['steps']:,} steps an agent."]


def _confirmation(page: Page, heading: str, winner: str, check: Mapping[str, Any]) -> Figure:
    best, baseline = (np.array(check[side], float) for side in ("best", "baseline"))
    sides = {winner: best, "no shaping": baseline}
    rows = (
        [name, seed, rate]
        for name, rates in sides.items()
        for seed, rate in zip(check["seeds"], rates, strict=True)
    )
    page.csv("confirmation", ("reward", "seed", "win_rate"), rows)
    intervals = [
        plots.IntervalRow(name, Estimate(rates.mean()), 1 - index, rates)
        for index, (name, rates) in enumerate(sides.items())
    ]
    return plots.intervals(heading, WIN_RATE, intervals, "Win rate (%): the mean, and each seed")


def _preorder(candidates: Sequence[Candidate]) -> Iterator[tuple[int, Candidate]]:
    """Yield each candidate with its depth, in preorder. A chain may be too long for recursion."""
    names = {candidate["name"] for candidate in candidates}
    children = group_by(candidates, lambda c: c["parent"] if c["parent"] in names else None)
    stack = [(0, root) for root in reversed(children.pop(None, []))]
    while stack:
        depth, candidate = stack.pop()
        yield depth, candidate
        stack += [(depth + 1, child) for child in reversed(children.pop(candidate["name"], []))]


def _node(folder: Path, candidate: Candidate, depth: int, winner: str | None) -> Node:
    name, score = candidate["name"], _score(candidate)
    summary = [f"wins {with_interval(WIN_RATE, score)}"] if score else []
    if candidate["live_win_rate"] is not None:
        summary.append(f"left the live agent at {percent(candidate['live_win_rate'])}")
    summary += [f"the same code as {candidate['same_as']}"] if candidate["same_as"] else []
    summary += ["the best"] if name == winner else []
    summary += [f"not used: {candidate['error'][:300]}"] if candidate["error"] else []
    style = "best" if name == winner else "refused" if candidate["error"] else "plain"
    texts = _texts(folder / "candidates" / Path(name).name)
    return Node(name, depth, "; ".join(summary) or "not trained", texts, style)


def _texts(folder: Path) -> list[Block]:
    blocks: list[Block] = []
    if (path := folder / "reward.py").is_file():
        blocks.append(Code(read_text(path, "reward"), "python"))
    if (path := folder / "reply.json").is_file():
        with blame_damage_on(path):
            blocks.append(Details("The model's reply", [Code(str(read_json(path)["text"]))]))
    return blocks or [Text("Its files are missing.", "note")]


def _table(page: Page, result: Mapping[str, Any]) -> Table:
    scores = ("win_rate", "low", "high", "live_win_rate")
    header = ("name", "round", "parent", *scores, "same_as", "error")
    entries = [{"name": "no shaping", **(result["baseline"] or {})}, *result["candidates"]]
    rows, cells = [], []
    for entry in entries:
        low, high = entry.get("interval") or (None, None)
        rows.append([(entry | {"low": low, "high": high}).get(key) for key in header])
        score = with_interval(WIN_RATE, _score(entry) or Estimate(np.nan))
        words = (str(entry.get(key) or "")[:300] for key in ("name", "round", "parent", "error"))
        cells.append([*words, score])
    file = page.csv("rewards", header, rows)
    return Table(("reward", "round", "parent", "error", "win rate"), cells, file, (0, 2, 3))


def _score(entry: Mapping[str, Any] | None) -> Estimate | None:
    if not entry or entry.get("win_rate") is None:
        return None
    return Estimate(*map(float, (entry["win_rate"], *(entry["interval"] or ()))))
