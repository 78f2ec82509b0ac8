"""From a name to a game or a player. Only what is named gets imported."""

import contextlib
import functools
import importlib
import logging
import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from sparring.core.abilities import forward_model
from sparring.core.game import Game, Space
from sparring.core.player import Player
from sparring.games.adapters import user as user_games
from sparring.games.adapters.guarded import GuardedGame
from sparring.players import sb3, search
from sparring.players import user as user_players
from sparring.players.agent import Agent, AgentPlayer
from sparring.players.agent_file import open_agent
from sparring.players.guarded import GuardedPlayer
from sparring.players.mix import Mix
from sparring.players.opponents import Itself, Opponents
from sparring.players.scripted import Restricted, read_actions
from sparring.players.search import uct
from sparring.storage.curricula import Curriculum, as_name, read_curriculum
from sparring.storage.mix_origins import is_stored
from sparring.storage.mixes import (
    MAX_MEMBERS,
    Listed,
    checked_weights,
    find_members,
    is_inline,
    members_folder,
    read_mix,
)
from sparring.support.errors import InputError, unknown
from sparring.support.loading import load_object
from sparring.support.mirror import locate, working_folder, working_in
from sparring.support.names import FILE, PLAYER_KINDS, SELF, Name, is_name, is_self, parse
from sparring.support.privacy import without_home
from sparring.support.trust import stored_in, takes_trust

log = logging.getLogger(__name__)


class Environment(Protocol):
    """Gymnasium's or PettingZoo's."""

    def reset(self, *arguments: Any, **keywords: Any) -> Any: ...

    def step(self, action: Any, /) -> Any: ...


class Predictor(Protocol):
    """An agent, a Stable-Baselines3 model or anything like them."""

    def predict(self, *arguments: Any, **keywords: Any) -> Any: ...


GameLike = str | Game | Environment | Callable[[], Game | Environment]
PlayerLike = (
    str
    | os.PathLike[str]
    | Player
    | Predictor
    | Callable[..., Any]
    | Mapping[Any, float]
    | Curriculum
)
_NESTED = "A curriculum cannot be part of a mix or of another. Give it alone, with mixes as stages."


@dataclass(frozen=True)
class Kind:
    """A family of games."""

    module: str  # Its `make(name)` returns the game.
    usage: str
    about: str
    options: str = ""
    example: str = ""  # A name that works as it stands.
    extra: str = ""
    imports: str = ""  # The module that the extra brings.
    program: str = ""  # An executable that it needs on the PATH.
    probed: bool = False  # Whether the module has a `missing()`, which lists other requirements.
    drawn: bool = False  # Whether a report plays a match for its video if the run saved none.
    side_options: tuple[str, ...] = ()  # Those that change neither its rules nor its features.
    pooled: bool = False  # Whether each match of the variant A+B is one of A or of B.
    titled: bool = False  # Whether the module has a `title(variant)`, which names it in words.


