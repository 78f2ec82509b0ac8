import json
from pathlib import Path

ROCK, PAPER, SCISSORS = (f"random,actions={action}" for action in range(3))
TINY = {"slots": 8, "rollout": 8, "evaluate_matches": 0, "final_matches": 12}
SETTINGS = "[settings]\n" + "".join(f"{key} = {value}\n" for key, value in TINY.items())
SEARCH = {"slots": 8, "rollout": 8, "matches": 20, "recorded": 4, "confirmations": 0, "rounds": 1}


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def load(path):
    return json.loads(Path(path).read_text())


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
