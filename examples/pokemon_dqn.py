"""A poke-env user's own features and reward, DQN with a fixed team, and a curriculum."""

import sparring


def embed_battle(battle):
    moves = [0.0] * 12  # Each move's power, type multiplier and accuracy.
    foe = battle.opponent_active_pokemon
    for i, move in enumerate(list(battle.active_pokemon.moves.values())[:4]):
        moves[i::4] = move.base_power / 100, foe.damage_multiplier(move), move.accuracy
    hp = [battle.active_pokemon.current_hp_fraction, foe.current_hp_fraction]
    teams = (battle.team, battle.opponent_team)
    fainted = [sum(mon.fainted for mon in team.values()) / 6 for team in teams]
    who = [mon.active for mon in battle.team.values()]
    return [*moves, *hp, *fainted, *who, battle.can_tera]


def calc_reward(self, battle):
    return self.reward_computing_helper(battle, fainted_value=0.1, hp_value=0.1, victory_value=0)


if __name__ == "__main__":
    run = sparring.train(
        f"pokemon:gen9ou,features=py:{__file__}:embed_battle",  # Add ,team=FILE for your own.
        algo="dqn",
        reward=f"py:{__file__}:calc_reward",
        against=sparring.Curriculum(["random", "bot:max-damage", "bot:heuristics"], 0.6, 100),
        steps=150_000,
        evaluate_every=10_000,
        stop_at=0.8,
    )
    print(f"{run.run} wins {run.evaluation.win_rate:.1%} after {run.steps:,} steps.")
