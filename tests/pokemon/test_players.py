"""poke-env's players at our table, and our agents as poke-env players."""

import asyncio
import logging
import random
from importlib.metadata import version

import numpy as np
import pytest
from pokemon.staging import Stage, pokemon, staged

import sparring
from sparring.games.pokemon import hosted_history
from sparring.games.pokemon.battle.orders import read_order
from sparring.games.pokemon.battle.viewpoint import FIRST_SWITCH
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


def test_a_bots_own_counters_count_and_its_old_battles_shrink(monkeypatch):
    monkeypatch.setattr(hosted_history, "KEPT_WHOLE", 3)
    game = staged(
        [pokemon("Mew", "splash,psychic")], [pokemon("Mew", "splash,surf")], "gen9ubers", ",turns=9"
    )
    bot = make_player(visitor("Tally"), game)
    result, player = sparring.evaluate(game, bot, matches=24, slots=4), bot.player

    assert min(result.wins, result.draws, result.losses) > 0
    counts = (player.n_won_battles, player.n_tied_battles, player.n_lost_battles)
    assert counts == (result.wins, result.draws, result.losses)
    assert player.win_rate == result.wins / 24 and player.counted == list(range(1, 25))
    assert (len(player.battles), sum(hasattr(x, "team") for x in player.battles.values())) == (
        24,
        3,
    )

    player.reset_battles()
    sparring.evaluate(game, bot, matches=2)
    assert player.n_finished_battles == 2


def test_a_bots_record_has_its_forfeits_and_not_its_failures():
    for name, lost in (("Stubborn", 1), ("Quitter", 1), ("Broken", 0)):
        bot = make_player(visitor(name), make_game(GAME))
        sparring.evaluate(GAME, bot, matches=1)
        assert (len(bot.player.battles), bot.player.n_lost_battles) == (lost, lost)


@pytest.mark.parametrize(
    "format",
    [
        "gen9randomroulette",  # Any generation.
        "gen9brokencup",  # Z-Moves and Max Moves in move slots.
        "gen1hackmonscup",  # A type that poke-env lacks.
        "gen9ccapm2025randombattle",  # Species, moves and statuses that it lacks.
    ],
)
def test_the_bots_play_formats_that_poke_env_does_not_know(format):
    game = f"pokemon:{format},turns=25"
    result = sparring.evaluate(game, "bot:heuristics", "bot:max-damage", matches=6)
    assert (result.errors, result.forfeits) == (0, 0) and result.stats["turns"] > 5


def test_a_bot_is_offered_only_the_moves_that_have_actions():
    team = [pokemon("Mew", "splash,harden,growl,tackle,psychic")]
    game = staged(team, team, "gen9customgame", ",turns=2")
    assert sparring.evaluate(game, "bot:max-damage", matches=1).draws == 1


def test_a_seed_fixes_a_format_that_draws_seeds_of_its_own():
    first, second = (
        sparring.evaluate("pokemon:gen9randomroulette,turns=5", "zoo:pokemon", matches=6).results
        for _ in range(2)
    )
    assert not first.failed.any() and first.fingerprints.tolist() == second.fingerprints.tolist()


def test_a_bot_switches_to_the_nickname_that_it_names():
    team = [pokemon("Mew", "splash", name=name) for name in ("3", "ace", "Ace", "2")]
    viewpoint = Stage(team, team, format="gen9anythinggoes").view(0)
    orders = [read_order(f"/choose switch {name}", viewpoint) for name in ("ace", "Ace", "2")]
    assert orders == [FIRST_SWITCH + 1, FIRST_SWITCH + 2, FIRST_SWITCH + 3]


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

    from sparring.games.pokemon.showdown.formats import TEAMS

    async def challenge(server, format, team):
        options = {"server_configuration": server, "log_level": logging.ERROR}
        name = "zoo:pokemon" if team else "zoo:pokemon,search=24"
        agent = sparring.to_poke_env(name, format, **options)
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
