"""What each level of Pokémon's `detail=` costs a language model, in SmolLM2's tokens.

python benchmarks/pokemon_prompts.py [BATTLES] [FORMAT]

bot:heuristics plays bot:max-damage. Each prompt that a model would get in its place is counted
whole, with the rules, the last turns, the legal moves and the chat template.
"""

import sys
from collections import defaultdict

import numpy as np
from transformers import AutoTokenizer

from sparring.core.arena import Arena
from sparring.evaluation.schedules import pair_up
from sparring.games.pokemon import text
from sparring.players.llm.prompt import Prompt, remembered
from sparring.registry import make_game

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
HISTORY = 4  # A model's default.


def main(battles=50, format="gen9randombattle"):
    tokenizer, prompt = AutoTokenizer.from_pretrained(TOKENIZER), Prompt()
    game, counts = make_game(f"pokemon:{format}"), defaultdict(list)

    def count(turn, actions):
        if turn.seat != 0:
            return
        viewpoint, history = turn.table.viewpoint(0, 0), turn.notes(0).setdefault("told", [])
        names = text.action_names(viewpoint)
        moves = {int(action): names[action] for action in np.flatnonzero(turn.legal[0])}
        for detail in text.DETAILS:
            state, rules = text.describe(viewpoint, detail), text.rules(game.format, detail)
            messages = prompt.messages(game.name, rules, state, moves, history[-HISTORY:])
            chat = tokenizer.apply_chat_template(
                messages, add_generation_prompt=True, tokenize=False
            )
            if len(moves) > 1:  # A model is not asked when it has no choice.
                counts[detail].append(len(tokenizer.encode(chat)))
        history.append(remembered(state, names[actions[0, 0]]))

    pairing = pair_up(game, "bot:heuristics", "bot:max-damage", 0)
    with Arena(
        game, pairing.schedule(np.arange(int(battles)), 0), seed=0, slots=1, on_turn=count
    ) as arena:
        assert not arena.play().failed.any()
    print(f"{game.name}: {len(counts[text.NORMAL])} decisions in {battles} battles")
    print("| `detail=` | A decision, mean | Most | A battle, mean |\n|---|---|---|---|")
    for detail, tokens in counts.items():
        each = sum(tokens) / int(battles)
        print(f"| `{detail}` | {np.mean(tokens):,.0f} | {max(tokens):,} | {each:,.0f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
