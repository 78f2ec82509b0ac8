"""docs/api.md against the code: it lists every public name, and all that it lists exists.

A `###` heading names one or more things. Below it, code that begins with that name and `(` is its
signature, and all code in a list item is a member: an attribute, or a method with its signature.
"""

import dataclasses
import inspect
import re
import typing

import gymnasium
import pytest
from manual.pages import PAGES

import sparring


def entries(text):
    sections = re.findall(r"(?ms)^### (.+?)\n(.*?)(?=^#|\Z)", text)
    return {name: body for heading, body in sections for name in heading.split(", ")}


def classes_in(annotation):
    """Yield sparring's own classes in a type, such as Decisions in list[Decisions]."""
    if inspect.isclass(annotation) and annotation.__module__.startswith("sparring."):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from classes_in(argument)


ENTRIES = entries(PAGES["api.md"].read_text("utf-8"))
PUBLIC = {name: getattr(sparring, name) for name in sparring.__all__}
RETURNED = {
    kind.__name__: kind
    for function in filter(inspect.isfunction, PUBLIC.values())
    for kind in classes_in(inspect.signature(function).return_annotation)
    if not issubclass(kind, gymnasium.Env)
}
HELD = {
    kind.__name__: kind
    for result in filter(dataclasses.is_dataclass, RETURNED.values())
    for field in dataclasses.fields(result)
    for kind in classes_in(field.type)
}


def attributes(thing):
    """Return the names in a module, or those that a class's instances have."""
    names = set(dir(thing))
    for base in getattr(thing, "__mro__", ()):
        if base.__module__.startswith("sparring."):
            names |= inspect.get_annotations(base).keys()
            names |= set(re.findall(r"self\.(\w+)[^=\n(]* = ", inspect.getsource(base)))
    return names


def shape(function):
    """Return what a caller relies on: the positional parameters in order, and the others."""
    positional, named = [], {}
    fields = dataclasses.fields(function) if dataclasses.is_dataclass(function) else ()
    made = {x.name: x.default_factory() for x in fields if callable(x.default_factory)}
    for name, parameter in inspect.signature(function).parameters.items():
        default = made.get(name, parameter.default)
        if parameter.kind is parameter.KEYWORD_ONLY:
            named[name] = default
        elif parameter.kind is parameter.VAR_KEYWORD:
            named["**"] = None
        elif name != "self":
            positional.append((name, parameter.kind, default))
    return positional, named


def mismatches(name, thing, body):
    """Return what an entry shows in code that `thing` does not have as it is shown."""
    items = "\n".join(re.findall(r"(?m)^- .*(?:\n  .*)*", body))
    members, known = re.findall(r"`([^`]+)`", items), attributes(thing)
    wrong = [code for code in members if code.partition("(")[0] not in known]
    calls = dict.fromkeys(re.findall(rf"(?m)^`({name}\([^`]*)`", body), thing)
    if inspect.isfunction(thing) and not calls:
        wrong.append("no signature")
    for code in members:
        if "(" in code and code not in wrong:
            calls[code] = getattr(thing, code.partition("(")[0])
    for code, function in calls.items():
        written = eval(f"lambda {code.partition('(')[2][:-1]}: None")
        if shape(written) != shape(function):
            wrong.append(code)
    return wrong


def test_every_public_name_and_every_result_has_an_entry():
    assert {"Agent", "Evaluation"} <= RETURNED.keys()
    assert (PUBLIC | RETURNED).keys() - ENTRIES.keys() == set()
    assert [name for name in PUBLIC if "](" not in ENTRIES[name]] == [], "These link to no topic."
    for name, module in PUBLIC.items():
        if inspect.ismodule(module):
            assert [x for x in module.__all__ if f"`{x}" not in ENTRIES[name]] == []


@pytest.mark.parametrize("name", ENTRIES)
def test_an_entry_agrees_with_the_code(name):
    assert mismatches(name, (HELD | RETURNED | PUBLIC)[name], ENTRIES[name]) == []


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("load", "load(source, seed=0, *, trust=False)"),
        ("load", "load(source, seed=None)"),
        ("load", "load(source, seed=None, trust=False)"),
        ("load", "load(source, seed=None, *, trust=False, **options)"),
        ("Table", "outcome"),
        ("Table", "text(slot, seat)"),
        ("Table", "begin(deals)"),
    ],
)
def test_a_wrong_entry_is_found(name, code):
    body = f"`{code}`" if code.startswith(name) else f"- `status` and\n  `{code}`"
    assert mismatches(name, PUBLIC[name], body) == [code]
