"""Language models as players: `llm:MODEL` behind an endpoint, and `hf:MODEL` in this process."""

from sparring.core.game import Game
from sparring.players.llm.chat import ChatEndpoint
from sparring.players.llm.endpoint import endpoint_of
from sparring.players.llm.generate import ROUTE, GenerateEndpoint
from sparring.players.llm.local import LocalModel
from sparring.players.llm.model import Model
from sparring.players.llm.player import LanguagePlayer
from sparring.support.names import Name

MODELS = ("llm", "hf")


def make(name: Name, game: Game) -> LanguagePlayer:
    return LanguagePlayer(name, make_model(name, *LanguagePlayer.options))


def make_model(name: Name, *others: str) -> Model:
    """Return the model in a name, which may also hold the options `others`."""
    kind = model_class(name)
    name.allow(*kind.options, *others)
    return kind(name)


def model_class(name: Name) -> type[LocalModel] | type[ChatEndpoint] | type[GenerateEndpoint]:
    if name.kind == "hf":
        return LocalModel
    return GenerateEndpoint if endpoint_of(name).endswith(ROUTE) else ChatEndpoint
