"""poke-env players as users write them, with no knowledge of sparring."""

import asyncio

from poke_env.player import ForfeitBattleOrder, Player, RandomPlayer, SingleBattleOrder

import sparring


class Hasty(Player):
    """It reads every move's priority, which poke-env's Recharge lacks."""

    def choose_move(self, battle):
        if not battle.available_moves:
            return self.choose_random_move(battle)
        return self.create_order(max(battle.available_moves, key=lambda move: move.priority))


class Dreamer(RandomPlayer):
    def __init__(self, pause, **options):
        super().__init__(**options)
        self.pause, self.results = pause, []

    async def choose_move(self, battle):
        await asyncio.sleep(self.pause)
        return super().choose_move(battle)

    def _battle_finished_callback(self, battle):
        self.results.append(battle.won)


class Tally(RandomPlayer):
    def __init__(self, **options):
        super().__init__(**options)
        self.counted = []

    def _battle_finished_callback(self, battle):
        self.counted.append(self.n_finished_battles)


class Picky(RandomPlayer):
    """Gives one order at team preview, and notes whom it then has."""

    def __init__(self, order, **options):
        super().__init__(**options)
        self.order = order

    def teampreview(self, battle):
        return f"/team {self.order}"

    def choose_move(self, battle):
        if battle.turn == 1:
            self.brought = [x.species for x in (battle.active_pokemon, *battle.available_switches)]
        return super().choose_move(battle)


class Stubborn(Player):
    def choose_move(self, battle):
        return SingleBattleOrder("/choose move nosuchmove")


class Quitter(Player):
    def choose_move(self, battle):
        return ForfeitBattleOrder()


class Broken(Player):
    def choose_move(self, battle):
        raise KeyError("oops")


class Scribe(Player):
    """Switches when it can, and notes the moves of each Pokémon on both sides."""

    def teampreview(self, battle):
        return "/team 12"

    def choose_move(self, battle):
        teams = (battle.team, battle.opponent_team)
        self.known = [[sorted(member.moves) for member in team.values()] for team in teams]
        switch = battle.turn % 2 == 0
        return self.create_order(
            (battle.available_switches if switch else battle.available_moves)[0]
        )


class Shipped(RandomPlayer):
    """Asks the shipped agent's poke-env player, as poke-env's own environments ask an opponent."""

    def __init__(self, battle_format):
        super().__init__(battle_format=battle_format)
        inner = sparring.to_poke_env(
            "zoo:pokemon,greedy=true", battle_format, start_listening=False
        )
        self.choose_move, self.teampreview = inner.choose_move, inner.teampreview
