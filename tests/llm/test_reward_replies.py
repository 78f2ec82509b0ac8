"""Rewards as chat models write them."""

import numpy as np
import pytest
from llm_rewards import HEAD, fenced

from sparring.learners.reward_inputs import Facts
from sparring.learners.sandbox import CodeError
from sparring.learners.shaping import Shaper
from sparring.workflows.rewards.replies import extract

GOOD = HEAD + '{"gain": 3 * (current.life - previous.life)}\n'
BROKEN = HEAD + "current.lives\n"
BAD = HEAD + "100\n"
HELPER = "def gain(a, b):\n    return SCALE * (b.life - a.life)\n"
CALLS = HEAD + "gain(previous, current)\n"


def block(code, language="python"):
    return f"\n```{language}\n{code}```\n"


@pytest.mark.parametrize(
    "reply",
    [
        GOOD,
        fenced(GOOD).replace("\n", "\r\n"),
        f"```\n{GOOD}",
        f"Here you are:\n\n{GOOD}\nIt pays for the key, and that's all.",
        f"<think>{fenced(BROKEN)}</think>{GOOD}",
        f"Not this:\n{fenced(BROKEN)}\nbut:\n{fenced(GOOD)}\nUse:\n```python\nreward(a, b)\n```",
        "1. Code:\n   ```python\n"
        + "".join(f"   {line}\n" for line in GOOD.splitlines())
        + "   ```",
    ],
)
def test_code_is_found_in_any_usual_reply(reply):
    assert extract(reply) == GOOD


def test_half_a_function_is_not_taken():
    assert extract(fenced(GOOD), cut_off=True) == GOOD
    with pytest.raises(CodeError, match="cut off"):
        extract(GOOD, cut_off=True)


REPLIES = {
    "a warning after": f"Here:{block(GOOD)}Avoid this:{block(BAD)}",
    "a warning in bold": f"{block(GOOD)}It pays for life. **Don't do this:**{block(BAD)}",
    "a warning in a comment": f"{block(GOOD)}For contrast:{block('# BAD' + chr(10) + BAD)}",
    "a warning before": f"What not to write:{block(BAD)}Mine:{block(GOOD)}",
    "a draft": f"First:{block(BAD)}To avoid this, here is the final version:{block(GOOD)}",
    "said twice": f"{block(GOOD)}Once more:{block(GOOD)}",
    "helpers before": block("SCALE = 3\n") + block(HELPER) + block(CALLS),
    "helpers after": block(CALLS) + "with" + block("SCALE = 3\n" + HELPER),
    "another constant later": block("SCALE = 3\n" + HELPER) + block(CALLS) + block("SCALE = 9\n"),
    "a helper called like a reward": block(GOOD.replace("reward", "life_reward"))
    + block("def compute_reward(a, b):\n    return life_reward(a, b)\n"),
    "usage and output": block(GOOD) + block("previous = State(1)\n") + block("$ run it\n", "sh"),
    "unused imports": block("import numpy as np\nimport random, torch\n" + GOOD),
    "imports for hints": block(
        "from collections.abc import Mapping\n" + GOOD.replace("t):", "t) -> Mapping[str, float]:")
    ),
    "a self-test": block(GOOD + 'if __name__ == "__main__":\n    import sys\n    sys.exit(1)\n'),
    "np.clip": block("import numpy as np\n" + HEAD + "np.clip(current.life * 9, -6, 6)\n"),
    "from numpy": block(
        "from numpy import clip as c\n" + HEAD + "float(c(current.life * 9, 0, 6))\n"
    ),
    "defaultdict": block(
        "from collections import defaultdict\ndef reward(previous, current):\n"
        "    c = defaultdict(float)\n    c['a'] += 2\n    c['b'] += 4\n"
        "    c['total'] = sum(c.values())\n    return c\n"
    ),
    "dataclass": block(
        "from dataclasses import dataclass\n@dataclass(frozen=True)\nclass W:\n"
        "    life: float = 2.0\n" + HEAD + "W().life * current.life\n"
    ),
    "compute_reward": block(GOOD.replace("reward", "compute_reward")),
    "compute_reward without a fence": "Try:\n" + GOOD.replace("reward", "compute_reward") + "Done.",
}


@pytest.mark.parametrize("reply", REPLIES.values(), ids=REPLIES)
def test_a_reply_trains_what_its_author_meant(reply):
    with Shaper(extract(reply), Facts({"life": ""}), "test", strict=True) as shaper:
        rewards, _ = shaper.shape({"facts": np.array([[1.0]])}, {"facts": np.array([[3.0]])})
    assert rewards.tolist() == [6]


@pytest.mark.parametrize(
    "lead", ["Alternatively:", "A naive one would be:", "If you like, a better version:", ""]
)
def test_the_author_is_asked_which_of_two_rewards_it_means(lead):
    with pytest.raises(CodeError, match=r"2 different rewards\. Which"):
        extract(f"{block(GOOD)}{lead}{block(BAD)}")


def test_a_warning_alone_is_not_trained():
    with pytest.raises(CodeError, match="does not define"):
        extract(f"Avoid this:{block(BAD)}")
