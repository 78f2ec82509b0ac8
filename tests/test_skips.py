"""What is absent skips a test on a developer's machine, and fails it in CI."""

import os
import shutil
import sys

import pytest
import support
from support import ROOT

FILES = {
    "test_some.py": (
        "import pytest, support\n"
        "def test_reference(): support.shared('absent')\n"
        "def test_program(): support.need_program('absent')\n"
        "def test_package(): pytest.importorskip('absent')\n"
    ),
    "test_module.py": "import pytest\npytest.importorskip('absent')\n",
    "folder/conftest.py": "import pytest\npytest.importorskip('absent')\n",
}


@pytest.mark.parametrize(
    ("ci", "status", "summary"), [("", 0, "5 skipped"), ("1", 1, "3 failed, 2 errors")]
)
def test_ci_allows_no_skips(ci, status, summary, tmp_path):
    (tmp_path / "folder").mkdir()
    for name in ("conftest.py", "llm_servers.py", "support.py"):
        shutil.copy(ROOT / "tests" / name, tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)

    words = [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"]
    words += ["--import-mode=importlib"]
    shown = support.run(words, status, cwd=tmp_path, env=os.environ | {"CI": ci}).stdout

    assert shown.splitlines()[-1].startswith(summary)
    assert not ci or "../shared/absent is absent" in shown
