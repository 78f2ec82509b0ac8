"""A reader who types in a page from top to bottom, but at small sizes and in one process."""

import contextlib
import functools
import inspect
import io
import re
import runpy
import shlex
import string
import sys
from itertools import pairwise
from pathlib import Path

import support
from manual.pages import commands

import sparring
from sparring import cli
from sparring.support.names import read_integer

STEPS, MATCHES = 256, 4
TRAINING = {"slots": 4, "rollout": 16, "evaluate_matches": 0, "final_matches": 2}
LEAGUE = {**TRAINING, "table_players": 3, "table_matches": 2}
SEARCH = {"slots": 4, "rollout": 16, "recorded": 4, "confirmations": 0}
# For each command and function: the most that a number may be, and the settings that it gets.
SMALL = {
    "train": ({"steps": STEPS}, TRAINING),
    "league": ({"steps": STEPS}, LEAGUE),
    "resume": ({}, {}),
    "eval": ({"matches": MATCHES}, {}),
    "evaluate": ({"matches": MATCHES}, {}),
    "tournament": ({"matches": MATCHES}, {}),
    "exploit": ({"steps": STEPS, "matches": MATCHES}, TRAINING),
    "study": ({"workers": 1}, {}),
    "tune": ({"steps": STEPS, "trials": 2, "seeds": 4, "workers": 1}, TRAINING),
    "audit": ({"matches": MATCHES}, {}),
    "rewards": ({"steps": STEPS, "matches": 2, "rounds": 1, "candidates": 1}, SEARCH),
    "atropos": ({"matches": 2, "groups": 1, "group-size": 2}, {}),
}


def parse(words):
    """Check a `sparring` command's name, flags and values, without running it."""
    if not {"-h", "--help", "--version"} & set(words):
        support.commands()[words[1]].make_context(words[1], words[2:])


def shrink(words):
    """Return a command with its sizes cut. Of two equal flags, the later one counts."""
    limits, settings = SMALL.get(words[1], ({}, {}))
    given = dict(pairwise(words))
    more = []
    for key, most in limits.items():
        more += [f"--{key}", min(most, read_integer(key, given.get(f"--{key}", str(most))))]
    for key, value in settings.items():
        more += ["--set", f"{key}={value}"]
    if words[1] == "resume" and {"--steps", "--minutes"} & given.keys():
        more += ["--steps", 2 * STEPS]
    if words[1] == "watch" and given.get("--out", "").endswith((".mp4", ".gif")):
        more += ["--scale", 0.1]
    if "--workers" in given:
        more += ["--workers", 1]
    return [*words, *map(str, more)]


def shrunk(function):
    """Return one of the public functions with its sizes cut."""
    limits, settings = SMALL[function.__name__]

    @functools.wraps(function)
    def small(*arguments, **options):
        inspect.signature(function).bind(*arguments, **options)
        options |= {key: min(most, options.get(key) or most) for key, most in limits.items()}
        if function.__name__ == "resume" and options.keys() & {"steps", "minutes"}:
            options["steps"] = 2 * STEPS
        if function.__name__ == "exploit":
            options["settings"] = options.get("settings", {}) | settings
        else:
            options |= settings
        return function(*arguments, **options)

    return small


class Reader:
    """`stand_ins` maps patterns in a page, such as an endpoint's address, to the test's own."""

    def __init__(self, monkeypatch, stand_ins):
        self.monkeypatch, self.stand_ins = monkeypatch, stand_ins
        self.variables, self.names = {}, {"__name__": "__main__", "sparring": sparring}
        for name in SMALL.keys() & sparring.__all__:
            monkeypatch.setattr(sparring, name, shrunk(getattr(sparring, name)))

    def steps(self, block):
        """Yield each thing that a block asks for: its text, and a function that does it."""
        if block.file:
            yield block.text, functools.partial(self._save, block)
        elif block.language == "python":
            code = compile(self.localised(block.text), f"line {block.line}", "exec")
            yield block.text, functools.partial(exec, code, self.names)
        elif block.language == "sh":
            for words in commands(block):
                if "sparring" in words and words[0] != "git":
                    parse(_without_redirection(words[words.index("sparring") :])[0])
                yield shlex.join(words), functools.partial(self._type, words)
        elif block.language != "text":
            raise AssertionError(
                f"Line {block.line}: mark the block as sh, python or text, or name its file."
            )

    def localised(self, text):
        for pattern, own in self.stand_ins.items():
            text = re.sub(pattern, own, text)
        return text

    def _save(self, block):
        (path := Path(block.file)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.localised(block.text), "utf-8")

    def _type(self, words):
        words = [string.Template(self.localised(x)).substitute(self.variables) for x in words]
        words, file = _without_redirection(words)
        if len(words) == 1 and re.match(r"[A-Z_]+=", words[0]):
            self.variables.update([words[0].split("=", 1)])
        elif words[0] == "python":
            self.monkeypatch.setattr(sys, "argv", words[1:])
            runpy.run_path(words[1], run_name="__main__")
        else:
            assert words[0] == "sparring", "Give the reason why this command cannot be run."
            assert not any(word.startswith("--ray") for word in words), "Ray needs its harness."
            with contextlib.redirect_stdout(io.StringIO()) as shown:
                status = cli.make_app()(shrink(words)[1:], "sparring", standalone_mode=False)
            assert not status
            if file:
                Path(file).write_text(shown.getvalue(), "utf-8")


def _without_redirection(words):
    return (words[:-2], words[-1]) if words[-2:-1] == [">"] else (words, None)
