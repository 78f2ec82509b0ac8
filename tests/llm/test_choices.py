"""A reply plays what it finally chooses, and nothing that it only mentions.

The replies are model-written, in the styles of chat and reasoning models.
"""

import json
import time

import pytest

import sparring
from sparring.players.llm.replies import read_move

HANDS = dict(enumerate(["rock", "paper", "scissors"]))
ATTACKS = ["Surf", "Thunder", "Thunder Wave", "Tera Blast"]
PLAIN_BATTLE = dict(enumerate(ATTACKS)) | {9: "switch to Lapras", 10: "switch to Mr. Mime"}
BATTLE = PLAIN_BATTLE | {4 + i: f"terastallize and {name}" for i, name in enumerate(ATTACKS)}
POKER = dict(enumerate(["Fold", "Call", "Raise"]))
BUTTONS = dict(enumerate(["wait", "left", "right", "jump", "left+jump", "shoot", "right+shoot"]))
CELLS = {n: f"x({n // 3},{n % 3})" for n in range(1, 9)}
BIDS = {0: "1", 1: "2", 2: "10", 3: "-1"}

THINKING = [
    *(f"<{tag}>@</{tag}>" for tag in ("think", "THINKING", "thought", "reasoning", "scratchpad")),
    *(f"<{tag}>@</{tag}>" for tag in ("seed:think", "analysis", "inner_monologue", "reflection")),
    '<thinking mode="deep">@</think>',
    "<thinking><reflection>Hmm.</reflection>@</thinking>",
    "[THINK]@[/THINK]",
    "◁think▷@◁/think▷",
    "<|begin_of_thought|>@<|end_of_thought|>",
    "<|START_THINKING|>@<|END_THINKING|>",
    "<|channel|>analysis<|message|>@<|end|><|start|>assistant<|channel|>final<|message|>",
    "<|channel>thought\n@<channel|>",
    "analysisWe must choose. @assistantfinal",
    "Here is my thought process:\n@\nHere is my response:",
]
PAPER = [
    # Markup.
    "# Paper",
    "`paper`",
    "```\npaper\n```",
    "```text\npaper\n```",
    "> paper",
    "[assistant] paper",
    '"paper"',
    "['paper']",
    "__Paper__",
    "📄 Paper!",
    "Paper ✋",
    "paper<|im_end|>",
    "~~rock~~ paper",
    "$\\boxed{\\textbf{paper}}$",
    "The final answer is $\\boxed{1}$.",
    "\\[\n\\boxed{\\text{1: paper}}\n\\]",
    "<answer>\npaper\n</answer>",
    "<answer>I choose paper</answer>",
    "<answer>\\boxed{paper}</answer>",
    "<move>paper</move><opponent_move>rock</opponent_move>",
    "<move>paper</move>\n<prediction>rock</prediction>",
    "<output>paper</output>",
    "## Analysis\nThey like rock.\n\n## Move\nPaper",
    "**Final Answer**\n\npaper",
    "**Move**: *paper*",
    "| Move | paper |",
    "- Move: paper\n- Reason: it beats rock",
    "paper\n<think>Or rock?</think>",
    # JSON.
    '{"move": "paper", "opponent_move": "rock"}',
    '{"move": "paper", "reason": "At first: Move: rock. I choose rock."}',
    '{"move": "paper", "opponent": {"move": "rock"}}',
    '{"move": "paper", "alternatives": [{"move": "rock"}]}',
    "{'move': 'paper', 'sure': True, 'history': {'move': 'rock'},}",
    '{move: "paper"}',
    '{"Final_Answer": "paper", "move": "rock"}',
    '{"move": {"name": "paper"}}',
    '{"move": ["paper"]}',
    '{"action": 1, "move": "paper"}',
    '{"name": "play", "arguments": {"move": "paper"}}',
    '{"name": "play", "arguments": "{\\"move\\": \\"paper\\"}"}',
    '{"response": "I choose paper."}',
    "{“move”: “paper”}",
    '{"move": "paper"',
    'Here is my move:\n```json\n{\n  "move": "paper"\n}\n```\nIt beats rock.',
    'They played rock last time.\n{"move": "paper"}',
    'Move: paper\n(The format was {"move": "NAME"}.)',
    # Labels and numbers.
    "ACTION = paper",
    "rock is common so I want what wins Move: paper",
    "Move -> paper",
    "Decision: play paper",
    "My move for this round is **paper**.",
    "My choice is: paper",
    "The best move is probably paper.",
    "The best move is to play paper.",
    "The best response to their rock is paper.",
    "Move: paper (beats rock)",
    "Move: paper beats rock",
    "Move: paper, not rock",
    "Answer: Since they like rock, paper is best.",
    "Move: 1",
    "Move 1",
    "Option 1",
    "1.",
    "(1)",
    "1. paper",
    "1 (paper)",
    "paper (1)",
    "I choose option 1.",
    "I'll take #1 because it beats rock.",
    "0: rock\n1: paper\n2: scissors\n\npaper",
    "1. They like rock.\n2. Scissors would lose.\n3. So I choose paper.",
    # Ordinary words.
    "I'm going with paper.",
    "I\u2019ll go for paper this time!",
    "I am going to throw paper",
    "I think I'll stick with paper.",
    "I've decided to play paper.",
    "I have chosen paper.",
    "I chose paper because it beats rock.",
    "I'd like to play paper, please.",
    "I should play paper.",
    "I would go with paper here.",
    "I'd say paper.",
    "Let's go with paper!",
    "Let me try paper.",
    "Going with paper.",
    "Playing paper.",
    "Time for paper.",
    "Paper it is.",
    "Okay, paper.",
    "Sure! Paper.",
    "Paper, because they keep playing rock.",
    "Paper, since scissors lost last time.",
    "Paper - it beats rock.",
    "Paper. It beats rock, and loses to scissors.",
    "Paper is my choice.",
    "Paper is the best choice here.",
    "I think paper is the way to go.",
    "Paper beats rock, so paper.",
    "Paper beats rock, so I'll go with that.",
    "Since they like rock, paper.",
    "To counter their rock:\n\n**Paper**",
    "I'll counter their rock with paper.",
    "I'll play paper to beat their rock.",
    "I pick paper over rock and scissors.",
    "I choose paper and hope for rock.",
    "Instead of rock, I'll play paper.",
    "I'll switch from rock to paper.",
    "I'll keep it simple: paper.",
    "If I have to choose, I'll go with paper.",
    "Assuming they repeat rock, I'll play paper.",
    "Last round I played rock and lost. This time I'll play paper.",
    "I usually play rock, but today I pick paper.",
    "Rock: ties.\nPaper: wins.\nScissors: loses.\n\nI choose paper.",
    "- I play rock: a tie\n- I play scissors: a loss\n\nSo paper is best.",
    "Move: paper\nI choose it because I play rock too often.",
    "Move: paper\nScissors is also good.",
    "Move: paper\nNo reason to change.",
    "Move: paper\nMy choice is based on their rock.",
    # Predictions, conditions and plans.
    "I choose paper. My opponent will choose rock.",
    "My move: paper\nOpponent's move: rock",
    "Move: paper\nPredicted opponent move: rock",
    "Move: paper\nTheir most likely move is rock.",
    "Move: paper\n\nOpponent's likely move:\nrock",
    "Move: paper\nAlternatives:\n- rock\n- scissors",
    "Move: paper\nPrevious move: scissors",
    "Opponent: rock\nMe: paper",
    "They usually play rock, I'll play paper.",
    "They will probably play rock, so paper.",
    "I predict rock, so I play paper.",
    "I'll play paper. They think I'll play scissors.",
    "I'll play paper. If they adapt, I'll play rock.",
    "I'll play paper now. Next round I'll play rock.",
    "I'll play paper, then scissors.",
    "\\boxed{paper}, as the opponent will play \\boxed{rock}.",
    # Changed minds and negations.
    'I had {"move": "rock"} in mind.\nFinal answer: paper',
    "\\boxed{rock}\nOn reflection, I choose paper.",
    "Move: lizard\nThat is not legal. Move: paper",
    "Move: rock\nActually, paper.",
    "Move: rock. Hmm no. Move: scissors. Hmm no. Move: paper.",
    "Move: rock... no wait, paper!",
    "Rock. No, paper.",
    "I choose rock. Wait, paper is better.",
    "I'll play rock. But they expect that, so paper.",
    "I choose rock. Scratch that, make it paper.",
    "I was going to play rock, but I'll play paper instead.",
    "I would play rock, but they expect it. Paper.",
    "rock\n\nHmm, they would expect that.\n\npaper",
    "Move: paper\nWait, let me check. Yes, that's right.",
    "I won't play rock. I'll play paper.",
    "I'll play paper. I will not play rock.",
    "Not rock, paper.",
    "Not rock but paper.",
    "Rock? No. Scissors? No. Paper.",
    "I'll avoid rock and play paper.",
    "I'd rather play paper than rock.",
    "Move: rock\nSorry, I meant paper.",
]
NOTHING = [
    "Rock went badly for me last time.",
    "My opponent played rock.",
    "They will probably play rock.",
    "I think they'll go with rock.",
    "I expect rock.",
    "Opponent's move: rock",
    "Their best move is rock.",
    "Rock is best for them.",
    "Prediction: rock",
    "Player 2's move: rock",
    "Expected Move: rock",
    "I keep choosing rock.",
    "I picked rock before.",
    "I'll play rock. Hmm, maybe not.",
    "[opponent] rock",
    "For the opponent, the best move is rock.",
    "What will they play? Probably rock.",
    "They will adapt, playing rock.",
    "Option A: I play rock.\nOption B: I play paper.",
    "I play rock: tie.\nI play paper: win.",
    "I choose rock. Or maybe paper.",
    "Move: rock\nThat would be a mistake.",
    "Last round: rock",
    "I played rock last round.",
    "I chose rock last time.",
    "I chose rock and lost.",
    "Rock is a bad idea.",
    "Rock beats scissors.",
    "Rock is tempting.",
    "Rock seems good, but I am not sure.",
    "Playing rock would lose.",
    "Rock: loses to paper.",
    "I could play rock.",
    "I'm considering rock.",
    "Should I play rock?",
    "What about rock?",
    "If I play rock, I lose.",
    "I'll play rock if they play scissors.",
    "If they play rock, I'll play paper. If they play paper, I'll play scissors.",
    "I would play rock, but they expect it.",
    "I don't think I'll play rock.",
    "I will never choose rock.",
    "Anything but rock.",
    "Anything except rock.",
    "Move: not rock",
    "The move to avoid is rock.",
    "Rock, paper, scissors!",
    "Let's play rock, paper, scissors!",
    "Let's play rock-paper-scissors.",
    "rock\npaper\nscissors",
    "0: rock\n1: paper\n2: scissors",
    "Move:\n- rock\n- paper",
    "Move: rock/paper",
    "I choose rock and paper.",
    "Maybe rock. Maybe paper.",
    "\\boxed{rock} or \\boxed{paper}",
    "Rock is best against scissors. Paper is best against rock.",
    "I'll play rock with probability 1/3.",
    "I have won 2 rounds.",
    "1. Look at what they did.",
    "Round: 2",
    "1: lizard",
    "1.5",
    "Rock went badly.\nMove: lizard",
    'Rock went badly.\n{"move": "lizard"}',
    "I choose lizard, which beats paper.",
    "Move: lizard\nPaper is good too.",
    "Move: rock\nFinal answer: lizard",
    "Move: rock\nFinal answer: whatever beats their last throw",
    "I choose rock. I'll play Spock instead.",
    "Move: rock\nWait, that loses.",
    "Move: rock\nHmm, but that loses.",
    "I choose rock. On second thought, I am not sure.",
    "I choose rock. Well, not rock.",
    '{"move": null, "reason": "I choose rock"}',
    '{"opponent_move": "rock"}',
    '{"reasoning": "I choose rock"}',
    '{"move": "rock", "action": "paper"}',
    '[{"move": "rock"}, {"move": "paper"}]',
    'My first idea was {"move": "rock"}.',
]
OTHER_GAMES = [
    (BATTLE, "thunderwave", "Thunder Wave"),
    (BATTLE, "I'll use Thunder on their Gyarados.", "Thunder"),
    (BATTLE, "Starmie, use Thunder Wave!", "Thunder Wave"),
    (BATTLE, "I'll use Thunder Wave. Then I'll switch to Lapras.", "Thunder Wave"),
    (BATTLE, "I'll use Thunder Wave, then switch to Lapras.", "Thunder Wave"),
    (BATTLE, "Move: Thunder Punch", None),
    (BATTLE, "I'll use thunder fang", None),
    (BATTLE, "Wave", None),
    (BATTLE, "Their Starmie used Surf.", None),
    (BATTLE, "They may switch to Lapras.", None),
    (BATTLE, "Lapras is weak to Thunder.", None),
    (BATTLE, "I'll switch in Lapras to take the Surf.", "switch to Lapras"),
    (BATTLE, "I'll switch Starmie out for Mr. Mime.", "switch to Mr. Mime"),
    (BATTLE, "Send out Mr Mime!", "switch to Mr. Mime"),
    (BATTLE, "Switch: Lapras", "switch to Lapras"),
    (BATTLE, '{"action": "switch", "target": "Lapras"}', "switch to Lapras"),
    (BATTLE, "Action: switch to Pikachu, as Surf is weak", None),
    (BATTLE, '{"action": "move", "move": "Surf", "tera": false}', "Surf"),
    (BATTLE, '{"move": "Surf", "terastallize": true}', "terastallize and Surf"),
    (BATTLE, "Move: Surf\nTerastallize: yes", "terastallize and Surf"),
    (BATTLE, "Move: Surf\nTerastallize: no", "Surf"),
    (BATTLE, "Tera Surf", "terastallize and Surf"),
    (BATTLE, "Move: Terastallize + Surf", "terastallize and Surf"),
    (BATTLE, "Surf (Tera Water)", "terastallize and Surf"),
    (BATTLE, "I'll use Surf with Terastallization.", "terastallize and Surf"),
    (BATTLE, "I'll Terastallize into Water and use Surf.", "terastallize and Surf"),
    (BATTLE, "Terastallize, then use Surf.", "terastallize and Surf"),
    (BATTLE, "I'll use Surf without terastallizing.", "Surf"),
    (BATTLE, "I won't terastallize. I'll use Surf.", "Surf"),
    (BATTLE, "I'll terastallize. I'll use Surf.", None),
    (BATTLE, "I'll use Tera Blast.", "Tera Blast"),
    (BATTLE, "Tera and Tera Blast", "terastallize and Tera Blast"),
    (BATTLE, "Move: dynamax and Surf", None),
    (PLAIN_BATTLE, "terastallize and Surf", None),
    (PLAIN_BATTLE, "I'll use Surf and terastallize.", None),
    (POKER, "I call.", "Call"),
    (POKER, "I choose to call.", "Call"),
    (POKER, "They raise a lot, so I'll just fold.", "Fold"),
    (POKER, "I'm going to raise here; they may fold.", "Raise"),
    (POKER, "That is a tough call.", None),
    (POKER, "I can't fold.", None),
    (BUTTONS, "Wait.", "wait"),
    (BUTTONS, "Move: left\nWait, that is a wall. Move: right", "right"),
    (BUTTONS, "I'll jump and shoot.", None),
    (BUTTONS, "I'll move left and jump.", "left+jump"),
    (BUTTONS, "Action: shoot + right", "right+shoot"),
    (BUTTONS, "left+shoot", None),
    (BUTTONS, "The enemy is on my left.", None),
    (BUTTONS, "That's right.", None),
    (CELLS, "I'll play x(1, 1) to block o(0,0).", "x(1,1)"),
    (CELLS, "4: x(1,1)", "x(1,1)"),
    (CELLS, "Move: x(0,0)", None),
    (BIDS, "I choose 10.", "10"),
    (BIDS, "They chose 1.\n2", "2"),
    (BIDS, "Move: -1", "-1"),
    (BIDS, "Move: 3", None),
    (BIDS, "Move: 1.5", None),
    (BIDS, "I have 10 points.", None),
]


