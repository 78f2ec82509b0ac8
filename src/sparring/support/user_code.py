"""The user's own modules: where they are, what they import, and which files they read.

Installed packages are not followed. Finding a module never runs it.
"""

import ast
import contextlib
import functools
import importlib.util
import os
import re
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path
from types import FrameType, FunctionType, ModuleType
from typing import Any

from sparring.support.errors import InputError
from sparring.support.files import cache_folder, file_digest
from sparring.support.mirror import base_folder, locate, working_folder

_PACKAGE = str(Path(__file__).parent.parent) + os.sep
_ENTRY = re.compile(r"(?:py:)?([\w.]+):[\w.]+")  # As in Gymnasium's entry points.
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/")
_PATH_EVENTS = {"open", "os.listdir", "os.scandir", "sqlite3.connect"}  # Python's audit events.
IMPORTING, PLAYING = "importing", "playing"  # When a file was read, if not while making a name.

_added: set[str] = set()  # The folders that `make_importable` has put on the path.
_making: ContextVar[str] = ContextVar("making", default=PLAYING)
_watched: set[str] = set()
_written: set[Path] = set()
# By the module's file, and by when: each file that it read, with its digest at the time.
_reads: dict[Path, dict[str, dict[Path, str]]] = defaultdict(lambda: defaultdict(dict))


@functools.cache
def is_own(path: str) -> bool:
    """Return whether an absolute path is neither sparring's nor an installed package's."""
    installed = (_PACKAGE, sysconfig.get_path("stdlib"), sysconfig.get_path("scripts"))
    found = Path(path)
    return not {"site-packages", "dist-packages"} & set(found.parts) and not any(
        found.is_relative_to(folder) for folder in installed
    )


def make_importable(module: str) -> None:
    """Let imports find what lies here, or beside a module that is named by its path."""
    _added.update(set(_near(module)) - set(_started_with()))
    sys.path[:] = _search_path(module)
    importlib.invalidate_caches()


def sources(module: str) -> dict[str, Path]:
    """Return the file of a module or a .py path, then those of the user's that it imports.

    They are by the modules' names. Imports inside functions count too.
    """
    folders = _search_path(module)
    if module.endswith(".py"):
        first = {Path(module).stem: path} if (path := locate(module).resolve()).is_file() else {}
    else:
        first = dict(reversed(_find(module, folders).items()))
    found, waiting = dict[str, Path](), list(first.items())
    while waiting:
        name, path = waiting.pop(0)
        if path in found.values():
            continue
        found[name if name not in found else f"{name} ({path.parent.name})"] = path
        if is_own(str(path)):
            for imported in _imports(name, path):
                waiting += [x for x in _find(imported, folders).items() if is_own(str(x[1]))]
    return found


def sources_in_use(module: str) -> dict[str, Path]:
    """Return `sources`, and the modules that those hold although no import statement names them."""
    found, modules = sources(module), loaded()
    for path in (paths := list(found.values())):
        for holder in modules.get(path, ()) if is_own(str(path)) else ():
            for held in _held_by(holder):
                file = _file_of(held)
                if file and is_own(str(file)) and file not in paths:
                    found |= (more := sources(str(file)))
                    paths += more.values()
    return found


def loaded() -> dict[Path, list[ModuleType]]:
    """Return the user's modules that have been imported, by file. The script is none of them."""
    modules = defaultdict(list)
    for module in list(sys.modules.values()):
        if (file := _file_of(module)) and is_own(str(file)):
            modules[file].append(module)
    return modules


def shadowed(modules: dict[Path, list[ModuleType]]) -> set[Path]:
    """Return those that came from an earlier name's folder, and would now be found elsewhere."""
    return {
        path
        for path, own in modules.items()
        if not _added.isdisjoint(map(str, path.parents))
        for name in (module.__name__ for module in own)
        if _find(name, sys.path).get(name, path) != path
    }


@contextlib.contextmanager
def making(name: str) -> Iterator[None]:
    """Count what the user's code reads meanwhile as part of the game or player `name`."""
    token = _making.set(name)
    try:
        yield
    finally:
        _making.reset(token)


def watch_reads(files: Iterable[Path]) -> None:
    """From now on, note the files that these modules open when sparring calls them."""
    if (own := {str(file) for file in files if is_own(str(file))}) and not _watched:
        sys.addaudithook(_note_open)
    _watched.update(own)


def files_read(modules: Iterable[Path], *when: str) -> dict[Path, str]:
    """Return what modules have read, at those times or at any. What they write is no input."""
    return {
        path: digest
        for module in modules
        for time, files in list(_reads[module].items())
        for path, digest in list(files.items())
        if path not in _written and (time in when or not when)
    }


def forget_reads(module: Path) -> None:
    _reads.pop(module, None)


def _near(module: str) -> list[str]:
    beside = [str(locate(module).resolve().parent)] if module.endswith(".py") else []
    return list(dict.fromkeys([*beside, str(working_folder())]))


def _started_with() -> list[str]:
    return [entry for entry in sys.path if entry not in _added]


def _search_path(module: str) -> list[str]:
    """The command is a console script, which unlike `python` does not search the working folder.

    That comes after what is installed, and before the folders of earlier names.
    """
    own = [entry for entry in (*_near(module), *sys.path) if entry not in _started_with()]
    return [*_started_with(), *dict.fromkeys(own)]


