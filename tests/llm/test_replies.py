"""Reading replies, and writing prompts."""

import pytest

from sparring import InputError
from sparring.players.llm.prompt import Prompt
from sparring.players.llm.replies import read_move

HANDS = dict(enumerate(["rock", "paper", "scissors"]))
BATTLE = {0: "Surf", 1: "U-turn", 2: "Thunder", 3: "Thunder Wave", 4: "terastallize and Surf"}
BATTLE |= {9: "switch to Lapras", 10: "switch to Mr. Mime"}
BUTTONS = {1: "left", 3: "jump", 4: "left+jump"}


@pytest.mark.parametrize(
    ("reply", "move"),
    [
        ("paper", 1),
        ("  **Paper.**\n", 1),
        ("1", 1),
        ("1: paper", 1),
        ("2: paper", 1),
        ('{"move": "paper"}', 1),
        ('{"action": 1}', 1),
        ('```json\n{"why": "it beats rock", "move": "paper"}\n```', 1),
        ("{'move': 'paper'}", 1),
        ('{"move": "pap\\u0065r"}', 1),
        ("They played rock, so scissors is bad.\n\nMove: paper", 1),
        ("**Answer:** paper, since it beats rock", 1),
        ("Rock? Scissors? <answer>paper</answer>", 1),
        ("Not rock but \\boxed{\\text{paper}}", 1),
        ("They like rock, so I'll play paper.", 1),
        ("<think>Move: rock</think>\npaper", 1),
        ("Paper\n\nIt beats rock.", 1),
        ("Rock loses here, and so do scissors.\npaper", 1),
        ("Well, paper seems wise", 1),
        ("Not rock. Paper!", 1),
        ("", None),
        ("...", None),
        ("lizard", None),
        ("3", None),
        ("-1", None),
        ("rocket", None),
        ("rock or paper", None),
        ("Move: rock or paper", None),
        ("Don't play rock", None),
        ('{"why": "rock is bad", "move": "lizard"}', None),
        ("<think>I choose rock", None),
    ],
)
def test_a_reply_is_read_in_any_form_and_never_guessed(reply, move):
    assert read_move(reply, HANDS) == move


@pytest.mark.parametrize(
    ("reply", "moves", "move"),
    [
        ("u turn", BATTLE, 1),
        ("Surf", BATTLE, 0),
        ("Thunder Wave is best", BATTLE, 3),
        ("Best to terastallize and Surf now", BATTLE, 4),
        ("Lapras", BATTLE, 9),
        ("I choose switch to Mr. Mime", BATTLE, 10),
        ("switch to Pikachu", BATTLE, None),
        ("jump + left", BUTTONS, 4),
        ("jump", BUTTONS, 3),
        ("1", {0: "1", 1: "2"}, 0),
        ("0", {0: "1", 1: "2"}, None),
        ("-1", {0: "1", 1: "-1"}, 1),
        ("x(1, 0)", {1: "x(0,1)", 3: "x(1,0)"}, 3),
        ("x(1,0)", {1: "x(0,1)", 2: "x(0,2)"}, None),
        ("bxc3", {0: "Bxc3", 1: "bxc3"}, 1),
        ("BXC3", {0: "Bxc3", 1: "bxc3"}, None),
    ],
)
def test_names_that_resemble_each_other_are_told_apart(reply, moves, move):
    assert read_move(reply, moves) == move


@pytest.mark.parametrize(
    ("reply", "move"),
    [
        ("Surf", 0),
        ('{"move": "Surf", "why": "bec', 0),
        ("Move: Surf\nBecause it", 0),
        ("Thunder", None),
        ("Move: Thunder", None),
        ('{"move": "Thunder', None),
        ("Let me see whether Surf", None),
    ],
)
def test_a_cut_off_reply_counts_only_if_its_answer_is_whole(reply, move):
    assert read_move(reply, BATTLE, cut_off=True) == move


@pytest.mark.parametrize("saved", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_prompt_file_replaces_the_prompt(tmp_path, saved):
    text = 'Play {game}.\r\n---\r\n{State} \r\n{moves}\t\r\nSay\xa0{"move": "NAME"}.\r\n'
    (path := tmp_path / "prompt.txt").write_bytes(text.encode(saved))

    messages = Prompt(str(path)).messages("rps", "", "It is {moves}.", {0: "rock"}, [])

    assert messages == [
        {"role": "system", "content": "Play rps."},
        {"role": "user", "content": 'It is {moves}.\n0: rock\nSay {"move": "NAME"}.'},
    ]


@pytest.mark.parametrize(("text", "said"), [("{stat}", "Did you mean state"), ("\n", "is empty")])
def test_a_faulty_prompt_file_is_refused(tmp_path, text, said):
    (path := tmp_path / "prompt.txt").write_text(text)
    with pytest.raises(InputError, match=said):
        Prompt(str(path))
