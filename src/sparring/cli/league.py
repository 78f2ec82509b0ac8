"""`sparring league`."""

from sparring.cli.train import run_command
from sparring.training.config import LEAGUE
from sparring.workflows.league import start_league

command = run_command(
    LEAGUE, start_league, "Train a league of main agents and exploiters, and find its Nash mixture."
)
