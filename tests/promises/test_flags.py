"""Every flag that a message, a help text or a docstring names exists, on the command it names."""

import ast
import re

import pytest
from support import ROOT, commands

from sparring.storage.run import RESTART_OPTIONS
from sparring.training.config import options, spelling

PACKAGE = ROOT / "src" / "sparring"
VALUE = "{}"  # Stands for whatever an f-string fills in.
FLAG = re.compile(r"(?<![\w!<-])--(?:[a-z][a-z-]*(?:\{\})?|\{\w*\}|%s)")
# A command line in prose ends at its closing backtick, or with its clause.
LINE = re.compile(r"(?:\bsparring |`)([a-z]+)\b((?:(?![.,;](?<!\.\.\.) )[^`\n])*)")
OTHER_PROGRAMS = re.compile(
    r"\b(?:ray start|run-api|pip install|npm|git)\b[^`\n]*|--hash=|vLLM with --logprobs-mode"
)
# For each file that builds a flag from a variable: the values that it may have, by command.
BUILT = {
    "storage/run.py": RESTART_OPTIONS,
    "training/resolve.py": {
        name: list(map(spelling, options(name).values())) for name in ("train", "league")
    },
}


def flags_of(*names):
    params = (option for name in names for option in commands()[name].params)
    return {"--help", "--version", *(x for o in params for x in (*o.opts, *o.secondary_opts))}


def strings(node):
    if isinstance(node, ast.JoinedStr):
        yield "".join(x.value if isinstance(x, ast.Constant) else VALUE for x in node.values)
        children = [x for x in node.values if not isinstance(x, ast.Constant)]
    elif isinstance(node, ast.BinOp) and str(getattr(node.left, "value", "")).endswith("--"):
        yield node.left.value + VALUE
        children = [node.right]
    else:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        children = ast.iter_child_nodes(node)
    for child in children:
        yield from strings(child)


def faults(file, source):
    folder, _, name = file.removesuffix(".py").partition("/")
    # `sparring games` explains the options of `train`.
    own = [name] if folder == "cli" and name in commands().keys() - {"games"} else commands()
    found = []
    for text in strings(ast.parse(source)):
        if " " not in text and folder in ("games", "cli"):
            continue  # An argument for a game's engine, or the declaration of an option.
        text = OTHER_PROGRAMS.sub("", text)
        lines = [line for line in LINE.finditer(text) if line[1] in commands()]
        for flag in FLAG.finditer(text):
            named = [line[1] for line in lines if line.start() < flag.start() < line.end()]
            if not re.fullmatch(r"[a-z-]+", flag[0]):
                found += [f"a flag is built from a variable in {text!r}"] * (file not in BUILT)
            elif flag[0] not in flags_of(*(named or own)):
                found.append(f"{' '.join([*named, flag[0]])} does not exist")
    return found


def test_every_flag_in_the_source_exists():
    files = {p.relative_to(PACKAGE).as_posix(): p.read_text("utf-8") for p in PACKAGE.rglob("*.py")}
    assert [f"{file}: {x}" for file, source in files.items() for x in faults(file, source)] == []


def test_every_flag_that_is_built_from_a_variable_exists():
    for by_command in BUILT.values():
        for name, values in by_command.items():
            assert {f"--{value.replace('_', '-')}" for value in values} <= flags_of(name)


@pytest.mark.parametrize(
    ("file", "source", "count"),
    [
        ("a.py", '"Give --bots."', 1),
        ("a.py", '"Give --bot, or --no-videos."', 0),
        ("a.py", 'f"Run: sparring train {game} --bot random"', 1),
        ("a.py", '"See `eval --fresh`."', 1),
        ("a.py", '"Run sparring strategy REPLAY... --fresh"', 1),
        ("a.py", '"Use `sparring eval`, or --fresh."', 0),
        ("a.py", 'f"Give it as --{key}."', 1),
        ("a.py", '"Give it as --" + key', 1),
        ("a.py", '"Give it as --{key}.".format(key=key)', 1),
        ("a.py", '"What `ray start --head` printed."', 0),
        ("cli/eval.py", '"Add --fresh."', 1),
    ],
)
def test_the_check_finds_what_it_should(file, source, count):
    assert len(faults(file, source)) == count
