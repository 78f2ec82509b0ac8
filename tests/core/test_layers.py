"""The architecture, read from the source. Each rule is also shown breaches, which it must find."""

import ast
import functools
import importlib.util
import re
from collections import defaultdict

import pytest
from support import ROOT

from sparring.learners import LEARNERS
from sparring.registry import GAMES

PACKAGE = ROOT / "src" / "sparring"
LAYERS = (
    *("cli", "workflows", "training", "reporting", "interop", "evaluation", "learners"),
    *("registry", "players", "networks", "games", "parallel", "storage", "core"),
    *("returns", "display", "support"),
)
MAY_TEST_NAMES = ("games", "learners", "registry")
# `py:` begins the name of any code of the user's, and so stands for no game in particular.
NAMES = "|".join(map(re.escape, {*GAMES, *LEARNERS} - {"py"}))
NAME = re.compile(rf"\^?({NAMES})($|[:,/])|sparring\.(games|learners)\.", re.IGNORECASE)
MATCHING = {
    *("startswith", "endswith", "removeprefix", "find", "index", "count", "get", "pop"),
    *("match", "fullmatch", "search", "isinstance", "issubclass"),
}
NO_RESULT = (
    ("games.evoman.film", "twin"),
    ("players.search.guide", "table"),
    ("evaluation.model_explorer", "table"),
)


def assigned(target, value):
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        return zip(target.elts, value.elts, strict=False)
    return [(target, value)]


class Module:
    """One file, parsed once. Its name is its path below `sparring`, with dots."""

    def __init__(self, name, text):
        self.name, tree = name, ast.parse(text)
        self.nodes = list(ast.walk(tree))
        self.constants = {
            target.id: value
            for node in self.nodes
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value
            for written in getattr(node, "targets", None) or [node.target]
            for target, value in assigned(written, node.value)
            if isinstance(target, ast.Name) and target.id.isupper()
        }
        self.imported = {}  # Each name that an import binds, and what of the package it stands for.
        self.imports = set()  # Also those that are spelt in a string, as a job's function is.
        for node in self.nodes:
            for bound, full in self._imported_by(node):
                if f"{full}.".startswith("sparring."):
                    self.imported[bound] = full.partition(".")[2]
                    self.imports.add(self.imported[bound])

    def _imported_by(self, node):
        if isinstance(node, ast.Import):
            return [(alias.asname, alias.name) for alias in node.names]
        if isinstance(node, ast.ImportFrom):
            package = f"sparring.{self.name}".rpartition(".")[0]
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            return [(alias.asname or alias.name, f"{base}.{alias.name}") for alias in node.names]
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            named = re.fullmatch(r"(sparring\.[a-z_.]+)(:\w+)?", node.value)
            return [(None, named[1])] if named else []
        return []

    def each(self, kind):
        return [node for node in self.nodes if isinstance(node, kind)]


@functools.cache
def source():
    paths = {
        ".".join(p.relative_to(PACKAGE).with_suffix("").parts): p for p in PACKAGE.rglob("*.py")
    }
    return {name: Module(name, path.read_text("utf-8")) for name, path in paths.items()}


def depth(name):
    """The package's own files and public names, such as `sparring.train`, are above every layer."""
    layer = name.partition(".")[0]
    return LAYERS.index(layer) if layer in LAYERS else -1


def upward_imports(module):
    return sorted(name for name in module.imports if depth(name) < depth(module.name))


@functools.cache
def folder(name):
    """Return the folder that holds a module or a name. A layer of one file is a folder too."""
    parts = name.split(".")
    while len(parts) > 1 and not PACKAGE.joinpath(*parts).is_dir():
        parts.pop()
    return "/".join(parts)


@functools.cache
def folder_imports():
    graph = defaultdict(set)
    for module in source().values():
        graph[folder(module.name)].update(map(folder, module.imports))
    return graph


@functools.cache
def reached_from(start):
    reached, waiting = set(), [start]
    while waiting:
        new = folder_imports()[waiting.pop()] - reached
        reached |= new
        waiting += new
    return reached


