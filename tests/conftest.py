import contextlib
import os
import signal

import llm_servers
import pytest

# Tests run side by side, and idle threads of the numerical libraries would take up their cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# A shell's background job ignores Ctrl-C, and so would every command that a test sends it to.
signal.signal(signal.SIGINT, signal.default_int_handler)


class NoSkips:
    """Fails what was skipped. As a plugin, it also sees a folder that its conftest.py skips."""

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self):
        report = yield
        if report.skipped and not hasattr(report, "wasxfail"):
            report.outcome, report.longrepr = "failed", f"CI allows no skips. {report.longrepr[-1]}"
        return report

    pytest_make_collect_report = pytest_runtest_makereport


def pytest_configure(config):
    if os.environ.get("CI"):
        config.pluginmanager.register(NoSkips())


@pytest.fixture(autouse=True, scope="session")
def own_approvals(tmp_path_factory):
    """What the tests trust must not be trusted for whoever runs them."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture
def offline_and_keyless(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    for name in ("WANDB_MODE", "WANDB_ERROR_REPORTING"):
        monkeypatch.setenv(name, llm_servers.QUIET[name])


@pytest.fixture
def scripted():
    with contextlib.ExitStack() as stack:
        yield lambda script: stack.enter_context(llm_servers.Scripted(script))


@pytest.fixture
def undrawn(monkeypatch):
    """Skip the drawing, which takes most of a report's time, in tests of its numbers and files."""
    from sparring.display import plots
    from sparring.reporting import crossplay
    from sparring.reporting.page import blocks

    picture = b"\x89PNG".ljust(24, b"\0")
    monkeypatch.setattr(blocks, "in_every_format", lambda *arguments: {".png": picture})
    drawings = ((plots, ("curves", "intervals", "boxes", "tree")), (crossplay, ("heat_map",)))
    for module, names in drawings:
        for name in names:
            monkeypatch.setattr(module, name, lambda *arguments: None)
    monkeypatch.setattr(crossplay, "png", lambda figure: picture)
