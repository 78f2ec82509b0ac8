"""The code that runs around a reward: its snapshots, the loop over a batch, and a little NumPy.

It is text, since it runs in the sandbox, whose Python has no `__getattr__` and no properties.
"""

SNAPSHOT = """\
import math
from dataclasses import dataclass as _dataclass
from json import loads as _loads

_missed, _getattr, _ABSENT = [], getattr, []

def _miss(owner, name):
    kind = "_Record" if isinstance(owner, _Record) else "Snapshot"
    _missed.append(repr(kind) + " object has no attribute " + repr(name))

def getattr(owner, name, *default):
    value = _getattr(owner, name, _ABSENT)
    if value is not _ABSENT:
        return value
    if isinstance(owner, _Named):
        _miss(owner, name)
    return _getattr(owner, name, *default)

def hasattr(owner, name):
    return getattr(owner, name, _ABSENT) is not _ABSENT

class _Named:
    def __getitem__(self, name):
        return getattr(self, name)
    def get(self, name, default=None):
        return getattr(self, name, default)

class _Record(_Named):
    pass

@_dataclass(frozen=True)
class Snapshot(_Named):
{fields}
"""
# Outside the sandbox, code that catches the error cannot be rewritten, but this works.
NOTE_MISSES = """\
def _no_such(self, name):
    if not name.startswith("_"):
        _miss(self, name)
    raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

_Named.__getattr__ = _no_such
"""
BATCH = """\
def _number(value):
    value = value.item() if _getattr(value, "item", None) else value
    if not isinstance(value, (int, float)):
        raise TypeError("a reward is a number or a dict of numbers, not " + repr(value)[:60])
    return float(value)

def _read(value):
    if isinstance(value, list):
        return [_read(each) for each in value] if value and type(value[0]) is dict else value
    if not isinstance(value, dict) or "_kind" not in value:
        return value
    record = _Record()
    for name, each in value.items():
        setattr(record, name, each)
    return record

def _states(rows, actions, details, names):
    for row, action in zip(rows, actions):
        row.append(action)
    for row, text in zip(rows, details):
        found = _loads(text)
        row.extend([_read(found[name]) for name in names])
    return [Snapshot(*row) for row in rows]

def _shape(states, before, after, counts, whole):
    totals, sums, summed = [], {}, False
    _missed.clear()
    for i, j, count in zip(before, after, counts):
        total, parts = reward(states[i], states[j]), None
        if isinstance(total, dict):
            total, parts, summed = total.get(whole), total, True
        elif isinstance(total, tuple) and len(total) == 2 and isinstance(total[1], dict):
            total, parts = total
        added = 0.0
        if parts is not None:
            for name, value in parts.items():
                if type(value) is not float:
                    value = _number(value)
                added += value
                sums[name] = sums.get(name, 0.0) + value * count
        totals.append(added if total is None and parts is not None else _number(total))
    sums = {str(name)[:40]: value for name, value in sums.items()}
    return totals, sums, summed, sorted(set(_missed))[:20]
"""
# There are no arrays. `float` refuses a list, so that none is taken for one and misread.
_OF_NUMBERS = {
    "clip": "lambda a, a_min=None, a_max=None: min("
    "max(float(a), -math.inf if a_min is None else a_min), math.inf if a_max is None else a_max)",
    "sign": "lambda x: float((x > 0) - (x < 0))",
    "exp": "lambda x: math.inf if x > 709 else math.exp(x)",
    "minimum": "lambda a, b: min(float(a), float(b))",
    "maximum": "lambda a, b: max(float(a), float(b))",
    "where": "lambda condition, a, b: float(a if float(condition) else b)",
    "square": "lambda x: float(x) ** 2",
    "power": "math.pow",
    "hypot": "math.hypot",
    "arctan": "math.atan",
    "round": "lambda a, decimals=0: round(float(a), decimals)",
    **dict.fromkeys(("abs", "absolute"), "abs"),
    **dict.fromkeys(("float32", "float64"), "float"),
    **{
        name: f"math.{name}"
        for name in (
            *("sqrt", "log", "log1p", "log2", "log10", "expm1", "tanh", "sin", "cos", "floor"),
            *("ceil", "isnan", "isinf", "isfinite", "pi", "e", "inf", "nan"),
        )
    },
}
_OF_LISTS = {
    **{name: f"lambda a: {name}(list(a))" for name in ("sum", "min", "max", "any", "all")},
    "mean": "lambda a: sum(a) / len(a)",
    "std": "lambda a: math.sqrt(numpy.mean([(x - numpy.mean(a)) ** 2 for x in a]))",
    "prod": "math.prod",
    "dot": "lambda a, b: sum([x * y for x, y in zip(a, b, strict=True)])",
}
NUMPY = "class _NumPy:\n    pass\nnp = numpy = _NumPy()\n" + "".join(
    f"numpy.{name} = {code}\n" for name, code in (_OF_NUMBERS | _OF_LISTS).items()
)
NUMPY_HAS = (
    f"There are no NumPy arrays here. Of numbers, np has {', '.join(_OF_NUMBERS)}; "
    f"of lists, {', '.join(_OF_LISTS)}"
)
