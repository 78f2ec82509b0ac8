"""The language model's prompt: the task, and the results of its earlier rewards."""

from collections.abc import Sequence

import numpy as np

from sparring.core.abilities import ExplainsToAuthors, ability
from sparring.learners.reward_source import MODULES
from sparring.workflows.rewards.candidates import Candidate
from sparring.workflows.rewards.config import SearchConfig
from sparring.workflows.rewards.recording import Recording
from sparring.workflows.rewards.trials import Score

_TASK = """\
An agent learns this game by reinforcement learning ({algo}{against}), for {steps:,} steps, with a \
discount of {discount:g}{clock}. A step lasts from one of its decisions to the next. {rules}

Write a shaped reward that makes it win more often. It is added to the game's own reward, which \
under random play was {own}, and not zero in {paid:.0%} of steps. A match had {decisions:.0f} \
steps. Only the agent's \
true win rate counts, so a reward that can be collected without winning does harm.

`previous` and `current` are read-only snapshots from before and after one step. Their facts, \
the numbers with their range in random play:
{facts}

Return a dictionary of named components, which are summed. Use plain Python, with no NumPy \
arrays, no imports but {modules}, and no state between calls. The form, not the content, is this:
```python
def reward(previous, current):
    return {{"{first}_change": 0.1 * (current.{first} - previous.{first})}}
```"""
_CURVES = {
    "win_rate": "win rate",
    "mean_return": "the game's own reward in a match",
    "mean_decisions": "steps in a match",
}
_LISTED, _ERRORS, _STATS = 25, 5, 8  # The most win rates, errors and statistics in a prompt.


def write_prompt(
    config: SearchConfig,
    recording: Recording,
    baseline: Score | None,
    earlier: Sequence[Candidate],
    shown: Sequence[tuple[str, Candidate]],
) -> str:
    """Return a round's prompt. `shown` are the candidates to give in full, each with a title."""
    parts = [_task(config, recording)]
    if baseline:
        parts.append(f"With no shaped reward, the agent won {_won(baseline)}.")
    if scored := [
        (c, score) for c in earlier if not c.error and (score := c.score or c.live_score)
    ]:
        rates = ", ".join(f"{c.name}: {score.win_rate:.0%}" for c, score in scored[-_LISTED:])
        live = " One agent goes on learning, under each in turn." * (config.method == "live")
        parts.append(f"Win rates after your rewards so far: {rates}.{live}")
    for title, candidate in {c.name: (title, c) for title, c in reversed(shown)}.values():
        parts.append(_in_full(title, candidate))
    failed = [c for c in earlier if c.error and c.round == earlier[-1].round]
    if errors := list(dict.fromkeys(str(c.error) for c in failed))[-_ERRORS:]:
        parts.append("\n- ".join(["Errors of your last round:", *errors]))
    wanted = "a better reward" if shown else "the reward"
    return "\n\n".join([*parts, f"Write {wanted}, in one Python code block."])


def _task(config: SearchConfig, recording: Recording) -> str:
    game, training = config.game, config.training
    seen = np.concatenate([state["facts"] for batch in recording.batches for state in batch]).T
    ranges = {name: f" ({_range(x)})" for name, x in zip(game.facts, seen, strict=True)}
    facts = [f"- {x}{ranges.get(x, '')}: {about}" for x, about in recording.facts.described.items()]
    seat = f", in seat {training['seat']}" * (training["seat"] is not None)
    explains, clock = ability(game, ExplainsToAuthors), training["settings"].get("discount_per")
    return _TASK.format(
        algo=training["algo"].upper(),
        against=f"{seat}, against {training['against']}" if training["against"] else "",
        steps=training["steps"],
        discount=training["settings"]["discount"],
        clock=f" for each of its {clock}" if clock else "",
        modules=", ".join(MODULES),
        rules=explains.rules_for_rewards if explains else game.rules,
        own=_range(recording.rewards),
        paid=np.mean(recording.rewards != 0),
        decisions=recording.decisions,
        facts="\n".join(facts),
        first=next(iter(game.facts)),
    )


def _in_full(title: str, candidate: Candidate) -> str:
    score = candidate.score or candidate.live_score
    assert score
    lines = [f"{title}, {candidate.name}:", f"```python\n{candidate.source}```"]
    change = "" if candidate.gain is None else f", a change of {candidate.gain * 100:+.0f} points"
    lines.append(f"The agent then won {_won(score)}{change}.")
    if 0 < len(score.stats) <= _STATS:
        means = ", ".join(f"{name} {_number(mean)}" for name, mean in score.stats.items())
        lines.append(f"Their means: {means}.")
    lines.append("From the start of its training on this reward to the end, while exploring:")
    curves = [(_CURVES[key], curve) for key, curve in score.curves.items()]
    curves += [(f"component {name}, per step", curve) for name, curve in score.components.items()]
    lines += [f"- {label}: {', '.join(map(_number, curve))}" for label, curve in curves]
    return "\n".join(lines)


def _won(score: Score) -> str:
    """The interval keeps the model from tuning its reward to the luck of the matches."""
    luck = " (95% interval {:.0%} to {:.0%})".format(*score.interval) if score.interval else ""
    return f"{score.win_rate:.0%} of {score.matches:,} fresh matches{luck}"


def _range(values: np.ndarray) -> str:
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if len(finite) else (None, None)
    return f"always {_number(low)}" if low == high else f"{_number(low)} to {_number(high)}"


def _number(value: float | None) -> str:
    if value is None:
        return "unknown"
    return f"{value:.0f}" if abs(value) >= 100 else f"{value + 0.0:.3g}"