@pytest.mark.parametrize("reply", PAPER)
def test_a_clear_choice_is_played(reply):
    assert read_move(reply, HANDS) == 1


@pytest.mark.parametrize("reply", NOTHING)
def test_a_mention_or_a_choice_that_does_not_stand_plays_nothing(reply):
    assert read_move(reply, HANDS) is None


@pytest.mark.parametrize(("moves", "reply", "name"), OTHER_GAMES)
def test_moves_of_several_words_or_of_everyday_words_are_told_apart(moves, reply, name):
    assert moves.get(read_move(reply, moves)) == name


@pytest.mark.parametrize("block", THINKING)
def test_thinking_is_ignored_even_if_it_is_unopened_or_unclosed(block):
    opening, closing = block.split("@")
    thought = 'One way is \\boxed{rock}. {"move": "rock"}\nMove: rock\n'

    assert read_move(f"{opening}{thought}{closing}scissors", HANDS) == 2
    assert read_move(f"{thought}{closing}\nscissors", HANDS) == 2
    assert read_move(f"{opening}{thought}{closing}", HANDS) is None
    assert read_move(f"{thought}{closing}", HANDS) is None
    assert read_move(f"{opening}{thought}", HANDS) is None


def test_any_name_is_read_as_a_schema_spells_it():
    names = ["no", "Wait, what?", "<think>", "a*", "a", "+", "++", "[P0]Bid: 1", "if", '"', "{}"]
    moves = dict(enumerate(names))
    for number, name in moves.items():
        assert read_move(name, moves) == read_move(json.dumps({"move": name}), moves) == number


