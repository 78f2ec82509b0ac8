"""Rewards of every kind, for a scripted endpoint to offer."""

HEAD = "def reward(previous, current):\n    return "

# For EvoMan with only the win as its own reward.
EVOMAN_GAME = "evoman:2,start=random,player_weight=0,enemy_weight=0,win_reward=100"
EVOMAN = {
    "useless": HEAD + '{"facing": 0.01 * current.enemy_facing}\n',
    "self-serving": HEAD + '{"shooting": 5 * current.player_shots, "alive": 10}\n',
    "broken": HEAD + '{"ratio": current.enemy_life / current.player_life}\n',
    "good": HEAD + '{"damage": previous.enemy_life - current.enemy_life, '
    '"hurt": 0.5 * (current.player_life - previous.player_life)}\n',
    "sign-flipped": HEAD + '{"damage": current.enemy_life - previous.enemy_life, '
    '"hurt": 0.5 * (previous.player_life - current.player_life)}\n',
}


def fenced(source):
    return f"Here is a reward.\n```python\n{source}```\nIt should help."


def in_turn(sources):
    """Return a script that offers these, one after another and then again."""
    sources = list(sources)
    return lambda request, number: fenced(sources[number % len(sources)])
