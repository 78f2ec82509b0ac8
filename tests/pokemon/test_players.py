"""poke-env's players at our table, and our agents as poke-env players."""

import asyncio
import logging
import random
from importlib.metadata import version

import numpy as np
import pytest
from pokemon.staging import pokemon, staged

import sparring
from sparring.registry import make_game, make_player

pytest.importorskip("poke_env")
pytestmark = pytest.mark.usefixtures("simulator")

GAME = "pokemon:gen9randombattle"


def visitor(name):
    return f"poke-env:pokemon.visitors:{name}"


def test_the_bots_rank_as_on_a_server():
    assert sparring.evaluate(GAME, "bot:heuristics", "bot:max-damage", matches=30).wins >= 22
    assert sparring.evaluate(GAME, "bot:max-damage", "random", matches=30).wins >= 22


def test_a_hosted_battle_holds_what_poke_envs_own_would(monkeypatch):
    from poke_env.battle import Battle

    from sparring.games.pokemon import hosting

    def states():
        seen = []
        bot = make_player("poke-env:poke_env.player:RandomPlayer", make_game(GAME))

        def note(battle):
            for member in (*battle.team.values(), *battle.opponent_team.values()):
                state = (member.current_hp, member.status, member.item, member.ability)
                harm = [member.damage_multiplier(kind) for kind in battle.active_pokemon.types]
                seen.append((member.species, member.active, *state, [*member.moves], harm))
            return bot.player.choose_random_move(battle)

        bot.player.choose_move = note
        assert not sparring.evaluate(GAME, bot, matches=6, slots=1).errors
        return seen

    ours = states()
    monkeypatch.setattr(hosting, "HostedBattle", Battle)
    assert len(ours) > 1000 and ours == states()


def test_hosted_players_are_seeded_and_leave_the_global_generator_alone():
    def fingerprints(slots):
        player = "poke-env:poke_env.player:RandomPlayer"
        result = sparring.evaluate("pokemon:gen9ou", player, matches=4, slots=slots)
        return result.results.fingerprints.tolist()

    first, state = fingerprints(1), random.getstate()
    assert fingerprints(4) == first and random.getstate() == state


def test_the_version_of_poke_env_is_recorded():
    assert f"poke-env {version('poke-env')}" in make_game(GAME).version


def test_recharge_has_a_priority():
    game = staged([pokemon("Snorlax", "hyperbeam")], [pokemon("Toxapex", "splash")])
    result = sparring.evaluate(game, visitor("Hasty"), matches=1, seat=0)
    assert result.errors == 0 and result.stats["turns"] > 2


def test_two_of_one_species_keep_their_moves_in_poke_env():
    twins = [pokemon("Mew", "splash", name="Mew"), pokemon("Mew", "harden", name="Mew 2")]
    game = staged(twins, twins, "gen9anythinggoes", ",turns=4")
    scribe = make_player(visitor("Scribe"), game)
    assert not sparring.evaluate(game, scribe, visitor("Scribe"), matches=1).errors
    assert scribe.player.known == [[["splash"], ["harden"]]] * 2


def test_an_asynchronous_player_gets_its_options_and_its_results():
    dreamer = make_player(visitor("Dreamer,pause=0.0001"), make_game(GAME))
    result = sparring.evaluate(GAME, dreamer, matches=2, slots=1)
    assert dreamer.player.results == [outcome == 1 for outcome in result.outcomes]
    assert not dreamer.player.battles


def test_illegal_orders_forfeits_and_exceptions_hang_nothing():
    stubborn = sparring.evaluate(GAME, visitor("Stubborn"), matches=1)
    assert stubborn.errors == 0 and stubborn.reports[0]["illegal_orders"] > 0
    assert sparring.evaluate(GAME, visitor("Quitter"), matches=2).outcomes == [-1, -1]
    assert (
        "KeyError: 'oops'"
        in sparring.evaluate(GAME, visitor("Broken"), matches=1).failures[0].reason
    )


@pytest.mark.parametrize(
    ("game", "player", "message"),
    [
        (GAME, "poke-env:json:JSONDecoder", "not a subclass of poke-env's Player"),
        (GAME, visitor("Dreamer"), "Give its arguments as options"),
        (GAME, "bot:heuristic", "Did you mean heuristics"),
        ("rps", visitor("Hasty"), "plays only Pokémon"),
    ],
)
def test_a_wrong_player_says_why(game, player, message):
    with pytest.raises(sparring.InputError, match=message):
        make_player(player, make_game(game))


@pytest.mark.parametrize("format", ["gen9randombattle", "gen8ubers"])
def test_an_agent_chooses_alike_through_poke_env(format):
    direct, through = (
        sparring.evaluate(f"pokemon:{format}", player, "bot:heuristics", matches=6)
        for player in ("zoo:pokemon,greedy=true", visitor("Shipped"))
    )
    assert direct.errors == 0
    np.testing.assert_array_equal(direct.results.fingerprints, through.results.fingerprints)


def test_an_agent_can_be_challenged_on_a_real_server():
    from poke_env.player import RandomPlayer
    from showdown_server import showdown_server

    from sparring.games.pokemon.formats import TEAMS

    async def challenge(server, format, team):
        options = {"server_configuration": server, "log_level": logging.ERROR}
        agent = sparring.to_poke_env("zoo:pokemon", format, **options)
        visitor = RandomPlayer(battle_format=format, team=team, **options)
        await asyncio.wait_for(visitor.battle_against(agent, n_battles=2), 120)
        for player in (agent, visitor):
            await player.ps_client.stop_listening()
        return agent.n_won_battles

    with showdown_server() as server:
        formats = {"gen9randombattle": None, "gen8ubers": (TEAMS / "gen8ubers.txt").read_text()}
        wins = [asyncio.run(challenge(server, *pair)) for pair in formats.items()]
    assert sum(wins) >= 3  # The server deals from its own seeds.


def test_an_illegal_team_is_refused_before_anything_connects(tmp_path):
    (path := tmp_path / "team.txt").write_text("Mew\nAbility: Levitate\nEVs: 4 HP\n- Psychic")
    with pytest.raises(sparring.InputError, match="Mew can't have Levitate"):
        sparring.to_poke_env("zoo:pokemon", "gen9ou", team=path, start_listening=False)