_ROUNDS = "rounds=20"
_RTS_TRAINING = ("record", "replays", "build_order", "blank", "follow", "score")
GAMES = {
    "evoman": Kind(
        "evoman",
        "evoman:2, evoman:airman, evoman:1+2+4+7, evoman:all",
        "A platform shooter with eight enemies.",
        "edition=modern|classic, start=fixed|random|any, rounding=, volley=, level=2, "
        "contact_hurts=player|enemy, player_weight=1, enemy_weight=1, win_reward=0, "
        "enemy_mode=scripted|controlled, vary=1",
        "evoman:2",
        drawn=True,
        pooled=True,
        titled=True,
    ),
    "rps": Kind("matrix", "rps", "Rock, paper, scissors.", _ROUNDS, "rps"),
    "rps-w": Kind(
        "matrix", "rps-w", "The same, but seat 1 has an action that always wins.", _ROUNDS, "rps-w"
    ),
    "matrix": Kind("matrix", "matrix:FILE.csv", "Any payoff table.", _ROUNDS),
    "connect-four": Kind(
        "connect_four",
        "connect-four",
        "Four in a line, on a board of seven columns.",
        "opening=4453",
        "connect-four",
        drawn=True,
    ),
    "pokemon": Kind(
        "pokemon",
        "pokemon:gen9randombattle",
        "Singles battles on the Pokémon Showdown simulator.",
        "team=FILE|FOLDER, opponent_team=FILE|FOLDER",
        "pokemon:gen9randombattle",
        extra="pokemon",
        imports="poke_env",
        program="node",
        side_options=("detail",),
    ),
    "microrts": Kind(
        "microrts",
        "microrts:8x8, microrts:NoWhereToRun9x8, microrts:FILE.xml",
        "A small real-time strategy game, with its competition's bots.",
        "fog=false, ticks=, noise=0, record=FOLDER, replays=FOLDER, "
        "build_order=barracks+light, blank=0.1, follow=1, score=0, damage=0",
        "microrts:8x8",
        extra="microrts",
        imports="jpype",
        program="javac",
        drawn=True,
        side_options=(*_RTS_TRAINING, "noise", "damage"),
        pooled=True,
    ),
    "starcraft": Kind(
        "starcraft",
        "starcraft:Simple64, starcraft:AbyssalReef,difficulty=easy",
        "StarCraft II, for those who own it. Live play is untested.",
        "race=terran, opponent_race=, difficulty=, build=random, delay=agent, fog=true, loops=, "
        "units=256, picks=16, record=FOLDER, replays=FOLDER, build_order=Pylon+Gateway, "
        "blank=0.1, follow=1, score=0, playback=FOLDER",
        "starcraft:Simple64",
        extra="starcraft",
        imports="pysc2_evolved",
        probed=True,
        side_options=(*_RTS_TRAINING, "playback"),
    ),
    "openspiel": Kind(
        "openspiel",
        "openspiel:NAME(PARAMETERS)",
        "OpenSpiel's games for one or two players.",
        example="openspiel:leduc_poker",
        extra="openspiel",
        imports="pyspiel",
    ),
    "pettingzoo": Kind(
        "adapters.pettingzoo",
        "pettingzoo:classic/connect_four-v3",
        "PettingZoo's environments for two agents.",
        example="pettingzoo:classic/connect_four-v3",
        extra="pettingzoo",
        imports="pettingzoo",
    ),
    "gym": Kind("adapters.gym", "gym:ID", "Gymnasium's environments.", example="gym:CartPole-v1"),
    "py": Kind("adapters.user", "py:MODULE:ATTR", "Your own game."),
}

# Each factory takes (name, game).
_FACTORIES = {
    "random": "players.scripted:make_random",
    "course": "games.evoman.course:make",
    "llm": "players.llm:make",
    "hf": "players.llm:make",
    "poke-env": "games.pokemon.poke_env:make",
    "showdown": "games.pokemon.protocol_player:make",
    "sb3": "players.sb3:make",
    "py": "players.user:make",
    "human": "players.human:make",
}
PLAYERS = {
    "random": "Uniform over the legal actions.",
    "PATH": "A run folder or an agent file; greedy=true, at=last|best|STEP, search=N.",
    "zoo:NAME": "A trained agent that ships with sparring.",
    "bot:NAME": "One of the game's own bots, or bot:mcts wherever a search can play.",
    "mix:FILE.toml": "A weighted mix, drawn once a match.",
    "curriculum:FILE.toml": "Opponents to train against in turn; elsewhere, its last stage.",
    "course:FILE": "An EvoMan weight file.",
    "llm:MODEL,url=URL": "A language model behind an OpenAI-compatible endpoint.",
    "hf:MODEL": "A language model from Hugging Face, run in this process.",
    "poke-env:MODULE:CLASS": "A poke-env Player.",
    "showdown:MODULE:CLASS": "A Pokémon bot that reads Showdown's protocol.",
    "sb3:FILE.zip": "A Stable-Baselines3 model; greedy=true, masks=, vecnormalize=FILE.pkl.",
    "py:MODULE:ATTR": "Your own player.",
    "human": "You, at the terminal, in a game that has a text view.",
}


def game_title(text: str) -> str:
    """Return text that begins with a game's name, with that in words where it has any: AirMan."""
    found = re.match(r"([\w-]+):([\w+]+)(.*)", text, re.DOTALL)
    if not (found and (kind := GAMES.get(found[1])) and kind.titled):
        return text
    title = importlib.import_module(f"sparring.games.{kind.module}").title(found[2])
    return title + re.sub(r",(?=\w+=)", ", ", found[3]) if title else text


