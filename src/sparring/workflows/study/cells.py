"""Finding each cell of a grid in the study's folder, and whether what is there still counts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sparring.core.game import MAX_SEATS
from sparring.evaluation import identity
from sparring.evaluation.digests import digest_of
from sparring.evaluation.schedules import BOTH
from sparring.storage.study import RESULT, StudyFolder, read_json
from sparring.support.settings import plain_key
from sparring.training.config import Request
from sparring.workflows.study.grid import BUDGET, Recipe, settings_of

Record = Mapping[str, Any]
_REMEDY = (
    "pass --fresh to train that cell again beside the old one, or --allow-changes to keep its "
    "runs and go on (in Python, fresh=True or allow_changes=True). Either is recorded."
)


def place(
    recipes: Sequence[Recipe], folder: StudyFolder, fresh: bool, allow_changes: bool
) -> list[Recipe]:
    """Return the recipes, each with the cell that holds its runs or is to hold them."""
    records = {name: record for name, record in folder.cells().items() if folder.runs_of(name)}
    listing = folder.listing() if folder.exists() else None
    listed = {cell.folder for cell in listing.cells} if listing else set()
    words = set(re.findall(r"\w+", plain_key(listing.source))) if listing else set()
    placed = []
    for recipe in recipes:
        if unrecorded := _unrecorded(recipe, folder, records, listed, words):
            placed.append(unrecorded)
            continue
        found = {
            name: identity.changes(record["identity"], recipe.identity)
            for name, record in records.items()
            if name == recipe.cell.folder or _same_request(recipe, record)
        }
        if not found:
            placed.append(recipe)
            continue
        name = min(found, key=lambda name: (bool(found[name]), name not in listed))
        recipe = replace(recipe, changed=tuple(found[name]))
        if recipe.changed and fresh:
            placed.append(_beside(recipe, folder))
        elif recipe.changed and not allow_changes:
            raise identity.refusal(folder.folder / name, found[name], _REMEDY)
        else:
            placed.append(_as_stored(recipe, name, records.pop(name)))
    return placed


def record(recipes: Sequence[Recipe], folder: StudyFolder) -> None:
    """Store each cell that is new or has changed, and note the change in its finished runs."""
    records = folder.cells()
    for recipe in recipes:
        runs = folder.runs_of(recipe.cell.folder)
        if runs and recipe.cell.folder in records and not recipe.changed:
            continue
        for run in runs if recipe.changed else ():
            if (run.folder / RESULT).exists():  # The others note it as they resume.
                run.record_changes(recipe.changed, read_json(run.folder / RESULT)["steps"])
        asked = {"request": recipe.request, "settings": recipe.expected, "given": recipe.given}
        both = {"seat": BOTH} if recipe.arguments.get("seat") == BOTH else {}
        folder.write_cell(recipe.cell, asked | both | {"identity": recipe.identity})


def _unrecorded(
    recipe: Recipe,
    folder: StudyFolder,
    records: Mapping[str, Record],
    listed: set[str],
    words: set[str],
) -> Recipe | None:
    """Return the recipe in a cell that was stored without a record, and is known by its name.

    That name depends on the defaults of its day, so it is worked out from the cell's own settings.
    `listed` and `words` are the cells and the words of the study file that the folder last ran.
    """
    stem, seats = recipe.cell.folder.rpartition("-")[0], recipe.request["seats"]
    names = [f"runs/{path.name}" for path in sorted(folder.folder.glob(f"{stem}-*"))]
    for name in sorted(names, key=lambda name: name != recipe.cell.folder):
        if name in records or not (runs := folder.runs_of(name)):
            continue
        if name == recipe.cell.folder:
            return recipe
        # The file that it was trained from has set no key that it does not mention.
        then = settings_of(runs[0])
        record = {"settings": then, "given": words & then.keys() if name in listed else then}
        if _same_settings(recipe, record):
            if name == recipe.folder_for(then, seats):
                return _as_stored(recipe, name, record)
            if recipe.has_own_seat and name == recipe.folder_for(then, [*range(MAX_SEATS)]):
                return _as_stored(recipe, name, record | {"seat": BOTH})
    return None


def _same_request(recipe: Recipe, record: Record) -> bool:
    """An option that the record lacks is newer than it, and so had its default."""
    same = (
        record["request"].get(k, getattr(Request, k, None)) == x for k, x in recipe.request.items()
    )
    return all(same) and _same_settings(recipe, record)


def _same_settings(recipe: Recipe, record: Record) -> bool:
    """What neither the file then nor the file now has set is a default, which may have moved."""
    keys = {*recipe.given, *record["given"]}
    return all(record["settings"].get(key) == recipe.expected.get(key) for key in keys)


def _as_stored(recipe: Recipe, name: str, record: Record) -> Recipe:
    """Return the recipe in that cell, whose further seeds get the defaults of its first."""
    then = record.get("settings", {})
    then = recipe.declared | then if then else {}  # A setting that it lacks is newer than it.
    kept = {
        key: then[key]
        for key, value in recipe.expected.items()
        if key not in recipe.given and then.get(key, value) != value
        if not isinstance(value, str)  # A name must come from the user's file: it may be of code.
    }
    budget = {key: kept.pop(key) for key in BUDGET if key in kept}
    arguments = recipe.arguments | budget | {"settings": recipe.arguments["settings"] | kept}
    return replace(
        recipe,
        cell=replace(recipe.cell, folder=name),
        arguments=arguments | ({"seat": BOTH} if "seat" in record else {}),
        expected=recipe.expected | budget | kept,
    )


def _beside(recipe: Recipe, folder: StudyFolder) -> Recipe:
    name = recipe.cell.folder
    while folder.runs_of(name):
        name = f"{recipe.cell.folder}-{digest_of(name, recipe.identity)[:6]}"
    return replace(recipe, cell=replace(recipe.cell, folder=name))
