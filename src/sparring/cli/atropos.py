"""`sparring atropos`."""

import contextlib
import sys
from typing import Annotated

import typer

from sparring.cli.common import Json, Seat, Seed, Trust, option, print_json
from sparring.cli.train import read_sets
from sparring.display.tables import printable
from sparring.interop.atropos.environment import DEFAULT_GAME, Environment
from sparring.players.llm import MODELS
from sparring.reporting.evaluation import print_evaluation, print_warnings
from sparring.support.errors import InputError
from sparring.support.trust import trusting


def command(
    mode: Annotated[
        str,
        typer.Argument(
            metavar="serve|process|evaluate",
            help="Feed a trainer, write the groups to a file, or only measure.",
        ),
    ],
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="[GAME] PLAYER [OPPONENT]",
            help="PLAYER is llm:MODEL,url=URL or hf:MODEL.  "
            "[default: pokemon:gen9randombattle against bot:max-damage]",
        ),
    ],
    url: Annotated[
        str | None, option("URL", "The Atropos server.  [default: http://127.0.0.1:8000]", "--url")
    ] = None,
    tokenizer: Annotated[
        str | None, option("NAME", "The model's tokenizer, if the endpoint gives no token ids.")
    ] = None,
    score: Annotated[
        str | None, option("win|margin|return|FACT-FACT", "What a match is worth.  [default: win]")
    ] = None,
    group_size: Annotated[int | None, option("N", "Matches on one deal.  [default: 8]")] = None,
    groups: Annotated[
        int | None,
        option("N", "Useful groups to make.  [default: 10; serve: all the trainer takes]"),
    ] = None,
    token_limit: Annotated[
        int | None, option("N", "Most tokens in a sequence.  [default: 4096]")
    ] = None,
    matches: Annotated[int | None, option("N", "Matches in an evaluation.  [default: 100]")] = None,
    wandb: Annotated[str | None, option("[TEAM/]PROJECT", "Also log to Weights & Biases.")] = None,
    sets: Annotated[
        list[str] | None, option("KEY=VALUE", "A setting; see docs/atropos.md.", "--set")
    ] = None,
    seat: Seat = None,
    seed: Seed = 0,
    out: Annotated[str | None, option("DIR", "The run folder.  [default: new, in runs/]")] = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Play a language model's matches for an Atropos trainer."""
    if names[0].replace(",", ":").partition(":")[0].strip().lower() in MODELS:
        names = [DEFAULT_GAME, *names]
    if len(names) not in (2, 3):
        raise InputError("Name a game, a model and perhaps an opponent: rps-w hf:MODEL random.")
    flags = {"url": url, "tokenizer": tokenizer, "score": score, "group_size": group_size}
    flags |= {"groups": groups, "token_limit": token_limit, "matches": matches, "wandb": wandb}
    settings = read_sets(sets) | {key: value for key, value in flags.items() if value is not None}
    with contextlib.redirect_stdout(sys.stderr), trusting(trust):
        environment = Environment(mode, *names, seat=seat, seed=seed, settings=settings)
        summary = environment.run(out)

    if as_json:
        print_json(summary)
    elif environment.mode != "evaluate":
        print(f"Ended because {summary['ended']}. Run: {printable(summary['run'])}")
        print(
            "{groups:,} useful groups gave {scored_groups:,} scored groups; {flat_groups:,} had "
            "equal scores and {lost_groups:,} were lost.\nThe model won {wins:,} of {matches:,} "
            "matches and forfeited {forfeits:,}, with {random_moves:,} random moves made for it "
            "and {replayed:,} matches played again, for {tokens:,} tokens.\nDecisions left out: "
            "{skipped:,} skipped, {too_long:,} too long, {unusable:,} unusable. Without "
            "log-probabilities: {without_logprobs:,}.".format(**summary)
        )
    for evaluation in environment.evaluations[-1:]:
        if not as_json:
            print_evaluation(evaluation)
        print_warnings(evaluation)
        # A trainer may stop the model's server as it ends, which is no failure of `serve`.
        if environment.mode != "serve":
            evaluation.require_measured()