def make_game(game: GameLike) -> Game:
    """Return the game that a name stands for, or an object that `py:` could name."""
    if isinstance(game, Game):
        return game if _is_built_in(game) else GuardedGame(game)
    if callable(game) or hasattr(game, "step"):
        return user_games.from_object(game)
    name = parse(game, GAMES)
    if name.kind == FILE:
        if name.variant.lower().endswith(".csv"):
            raise InputError(f"{name.variant} is a path, not a game. Write matrix:{name.variant}.")
        raise unknown("game", name.variant, GAMES)
    if name.kind not in GAMES:
        raise unknown("game", name.kind, GAMES)
    made: Game = importlib.import_module(f"sparring.games.{GAMES[name.kind].module}").make(name)
    return made


def names_built_in_game(game: GameLike) -> bool:
    """Return whether a game is given by a name that runs none of the user's code."""
    return isinstance(game, str) and parse(game, GAMES).kind not in ("py", "gym")


def make_player(player: PlayerLike, game: Game) -> Player:
    """Return a player for `game`. Whether it fits a seat is for `Player.check` to say."""
    return make_opponents(player, game).outside_training()


def make_opponents(given: PlayerLike, game: Game) -> Opponents:
    """Open a player, or what only training can take whole: a curriculum, or `self` in a mix."""
    given = as_name(given)
    if isinstance(given, Curriculum):
        curriculum, stages = given, [_open(as_name(stage), game) for stage in given.stages]
    elif is_name(given) and (name := parse(given, PLAYER_KINDS)).kind == "curriculum":
        name.allow()
        curriculum, stages = read_curriculum(name.variant), []
        for number, listed in enumerate(curriculum.stages):
            mix = _mix(f"{name}, stage {number}", name.variant, listed, game, ())
            stages.append(mix.members()[0][1] if len(mix.members()) == 1 else mix)
    else:
        return Opponents([_open(given, game)])
    return Opponents(stages, curriculum.rates, int(curriculum.matches))


def bots_of(game: Game) -> dict[str, str]:
    """Describe a game's own bots, and the search that any forward model allows."""
    with contextlib.suppress(InputError):
        forward_model(game)
        return {"mcts": uct.ABOUT, **game.bots}
    return dict(game.bots)


def load_function(given: Any, what: str) -> Callable[..., Any]:
    """Return a function that is given as itself, or as `py:MODULE:FUNCTION`."""
    named = isinstance(given, str) and (name := parse(given)).kind == "py"
    if not callable(function := load_object(name) if named else given):
        raise InputError(f"{what} is {given!r}. Give a function, or write py:MODULE:FUNCTION.")
    return function


@takes_trust
def load(source: str | os.PathLike[str], seed: int | None = None, *, trust: bool = False) -> Agent:
    """Return the agent in a run folder, a file or the zoo, for use in your own loop.

    The name takes a player's options, as in "runs/rps,at=best,greedy=true". `seed` makes the
    draws of `predict` repeatable. `trust` lets somebody else's agent import its network's code.
    """
    name = parse(source, ["zoo"])
    if name.kind not in (FILE, "zoo"):
        name = Name(FILE, str(replace(name, options={})), name.options)
    agent = open_agent(name)
    agent.seed(seed)
    agent.find_spaces = functools.partial(_spaces_of, agent.info.get("game", ""), name.variant)
    return agent


def _spaces_of(game: str, source: str) -> list[Space]:
    with stored_in(source):
        made = make_game(game)
    return [made.space(seat) for seat in range(made.seats)]


def warn_of_other_games(game: Game, players: Iterable[Player]) -> None:
    """Log which agents among the players were trained on another game, or with other options."""
    members = (member for player in players for _, member in player.members())
    agents = (member.agent for member in members if isinstance(member, AgentPlayer))
    for name, trained_on in {agent.name: agent.info.get("game") for agent in agents}.items():
        if not _matches_of(game.name) <= _matches_of(str(trained_on)):
            log.warning(f"{name} was trained on {trained_on}, and now plays {game.name}.")


