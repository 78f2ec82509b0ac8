"""The first run on a machine compiles its game and its learner side by side."""

import logging
import queue
import tempfile

from sparring.core.game import Game
from sparring.evaluation.evaluate import evaluate
from sparring.networks.fast import dense
from sparring.parallel.job import Job
from sparring.parallel.local import Inbox, Worker
from sparring.parallel.pool import capacity
from sparring.support.compiled import awaits_caching

log = logging.getLogger(__name__)


def rehearse(game: Game, algo: str) -> None:
    """Play one match here, while a worker learns a small game. Both leave their code cached.

    Whatever the worker fails to compile is compiled when it is first needed.
    """
    if not (game.compiled and awaits_caching(dense.backward) and capacity() > 1):
        return
    log.info("Compiling for this machine, which is done only once.")
    inbox: Inbox = queue.SimpleQueue()
    with tempfile.TemporaryDirectory() as folder:
        worker = Worker(inbox)
        try:
            worker.start(0, Job(f"{__name__}:learn", {"algo": algo, "out": folder}))
            evaluate(game, "random", matches=1, warn=False)
            inbox.get()
        finally:
            worker.stop()


def learn(algo: str, out: str) -> None:
    from sparring.workflows.train import train

    algo = "ppo" if algo == "clone" else algo
    train("rps", algo=algo, steps=20_000, final_matches=1, evaluate_matches=0, out=out)
