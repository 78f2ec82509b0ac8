"""Export each shipped agent, and compare ONNX Runtime's probabilities with its own in real matches.

    python benchmarks/onnx_zoo.py [AGENT ...]

The runtime runs in a process that cannot import sparring or torch. It carries its own memory
through each match. The exit status is 1 if a probability differs by 1e-5 or more.
"""

import logging
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import sparring
from sparring.interop.onnx import export

TOLERANCE, DECISIONS = 1e-5, 400
GAMES = [
    ("connect-four", "connect-four"),
    ("evoman", "evoman:all,edition=classic"),
    ("leduc", "openspiel:leduc_poker"),
    ("microrts", "microrts:8x8,ticks=600"),
    ("microrts-8x8", "microrts:8x8,ticks=600"),
    ("microrts-clone", "microrts:8x8,ticks=600"),
    ("microrts-league", "microrts:8x8,ticks=600"),
    ("microrts-unseen", "microrts:8x8,ticks=600"),
    ("pokemon", "pokemon:gen9randombattle,engine=showdown,features=tokens"),
    ("pokemon", "pokemon:gen8randombattle"),
    ("pokemon-general", "pokemon:gen8randombattle"),
]
RUNTIME = """
import sys
sys.modules["sparring"] = sys.modules["torch"] = None
import numpy as np, onnxruntime

session, given = onnxruntime.InferenceSession(sys.argv[1]), dict(np.load("given.npz"))
names, firsts = [x.name for x in session.get_outputs()], given.pop("firsts", None)
for size in map(int, sys.argv[2:]):
    found = []
    for row in range(0, len(given["legal"]), size):
        rows = {name: values[row : row + size] for name, values in given.items()}
        if firsts is not None and row not in firsts:
            rows["memory"] = found[-1][-1]
        found.append(session.run(names, rows))
    np.savez(str(size), **dict(zip(names, map(np.concatenate, zip(*found)))))
"""


def in_runtime(file, given, sizes=(1,)):
    """Return the file's outputs for each size of batch.

    With `firsts` among the inputs, every row but those takes the memory from the row before it.
    """
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "given"), **given)
        command = [sys.executable, "-c", RUNTIME, file.absolute(), *map(str, sizes)]
        quiet = os.environ | {"ORT_DISABLE_TELEMETRY": "1"}  # It reports to its maker by default.
        subprocess.run(command, cwd=folder, env=quiet, check=True)
        return [dict(np.load(Path(folder, f"{size}.npz"))) for size in sizes]


def difference(name, game, least=DECISIONS):
    """Return the number of decisions, and the largest difference in a probability."""
    agent, played = f"zoo:{name}", []
    while sum(map(len, played)) < least:
        played.append(sparring.rollout(game, agent, match=len(played)).decisions[0])
    seen, legal, actions, expected = (
        np.concatenate([getattr(decisions, key) for decisions in played])
        for key in ("observations", "legal", "actions", "probabilities")
    )
    [space] = (space for space in sparring.load(agent).networks if space.shape == seen.shape[1:])
    with tempfile.TemporaryDirectory() as folder:
        file, given = Path(folder, "agent.onnx"), {"observations": seen, "legal": legal}
        shapes = export(agent, file, features=space.features)["inputs"]
        if "memory" in shapes:
            given["memory"] = np.zeros((len(seen), shapes["memory"][1]), np.float32)
            given["firsts"] = np.cumsum([0, *map(len, played)])
        if "choices" in shapes:
            given["choices"] = actions
        [found] = in_runtime(file, given)
    return len(seen), float(np.abs(found["probabilities"] - expected).max())


if __name__ == "__main__":
    logging.getLogger("sparring").setLevel(logging.ERROR)  # The games' options are not training's.
    agreed = True
    for name, game in GAMES:
        if name in sys.argv[1:] or not sys.argv[1:]:
            decisions, largest = difference(name, game)
            print(f"zoo:{name:16}{decisions:7,} decisions  {largest:.1e}  {game}", flush=True)
            agreed &= largest < TOLERANCE
    sys.exit(not agreed)
