"""Language models as players: `llm:MODEL` behind an endpoint, and `hf:MODEL` in this process."""

from sparring.core.game import Game
from sparring.players.llm.endpoint import Endpoint
from sparring.players.llm.local import LocalModel
from sparring.players.llm.model import Model
from sparring.players.llm.player import LanguagePlayer
from sparring.support.names import Name

MODELS: dict[str, type[Endpoint] | type[LocalModel]] = {"llm": Endpoint, "hf": LocalModel}


def make(name: Name, game: Game) -> LanguagePlayer:
    return LanguagePlayer(name, make_model(name, *LanguagePlayer.options))


def make_model(name: Name, *others: str) -> Model:
    """Return the model in a name, which may also hold the options `others`."""
    kind = MODELS[name.kind]
    name.allow(*kind.options, *others)
    return kind(name)