def folder_cycles(module):
    """Return the imports of other folders that import this one, directly or through others."""
    own = folder(module.name)
    others = (name for name in module.imports if folder(name) != own)
    return sorted(name for name in others if own in reached_from(folder(name)))


@functools.cache
def own_classes():
    """Return the classes of particular games, tables and learners. The guards are for any game."""
    bases = {
        node.name: {ast.unparse(base).rpartition(".")[2] for base in node.bases}
        for module in source().values()
        if module.name.startswith(MAY_TEST_NAMES) and not module.name.endswith(".guarded")
        for node in module.each(ast.ClassDef)
    }
    found = set(roots := {"Game", "Table", "Learner"})
    while new := {name for name in bases if bases[name] & found} - found:
        found |= new
    return found - roots


def is_a_name(node, module):
    """Return whether an expression is, or lists, the name or the class of a game or a learner."""
    match node:
        case ast.Constant(value=str(text)):
            return bool(NAME.match(text) or text in own_classes())
        case ast.Attribute(attr=name):
            return name in own_classes()
        case ast.Name(id=name) if name in module.imported:
            home, _, name = module.imported[name].rpartition(".")
            other = source().get(home) or source().get(f"{home}.__init__")
            if other and name in other.constants and name not in ("GAMES", "LEARNERS"):
                return is_a_name(other.constants[name], other)
            return name in own_classes()
        case ast.Name(id=name) if name in module.constants:
            return is_a_name(module.constants[name], module)
        case ast.Tuple(elts=parts) | ast.List(elts=parts) | ast.Set(elts=parts):
            return any(is_a_name(part, module) for part in parts)
        case ast.Dict(keys=parts) | ast.JoinedStr(values=parts):
            return any(is_a_name(part, module) for part in parts)
        case ast.BinOp(left=left, right=right):
            return is_a_name(left, module) or is_a_name(right, module)
        case ast.Starred(value=inner):
            return is_a_name(inner, module)
        case ast.Call(func=function, args=[inner, *_]):
            wraps = ast.unparse(function) in ("frozenset", "MappingProxyType", "re.compile")
            return wraps and is_a_name(inner, module)
    return False


def operands(node):
    """Return the expressions that a node compares, matches or looks something up by."""
    match node:
        case ast.Compare():
            return [node.left, *node.comparators]
        case ast.MatchValue(value=tested) | ast.MatchClass(cls=tested):
            return [tested]
        case ast.MatchMapping():
            return node.keys
        case ast.Subscript(ctx=ast.Load()):
            # A class in brackets is a type's parameter, as in `list[PPO]`.
            by_text = isinstance(node.slice, ast.Constant) or ast.unparse(node.slice).isupper()
            return [node.slice] if by_text else [node.value]
        case ast.Call(func=ast.Name(id=name)) if name in MATCHING:
            return node.args[1:]
        case ast.Call(func=ast.Attribute(value=owner, attr=name)) if name in MATCHING:
            return [owner, *node.args[:1]]  # A later argument is a default value.
    return []


def names_tested(module):
    if module.name.partition(".")[0] in MAY_TEST_NAMES:
        return []
    return [
        f"line {node.lineno}: {ast.unparse(node)[:80]}"
        for node in module.nodes
        if any(is_a_name(tested, module) for tested in operands(node))
    ]


def games_in_learners(module):
    """What suits a game reaches a learner through `Game.defaults`, and by no other way."""
    if not module.name.startswith("learners."):
        return []
    imports = [name for name in module.imports if name.startswith(("games", "registry"))]
    texts = (node.value for node in module.each(ast.Constant) if isinstance(node.value, str))
    named = (found[1] for text in texts if (found := NAME.match(text)) and found[1])
    return imports + [name for name in named if name.lower() in GAMES]


