import pytest
import support

import sparring


@pytest.fixture(scope="session")
def engine():
    pytest.importorskip("jpype")
    support.need_program("javac")


@pytest.fixture(scope="session")
def replays(engine, tmp_path_factory):
    """A folder with wins from both seats, by two different build orders."""
    folder = tmp_path_factory.mktemp("replays")
    game = f"microrts:8x8,noise=0.05,record={folder}"
    sparring.evaluate(game, "bot:worker-rush", "bot:random-biased", matches=4, warn=False)
    sparring.evaluate(game, "bot:light-rush", "bot:random", matches=4, warn=False)
    return folder
