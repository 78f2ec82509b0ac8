import ast

from support import ROOT

LAYERS = (
    ("cli",),
    ("workflows",),
    ("reporting",),
    ("interop",),
    ("jobs", "evaluation"),
    ("learners",),
    ("registry",),
    ("players", "games"),
    ("storage",),
    ("returns",),
    ("core",),
)
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def imports():
    """Yield (file, its layer, imported layer) for the package's imports of itself."""
    package = ROOT / "src" / "sparring"
    for path in package.rglob("*.py"):
        own = path.relative_to(package).parts[0].removesuffix(".py")
        if own.startswith("__"):
            continue
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("sparring"):
                for name in node.module.split(".")[1:2] or [alias.name for alias in node.names]:
                    yield path.name, own, name


def test_imports_point_down():
    assert [row for row in imports() if DEPTH[row[2]] < DEPTH[row[1]]] == []


def test_no_learner_names_a_game():
    assert [
        row for row in imports() if row[1] == "learners" and row[2] in ("games", "registry")
    ] == []
