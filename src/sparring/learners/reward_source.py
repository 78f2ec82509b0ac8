"""Reading a reward's source: checking it, adapting it to the sandbox, and finding what it reads."""

import ast
import copy
import warnings
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from sparring.learners.sandbox import CodeError

MAX_SOURCE = 100_000  # Characters.
ENTRY = "reward"
# The sandbox would run these safely too, but they hide what the code reads and imports.
_REFLECTION = ("eval", "exec", "compile", "locals", "globals", "vars", "__import__")
MODULES = ("math", "statistics", "collections", "dataclasses", "functools", "itertools", "typing")
NUMPY = "numpy"
# An unused import is dropped, but not one of these: code that asks for them deserves a look.
_SYSTEM = ("builtins", "ctypes", "importlib", "os", "shutil", "socket", "subprocess", "sys")
_NAME_THE_MISS = (
    "try:\n    pass\nexcept AttributeError as _e:\n    _missed.append(str(_e))\n    raise"
)


def syntax_tree(source: str) -> ast.Module:
    if len(source) > MAX_SOURCE:
        raise CodeError(f"it is longer than {MAX_SOURCE:,} characters")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except SyntaxError as error:
        raise CodeError(f"line {error.lineno or 1}: SyntaxError: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise CodeError(f"it cannot be read as Python ({type(error).__name__})") from None


def parse(source: str) -> ast.Module:
    """Return the tree of code that keeps the rules, less its self-test and unused imports."""
    tree = syntax_tree(source)
    try:
        tree.body = [kept for node in tree.body for kept in _when_imported(node)]
        _Imports(names_used(tree)).visit(tree)
    except RecursionError:
        raise CodeError("it is nested too deeply") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id in _REFLECTION:
            raise CodeError(f"line {node.lineno}: {node.id} is not available")
    return tree


def entry(tree: ast.Module) -> ast.FunctionDef | None:
    """Return `reward`, or else the one function of two arguments that the rest does not use."""
    functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    if ENTRY in functions:
        return functions[ENTRY]
    used = set().union(*map(names_used, functions.values()))
    found = [
        function
        for name, function in functions.items()
        if name not in used and len(_parameters(function)) >= 2 and _is_reward(function)
    ]
    return found[0] if len(found) == 1 else None


def runnable(tree: ast.Module) -> tuple[str, dict[int, int]]:
    """Return code that defines `reward`, and for each of its lines that of the source."""
    if (function := entry(tree)) is None:
        raise CodeError("it does not define the function reward(previous, current)")
    try:
        tree = copy.deepcopy(tree)
        for node in [node for node in ast.walk(tree) if isinstance(node, ast.Try)]:
            # A misspelt fact must be noticed even where the code catches the error.
            inner: Any = ast.parse(_NAME_THE_MISS).body[0]
            for part in ast.walk(inner):
                ast.copy_location(part, node)
            inner.body, node.body = node.body, [inner]
        code = ast.unparse(tree)
    except RecursionError:
        raise CodeError("it is nested too deeply") from None
    pairs = zip(_statements(syntax_tree(code)), _statements(tree), strict=True)
    lines = {new.lineno: old.lineno for new, old in pairs}
    return f"{code}\n{ENTRY} = {function.name}", lines


def facts_named(tree: ast.Module, known: Collection[str]) -> set[str] | None:
    """Return the facts that the reward reads, or None unless it names each one outright."""
    if (function := entry(tree)) is None:
        return None
    snapshots = _parameters(function)[:2]
    outside = [node for node in tree.body if not isinstance(node, ast.FunctionDef)]
    rebound = any(function.name in names_used(node) | names_bound(node) for node in outside)
    if len(snapshots) < 2 or function.decorator_list or rebound:
        return None
    named = dict(_lookups(function))
    uses = [x for x in ast.walk(function) if isinstance(x, ast.Name) and x.id in snapshots]
    read = {named.get(use) or "" for use in uses}
    return read if all(name in known for name in read) else None


def names_looked_up(tree: ast.AST, known: Collection[str]) -> set[str]:
    """Return those of `known` that the code may look up on a snapshot."""
    nodes, lookups = list(ast.walk(tree)), list(_lookups(tree))
    # A table of weights or of components may have keys that are called like facts.
    tables = {
        name
        for node in nodes
        if isinstance(node, ast.Assign | ast.AnnAssign)
        and isinstance(node.value, ast.Dict | ast.DictComp | ast.Call)
        for name in names_bound(node)
    }
    found = {name for owner, name in lookups if getattr(owner, "id", None) not in tables}
    if None in found:  # As in `getattr(state, side + "team")`.
        keys = {key for node in nodes if isinstance(node, ast.Dict) for key in node.keys}
        keys |= {node.slice for node in nodes if isinstance(node, ast.Subscript)}
        words = [x.value for x in nodes if isinstance(x, ast.Constant) and x not in keys]
        endings = tuple(word for word in words if isinstance(word, str) and word in known)
        found |= {name for name in known if name.endswith(endings)}
    return {name for name in known if name in found}


def is_made_of_the_others(tree: ast.AST, component: str) -> bool:
    """Return whether the code works out this component from the reward's other components."""
    values: dict[object, list[ast.AST]] = {}  # By key of a dictionary.
    assigned: dict[str, set[str]] = {}  # The variables that each variable is made from.
    tables: set[str] = set()  # The variables that hold dictionaries of components.
    for node in ast.walk(tree):
        if isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values, strict=True):
                values.setdefault(getattr(key, "value", None), []).append(value)
        elif isinstance(node, ast.keyword):
            values.setdefault(node.arg, []).append(node.value)
        elif isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign) and node.value:
            for name in names_bound(node):
                assigned.setdefault(name, set()).update(names_used(node.value))
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if isinstance(target, ast.Subscript):
                values.setdefault(getattr(target.slice, "value", None), []).append(node.value)
                tables |= names_used(target.value)
    sources = set().union(*map(names_used, values.pop(component, [])))
    while more := set().union(*(assigned.get(name, ()) for name in sources)) - sources:
        sources |= more
    others = {x.id for each in values.values() for x in each if isinstance(x, ast.Name)}
    return bool(sources & (tables | others))