def second_loops(module):
    """Return where a module deals matches or advances a table. Only the arena may do either.

    EvoMan's film steps a copy of one slot to see the frames between two decisions. No player acts
    on that copy, and no result comes from it. Nor does any come from the matches that a search
    draws from a forward model, or from the positions that an exact best response lists.
    """
    found = []
    for node in module.each(ast.Call) if module.name != "core.arena" else ():
        called = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        if called == "advance" and not node.args:
            owner = ast.unparse(node.func).rpartition(".")[0]
            found += [node] * (
                owner not in ("self", "super()") and (module.name, owner) not in NO_RESULT
            )
        found += [node] * (called == "Deals")
    return [f"line {node.lineno}" for node in found]


MATRIX = "from sparring.games.matrix import MatrixGame\n"
BREACHES = {
    upward_imports: [
        ("games.matrix.game", "from sparring.players.scripted import RandomPlayer"),
        ("core.game", "def f():\n    import sparring.storage.run"),
        ("games.evoman.game", "from ...learners import ppo"),
        ("learners.ppo", "from sparring import train"),
        ("support.files", "from sparring.returns import gae"),
        ("evaluation.playing", "Job('sparring.workflows.train:train', {})"),
    ],
    folder_cycles: [
        ("games.evoman.picture.scene", "if TYPE_CHECKING:\n    from ..game import EvoManTable"),
        ("games.pokemon.features.encode", "def f():\n    from sparring.games.pokemon import text"),
        ("games.drawing", "import sparring.games.microrts"),
        ("games.openspiel.bots", "from sparring.games.matrix import MatrixGame"),
    ],
    names_tested: [
        ("workflows.watch", "name.kind == 'microrts'"),
        ("workflows.watch", "game.name.lower().startswith('pokemon')"),
        ("players.agent", "KINDS = ('gym:', 'pettingzoo:')\nfeatures.startswith(KINDS)"),
        ("training.config", "algo not in {'dqn', 'clone'}"),
        ("training.config", "match algo:\n    case 'vtrace': pass"),
        ("training.config", "_STEPS = {'ppo': 1}\n_STEPS.get(algo, 2)"),
        ("training.config", "{'a2c': 1}[algo]"),
        ("training.config", "LEARNERS['ppo']"),
        ("cli.games", "re.match('^evoman:', name)"),
        ("evaluation.replays", "type(table).__module__ == 'sparring.games.microrts.table'"),
        ("evaluation.nash", MATRIX + "isinstance(game, int | MatrixGame)"),
        ("evaluation.nash", MATRIX + "type(game) is MatrixGame"),
        ("evaluation.nash", MATRIX + "match game:\n    case MatrixGame(): pass"),
        ("training.loop", "from sparring.learners.ppo import PPO as P\nissubclass(kind, P)"),
    ],
    games_in_learners: [
        ("learners.ppo", "from sparring.games import strategy"),
        ("learners.dqn", "from sparring.registry import make_game"),
        ("learners.dqn", "if space.features.startswith('EvoMan/'): pass"),
    ],
    second_loops: [
        ("workflows.watch", "while True:\n    arena.table.advance()"),
        ("games.evoman.film", "table.advance()"),
        ("games.evoman.game", "table.start(game.Deals(slots, numbers, seeds, views))"),
    ],
}


@pytest.mark.parametrize("rule", BREACHES)
def test_the_source_keeps_the_rule(rule):
    assert {"core.arena", "learners.ppo", "registry"} <= source().keys()
    found = [f"{name}: {breach}" for name, module in source().items() for breach in rule(module)]
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    ("rule", "name", "text"), [(rule, *case) for rule in BREACHES for case in BREACHES[rule]]
)
def test_a_breach_is_found(rule, name, text):
    assert rule(Module(name, text))


def test_help_texts_and_default_values_test_no_name():
    text = "def f(algo='ppo', help='Such as evoman:2'):\n    return options.get('game', 'rps')"
    assert not names_tested(Module("cli.train", text))


def test_every_module_has_a_layer():
    assert {name for name in source() if depth(name) < 0} <= {"__init__", "__main__", "evoman"}