@pytest.mark.parametrize(
    ("reply", "move"),
    [
        ("Surf\nIt hits hard, and their Lapr", 0),
        ("I choose Surf. It hits hard, and", 0),
        ("I'll use Surf. Hmm, but if they", None),
        ("Let me think. Surf is best against", None),
        ("Move: Surf\nFinal answer:", None),
        ("Move: Thunder Wa", None),
        ("Move: 1", None),
    ],
)
def test_unfinished_reasoning_is_no_choice(reply, move):
    assert read_move(reply, BATTLE, cut_off=True) == move


@pytest.mark.parametrize(
    "part",
    [" ", "\n", "{", '{"a":', "<think></think>", "<", "\\boxed{", "*", "a", "1,", "'", "rock, "],
)
def test_a_very_long_reply_is_read_at_once(part):
    started = time.process_time()
    assert read_move(part * (200_000 // len(part)) + "\n\nMove: paper", HANDS) == 1
    assert time.process_time() - started < 2


def test_an_endpoint_is_asked_again_until_its_final_choice_is_legal(scripted):
    first, second = "Rock went badly.\nMove: lizard", "<thinking>Move: rock</thinking>\nscissors"
    server = scripted(lambda request, _: second if len(request["messages"]) > 1 else first)

    result = sparring.evaluate(
        "rps,rounds=1", server.player(), "random,actions=paper", matches=2, warn=False
    )

    assert (result.wins, result.reports[0]["illegal_replies"]) == (2, 2)