def names_used(tree: ast.AST) -> set[str]:
    """Return the variables that the code reads. The sandbox does not evaluate annotations."""
    nodes = list(ast.walk(tree))
    hints = (getattr(node, field, None) for node in nodes for field in ("annotation", "returns"))
    unread = {node for hint in hints if hint for node in ast.walk(hint)}
    names = (node for node in nodes if isinstance(node, ast.Name) and node not in unread)
    return {name.id for name in names if isinstance(name.ctx, ast.Load)}


def names_bound(tree: ast.AST) -> set[str]:
    bound = set()
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                bound.add(name)
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                bound.add(name)
            case ast.alias():
                bound.add(_bound_by(node))
    return bound


def _lookups(tree: ast.AST) -> Iterator[tuple[ast.AST, str | None]]:
    """Yield each object that is asked for a name, with the name, or None if that is computed."""
    asked = set()
    for node in ast.walk(tree):
        match node:
            case ast.Call(func=ast.Attribute(value=owner, attr="get") as method, args=[key, *_]):
                asked.add(method)
            case ast.Call(func=ast.Name(id="getattr" | "hasattr"), args=[owner, key, *_]):
                pass
            case ast.Subscript(value=owner, slice=key, ctx=ast.Load()):
                pass
            case ast.Attribute(value=owner, attr=name) if node not in asked:
                key = ast.Constant(name)
            case _:
                continue
        yield owner, str(key.value) if isinstance(key, ast.Constant) else None


def _parameters(function: ast.FunctionDef) -> list[str]:
    return [each.arg for each in (*function.args.posonlyargs, *function.args.args)]


def _is_reward(function: ast.FunctionDef) -> bool:
    """Return whether it is called like a reward. Another function may be only a helper."""
    return ENTRY in function.name.lower()


def _statements(tree: ast.AST) -> Iterable[ast.stmt]:
    return (node for node in ast.walk(tree) if isinstance(node, ast.stmt))


def _when_imported(node: ast.stmt) -> list[ast.stmt]:
    """Return what a statement does when its file is imported, as opposed to run."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'":
        return node.orelse
    return [node]


def _bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


class _Imports(ast.NodeTransformer):
    """Drops unused imports, takes NumPy's names from its stand-in, and refuses other modules."""

    def __init__(self, used: Collection[str]) -> None:
        self.used = used

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> list[ast.stmt]:
        lines, origin = [], getattr(node, "module", None)
        for alias in node.names:
            module, name = origin or alias.name, _bound_by(alias)
            if name not in (*self.used, "*") and module.partition(".")[0] not in _SYSTEM:
                continue
            if module == NUMPY and name != "*":
                lines.append(f"{name} = {NUMPY}" + f".{alias.name}" * bool(origin))
            elif module in MODULES:
                lines.append(f"from {origin} " * bool(origin) + f"import {ast.unparse(alias)}")
            else:
                raise CodeError(
                    f"line {node.lineno}: {module} cannot be imported; {', '.join(MODULES)} can"
                )
        kept = ast.parse("\n".join(lines) or "pass")
        for part in ast.walk(kept):
            ast.copy_location(part, node)
        return kept.body

    visit_ImportFrom = visit_Import
