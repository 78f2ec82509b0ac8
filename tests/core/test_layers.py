"""The architecture, read from the source. Each rule is also shown a breach, which it must find."""

import ast
import importlib.util
import re

import pytest
from support import ROOT

from sparring.registry import GAMES

# A module belongs to the longest name here that it begins with.
LAYERS = (
    "cli",
    "workflows",
    "training",
    "reporting",
    "interop",
    "evaluation",
    "learners",
    "registry",
    "players",
    "networks",
    "games",
    "parallel",
    "storage",
    "core",
    "returns",
    "support",
)
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names.split()}
LEARNING = ("learners", "returns", "training")
FILM = ("games.evoman.picture.film", "twin")
OTHER_WORDS = ("pokémon", "showdown", "leduc", "poker", "airman", "cartpole")
GAME_WORD = re.compile(
    rf"(?<![a-z])({'|'.join({*GAMES, *OTHER_WORDS} - {'py', 'matrix'})}|matrixgame)", re.IGNORECASE
)


def source():
    """Return the text of each module, by its name below `sparring`."""
    package = ROOT / "src" / "sparring"
    paths = (path for path in package.rglob("*.py") if not path.name.startswith("__main__"))
    names = {".".join(path.relative_to(package).with_suffix("").parts): path for path in paths}
    return {name: path.read_text("utf-8") for name, path in names.items() if name != "__init__"}


def within(module, names):
    return [name for name in names if f"{module}.".startswith(f"{name}.")]


def depth(module):
    """A name that no layer holds, such as `sparring.train`, is above them all."""
    return DEPTH.get(max(within(module, DEPTH), key=len, default=""), -1)


def imports(module, text):
    """Yield what a module imports of the package, by a statement or by a name in a string."""
    for node in ast.walk(ast.parse(text)):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = f"sparring.{module}".rpartition(".")[0]
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{base}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            named = re.fullmatch(r"(sparring\.[a-z_.]+)(:\w+)?", node.value)
            names = [named[1]] if named else []
        for name in names:
            if f"{name}.".startswith("sparring."):
                yield name.partition(".")[2]


def upward_imports(module, text):
    return [name for name in imports(module, text) if depth(name) < depth(module)]


def games_in_learning(module, text):
    """Return the games that a learner or the training driver imports, or speaks of."""
    if not within(module, LEARNING):
        return []
    barred = ["games"] + ["registry"] * bool(within(module, ["learners"]))
    return [name for name in imports(module, text) if within(name, barred)] + GAME_WORD.findall(
        text
    )


def second_loops(module, text):
    """Return where a module deals matches or advances a table. Only the arena may do either.

    EvoMan's film steps a copy of one slot to see the frames between two decisions. No player acts
    on that copy, and no result comes from it.
    """
    found = []
    for node in ast.walk(ast.parse(text)):
        if not isinstance(node, ast.Call) or module == "core.arena":
            continue
        owner, _, called = ast.unparse(node.func).rpartition(".")
        advances = called == "advance" and not node.args and owner not in ("self", "super()")
        if called == "Deals" or (advances and (module, owner) != FILM):
            found.append(f"line {node.lineno}")
    return found


BREACHES = [
    (upward_imports, "games.matrix", "from sparring.players.scripted import RandomPlayer"),
    (upward_imports, "core.game", "def f():\n    import sparring.storage.run"),
    (upward_imports, "games.evoman.game", "from ...learners import ppo"),
    (upward_imports, "learners.ppo", "from sparring import train"),
    (upward_imports, "parallel.local", "from sparring.evaluation import blocks"),
    (upward_imports, "evaluation.blocks", "Job('sparring.workflows.train:train', {})"),
    (games_in_learning, "learners.ppo", "from sparring.games import strategy"),
    (games_in_learning, "learners.dqn", "from sparring.registry import make_game"),
    (games_in_learning, "learners.dqn", "if space.features.startswith('EvoMan/'): pass"),
    (games_in_learning, "training.loop", "is_pokemon = True"),
    (second_loops, "workflows.watch", "while True:\n    arena.table.advance()"),
    (second_loops, "games.evoman.picture.film", "table.advance()"),
    (second_loops, "games.evoman.game", "table.start(game.Deals(slots, numbers, seeds, views))"),
]


@pytest.mark.parametrize("rule", [upward_imports, games_in_learning, second_loops])
def test_the_source_keeps_the_rule(rule):
    modules = source()
    assert {"core.arena", "learners.ppo", "training.loop"} <= modules.keys()
    assert {name: found for name, text in modules.items() if (found := rule(name, text))} == {}


@pytest.mark.parametrize(("rule", "module", "text"), BREACHES)
def test_a_breach_is_found(rule, module, text):
    assert rule(module, text)


def test_every_module_has_a_layer():
    assert [name for name in source() if depth(name) < 0] == []
