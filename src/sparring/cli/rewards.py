"""`sparring rewards`."""

import contextlib
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from sparring.cli.common import (
    AllowChanges,
    GameName,
    Json,
    Ray,
    Seat,
    Seed,
    Trust,
    option,
    print_json,
)
from sparring.cli.train import Device, read_sets, read_steps
from sparring.reporting.rewards import format_search
from sparring.workflows.rewards.search import search_rewards


def command(
    game: GameName,
    llm: Annotated[
        str, option("PLAYER", "The author: llm:MODEL,url=URL or hf:MODEL.", "--llm")
    ] = "hf",
    method: Annotated[str, option("sequential|tree|live", "How to search.")] = "sequential",
    algo: Annotated[
        str | None, option("NAME", "The learner.  [default: dqn on Pokémon, else ppo]")
    ] = None,
    against: Annotated[str | None, option("PLAYER", "The opponent.  [default: random]")] = None,
    seat: Seat = None,
    steps: Annotated[str | None, option("N", "Decisions in each agent's training.")] = None,
    rounds: Annotated[int | None, option("N", "[default: 5; live: as many as fit]")] = None,
    candidates: Annotated[int | None, option("N", "In each round of a tree.  [default: 5]")] = None,
    every: Annotated[
        int | None, option("N", "Matches between a live search's rewards.  [default: 500]")
    ] = None,
    matches: Annotated[
        int | None, option("N", "Fresh matches that judge an agent.  [default: 500]")
    ] = None,
    sets: Annotated[
        list[str] | None,
        option("KEY=VALUE", "A setting of train, or one in docs/rewards.md.", "--set"),
    ] = None,
    seed: Seed = 0,
    workers: Annotated[
        int | None, option("N", "Agents trained at once.  [default: 1; tree, --ray: one a core]")
    ] = None,
    ray: Ray = None,
    device: Device = "cpu",
    out: Annotated[
        str | None, option("DIR", "The search's folder; give it again to go on.  [default: new]")
    ] = None,
    allow_changes: AllowChanges = False,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Have a language model write shaped rewards, judged by the true win rate."""
    counts = {"rounds": rounds, "candidates": candidates, "every": every, "matches": matches}
    settings = read_sets(sets) | {key: value for key, value in counts.items() if value is not None}
    show(
        lambda: search_rewards(
            game,
            llm,
            method,
            out=out,
            algo=algo,
            against=against,
            seat=seat,
            steps=read_steps(steps),
            seed=seed,
            workers=workers,
            ray=ray,
            device=device,
            settings=settings,
            allow_changes=allow_changes,
            trust=trust,
        ),
        as_json,
    )


def show(search: Callable[[], dict[str, Any]], as_json: bool) -> None:
    try:
        with contextlib.redirect_stdout(sys.stderr):
            result = search()
    except KeyboardInterrupt:
        print("Stopped. Finished work is kept; `sparring resume DIR` goes on.", file=sys.stderr)
        raise typer.Exit(130) from None
    if as_json:
        print_json(result)
    else:
        print(format_search(result))
