"""Installing the engine, and what is said when that cannot be done."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import support

import sparring
from sparring.games.microrts import engine as install
from sparring.support.files import build_once

pytestmark = pytest.mark.usefixtures("engine")


def test_a_missing_jdk_is_explained_and_leaves_no_run(tmp_path):
    bare = {**os.environ, "PATH": str(tmp_path), "JAVA_HOME": ""}
    done = support.cli("train", "microrts:8x8", "--out", tmp_path / "run", status=2, env=bare)
    assert "needs a JDK" in done.stderr
    assert "default-jdk-headless" in done.stderr
    assert not (tmp_path / "run").exists()


def test_a_compiler_that_fails_is_explained(tmp_path, monkeypatch):
    """As on a Mac without Java, whose /usr/bin/javac only says so."""
    shutil.copytree(install.folder(), tmp_path / install.home().name / "gym_microrts" / "microrts")
    (stub := tmp_path / "bin" / "javac").parent.mkdir()
    stub.write_text("#!/bin/sh\necho 'Unable to locate a Java Runtime.' >&2; exit 1\n")
    stub.chmod(0o755)
    monkeypatch.setenv("SPARRING_CACHE", str(tmp_path))
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(sparring.InputError, match=r"(?s)Install a JDK.*Unable to locate"):
        install.classes()
    assert not any(path.is_dir() for path in install.home().glob("classes*"))


def test_an_archive_with_another_checksum_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("SPARRING_CACHE", str(tmp_path))
    (tmp_path / install.ARCHIVE).write_bytes(b"something else")
    with pytest.raises(sparring.SparringError, match="does not have the checksum"):
        install.home()
    assert not any(path.is_dir() for path in tmp_path.iterdir())


def test_a_failed_download_says_where_the_archive_can_be_put(tmp_path, monkeypatch):
    monkeypatch.setenv("SPARRING_CACHE", str(tmp_path))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    with pytest.raises(sparring.SparringError, match=f"put {install.ARCHIVE} in {tmp_path}"):
        install.home()


def test_racing_installers_build_once(tmp_path):
    built = []

    def build(out):
        built.append(out)
        (out / "whole").touch()

    with ThreadPoolExecutor(4) as pool:
        folders = list(pool.map(lambda _: build_once(tmp_path / "engine", build), range(4)))
    assert len(built) == 1
    assert all((folder / "whole").exists() for folder in folders)