def _matches_of(game: str) -> set[str]:
    """Return a name for each kind of match in a game. A user's game may be called anything."""
    kind = GAMES.get(game.partition(":")[0])
    with suppress(InputError):
        if kind and (kind.side_options or kind.pooled):
            name = parse(without_home(game), GAMES).without(*kind.side_options)
            variants = name.variant.split("+") if kind.pooled else [name.variant]
            return {str(replace(name, variant=variant)) for variant in variants}
    return {without_home(game)}


def _open(player: PlayerLike, game: Game) -> Player:
    if isinstance(player, Player):
        return _guarded(player)
    if isinstance(player, Agent):
        return AgentPlayer(player, game)
    if isinstance(player, Curriculum):
        raise InputError(_NESTED)
    if isinstance(player, Mapping):
        members = [_open(member, game) for member in player]
        names = (member.name for member in members)
        listed = checked_weights(zip(names, player.values(), strict=True), "The dictionary")
        name = " + ".join(f"{weight:g} {text}" for weight, text in listed)
        return Mix(name, [(pair[0], member) for pair, member in zip(listed, members, strict=True)])
    if sb3.is_model(player):
        return sb3.of_model(player, game)
    if callable(player) or hasattr(player, "predict"):
        return user_players.from_object(player, game)
    return Itself() if is_self(player) else _from_name(parse(player, PLAYER_KINDS), game, ())


def _from_name(name: Name, game: Game, mixes: tuple[Path, ...]) -> Player:
    if name.kind in (FILE, "zoo"):
        agent = open_agent(name.without("search"))
        if "search" not in name.options:
            return AgentPlayer(agent, game)
        agent.name = str(name)
        return search.SearchPlayer(agent, game, name.integer("search", 0, 1, search.MOST))
    if name == Name(SELF):
        return Itself()
    if name.kind == "curriculum":
        raise InputError(_NESTED)
    plain = name.without("actions")
    if name.kind == "mix":
        plain.allow()
        player: Player = _mix(str(plain), name.variant, read_mix(name.variant), game, mixes)
    elif name.kind == "bot" and name.variant.lower() == "mcts" and "mcts" not in game.bots:
        player = uct.Uct(plain, game)
    elif name.kind == "bot":
        player = _guarded(game.bot(plain))
    elif name.kind in _FACTORIES:
        module, function = _FACTORIES[name.kind].split(":")
        factory = getattr(importlib.import_module(f"sparring.{module}"), function)
        player = factory(plain, game)
    else:
        known = [*PLAYER_KINDS, *(f"bot:{bot}" for bot in bots_of(game))]
        raise InputError(
            f"{unknown('player', name.kind, known)} Or give the path of a run folder or agent file."
        )
    if "actions" in name.options:
        if any(isinstance(member, Itself) for _, member in player.members()):
            raise InputError(f"{name} cannot restrict {SELF}. Use --set actions= for the agent.")
        return Restricted(player, read_actions(name.options["actions"]))
    return player


def _mix(name: str, source: str, listed: Listed, game: Game, mixes: tuple[Path, ...]) -> Mix:
    """Open the players that `source` lists. `mixes` are the files that it lies within."""
    path = Path(source) if is_inline(source) else locate(source).resolve()
    if path in mixes:
        raise InputError(f"The mix {source} contains itself; take that line out.")
    members, count = [], 0
    stored, folder = not is_inline(source) and is_stored(path), members_folder(source)
    for weight, member in find_members(source, listed):
        with (
            stored_in(source) if stored else contextlib.nullcontext(),
            working_in(folder) if folder != working_folder() else contextlib.nullcontext(),
        ):
            members.append((weight, _from_name(member, game, (*mixes, path))))
        count += len(members[-1][1].members()) if weight > 0 else 0
        if count > MAX_MEMBERS:  # Nested mixes multiply: `Mix` refuses it before more are opened.
            break
    return Mix(name, members, folder if folder != working_folder() else None)


def _guarded(player: Player) -> Player:
    return player if _is_built_in(player) else GuardedPlayer(player)


def _is_built_in(thing: Game | Player) -> bool:
    """Built-in games and players are trusted. Others get a wrapper that checks what they do."""
    return type(thing).__module__.partition(".")[0] == "sparring"