def _find(module: str, folders: list[str]) -> dict[str, Path]:
    """Return the files that importing `module` would run: its packages', then its own."""
    parts = module.split(".")
    if not all(parts) or parts[0] in ("__main__", "sparring", *sys.builtin_module_names):
        return {}
    for folder in _folders_for(parts[0], folders):
        found = {}
        for count in range(1, len(parts) + 1):
            stem = os.path.join(folder, *parts[:count])  # noqa: PTH118  It takes any text.
            for file in filter(os.path.isfile, (f"{stem}.py", f"{stem}{os.sep}__init__.py")):
                found[".".join(parts[:count])] = Path(file).resolve()
        if found:
            return found
    return {}


def _folders_for(package: str, folders: list[str]) -> Iterator[str]:
    yield from (folder or os.curdir for folder in folders)
    with contextlib.suppress(ImportError, ValueError):  # An editable install is on no path.
        if (spec := importlib.util.find_spec(package)) and spec.has_location and spec.origin:
            yield str(Path(spec.origin).parents[bool(spec.submodule_search_locations)])


def _imports(name: str, path: Path) -> Iterator[str]:
    package = name if path.name == "__init__.py" else name.rpartition(".")[0]
    with contextlib.suppress(OSError):
        for imported in _written_imports(path.read_bytes()):
            with contextlib.suppress(ImportError):
                yield importlib.util.resolve_name(imported, package)


@functools.lru_cache(maxsize=1024)
def _written_imports(source: bytes) -> tuple[str, ...]:
    names = []
    with contextlib.suppress(SyntaxError, ValueError, RecursionError):  # Importing will say so.
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                base = "." * node.level + (f"{node.module}." if node.module else "")
                names += [base + alias.name for alias in node.names]
            elif isinstance(node, ast.Call) and node.args:
                first, called = getattr(node.args[0], "value", None), ast.unparse(node.func)
                if called.endswith(("import_module", "__import__")) and isinstance(first, str):
                    names.append(first)
            elif isinstance(node, ast.Constant) and (entry := _ENTRY.fullmatch(str(node.value))):
                names.append(entry[1])
    return tuple(dict.fromkeys(names))


def _held_by(module: ModuleType) -> Iterator[Any]:
    for value in list(vars(module).values()):
        if type(value) is ModuleType and not value.__name__.startswith(f"{module.__name__}."):
            yield value
        elif issubclass(type(value), type | FunctionType):
            yield sys.modules.get(value.__module__)


def _file_of(module: Any) -> Path | None:
    attributes = getattr(module, "__dict__", {})
    file = attributes.get("__file__")
    if isinstance(file, str) and file.endswith(".py") and attributes.get("__name__") != "__main__":
        return _resolved(file)
    return None


@functools.cache
def _resolved(file: str) -> Path:
    return Path(file).resolve()


def _note_open(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _PATH_EVENTS or not isinstance(arguments[0], str | os.PathLike):
        return
    if not (frame := _opener(sys._getframe(1))):
        return
    path = Path(os.path.abspath(arguments[0]))  # noqa: PTH100  It also drops "..".
    if (base := base_folder()) and frame.f_globals.get("__name__") != "__main__":
        _refuse_misled(Path(arguments[0]), path, base, frame.f_code.co_filename)
    if event != "open":
        return
    if arguments[2] & (os.O_WRONLY | os.O_RDWR):
        _written.add(path)
        return
    importing = frame.f_code.co_name == "<module>"
    files = _reads[_resolved(frame.f_code.co_filename)][IMPORTING if importing else _making.get()]
    if path not in files and _is_data(path):
        files[path] = ""  # Working out the digest opens the file too.
        files[path] = file_digest(path)


def _refuse_misled(given: Path, opened: Path, base: Path, module: str) -> None:
    """Stop the user's code from using a path in the process's folder that was meant for `base`."""
    if not given.is_absolute():
        meant = base / given
        misled = os.path.exists(meant) or (os.path.exists(opened) and opened not in _written)
    elif opened.is_relative_to(Path.cwd()):  # The code may have made a relative path absolute.
        meant = base / opened.relative_to(Path.cwd())
        read = files_read([_resolved(module)])
        misled = os.path.exists(meant) and (
            not os.path.exists(opened) or (meant in read and opened not in read)
        )
    else:
        return
    if misled and meant.resolve() != opened.resolve():
        raise InputError(
            f"{module} uses the path {given}, which would be {meant} if Python ran in {base}. "
            f"Run it from that folder, or use the `sparring` command, which enters it."
        )


def _opener(frame: FrameType | None) -> FrameType | None:
    """Return the outermost frame of the user's code that sparring or an import has called."""
    own = None
    while frame:
        file = frame.f_code.co_filename
        if not own and file.startswith("<frozen importlib"):
            return None  # An import, or a library that reads its own files as it starts.
        if str(_resolved(file)) in _watched:
            own = frame
        elif own and file.startswith((_PACKAGE, "<frozen importlib")):
            return own
        frame = frame.f_back
    return None


def _is_data(path: Path) -> bool:
    caches = (cache_folder(), Path(os.path.expanduser("~/.cache")))
    return (
        os.path.isfile(path)
        and is_own(str(path))
        and "__pycache__" not in path.parts
        and not str(path).startswith(_SYSTEM)
        and not any(map(path.is_relative_to, caches))
    )
