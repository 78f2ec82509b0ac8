"""A payoff table is read as it is meant, or refused with the cause."""

import numpy as np
import pytest

import sparring
from sparring.games.matrix.payoffs import read_payoffs

RPS = [[0, -1, 1], [1, 0, -1], [-1, 1, 0]]
SMALL = [[1, 2], [3, 4]]
DILEMMA = [[[3, 3], [0, 5]], [[5, 0], [1, 1]]]
NFG = 'NFG 1 R "A \\"game\\" {1}" { "Ann" "Bob" }\n'


@pytest.fixture
def read(tmp_path):
    def read(text):
        (path := tmp_path / "table.txt").write_text(text, "utf-8")
        return read_payoffs(str(path))

    return read


@pytest.mark.parametrize(
    ("text", "rows", "columns", "values"),
    [
        ("price,low,high\n10,1,2\n20,3,4", "10 20", "low high", SMALL),
        ("quantity;enter;stay\n0,5;1;2\n1,5;3;4", "0,5 1,5", "enter stay", SMALL),
        ("price,10,20\nlow,1,2\nhigh,3,4", "low high", "10 20", SMALL),
        ("bid,1,2,3\n1,0,-1,1\n2,1,0,-1\n3,-1,1,0", "1 2 3", "1 2 3", RPS),
        ("fleet,5,10\n0,1,2\n50,3,4", "0 50", "5 10", SMALL),
        ("row\\col,7,3\n9,1,2\n4,3,4", "9 4", "7 3", SMALL),
        ("#,a,b\n1,1,2\n2,3,4", "1 2", "a b", SMALL),
        ("Unnamed: 0,0,1\n0,1,2\n1,3,4", "0 1", "0 1", SMALL),
        (",0,1\n0,1,2\n1,3,4", "0 1", "0 1", SMALL),
        (",-1,1\n-1,1,2\n1,3,4", "-1 1", "-1 1", SMALL),
        ("   0  1\n0  1  2\n1  3  4", "0 1", "0 1", SMALL),
        ('"V1" "V2"\n"1" 1 2\n"2" 3 4', "1 2", "V1 V2", SMALL),
        ("0,1\n1.0,2.0\n3.0,4.0", "0 1", "0 1", SMALL),
        ("| | a | b |\n|---|:-:|---|\n| e4 | 1 | 2 |\n| e5 | 3 | 4 |", "e4 e5", "a b", SMALL),
        ("rock,paper,scissors\n0,-1,1\n1,0,-1\n-1,1,0", "0 1 2", "rock paper scissors", RPS),
        ("hawk,dove,owl\n0,-1,1\n1,0,-1\n-1,1,0", "0 1 2", "hawk dove owl", RPS),
        ("left,middle,right\n1,2,3\n4,5,6", "0 1", "left middle right", [[1, 2, 3], [4, 5, 6]]),
        ("a,1,2\nb,3,4\nc,5,6", "a b c", "0 1", [*SMALL, [5, 6]]),
        ("a,1,2\nb,3,4\n\nSource: a textbook", "a b", "0 1", SMALL),
    ],
)
def test_labels_are_told_from_payoffs(read, text, rows, columns, values):
    table = read(text)
    assert table.actions == (tuple(rows.split()), tuple(columns.split()))
    assert table.values[..., 0].tolist() == (-table.values[..., 1]).tolist() == values


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("0,1\n1,0", [[0, 1], [1, 0]]),
        ("0,1,2\n-1,0,1\n-2,-1,0", [[0, 1, 2], [-1, 0, 1], [-2, -1, 0]]),
        ("0,1,2\n2,0,1\n1,2,0", [[0, 1, 2], [2, 0, 1], [1, 2, 0]]),
        ("1,2\n3,4\n5,6", [*SMALL, [5, 6]]),
        ("#1,9\n1,2\n# DIV/0!,5\n3,4\n#####", SMALL),
        ("1,2\n3,4\n# again\n1,2\n3,4", SMALL * 2),
        ("1,2\n\n3,4\n\n1,2\n\n3,4", SMALL * 2),
        ('"1,000",-5.5\n-5,"2,500"', [[1000, -5.5], [-5, 2500]]),
        ('"1,000",-5\n-5,"2,500,000"', [[1000, -5], [-5, 2500000]]),
        ("1.000;-5,5\n-5;2.500,5", [[1000, -5.5], [-5, 2500.5]]),
        ("1 000;-5\n-5;2\xa0500", [[1000, -5], [-5, 2500]]),
        ("1'000,-5\n-5,2'500", [[1000, -5], [-5, 2500]]),
        ("1,125;-5\n-5;2", [[1.125, -5], [-5, 2]]),
        ("1.000,-5\n-5,2.500", [[1, -5], [-5, 2.5]]),
        ("0,5;1,5\n2,5;3,0", [[0.5, 1.5], [2.5, 3]]),
        ("$1.00,-$2.00\n$3.00,$4.00", [[1, -2], [3, 4]]),
        ("1-,2\n3,\uff0d\uff14\uff0e\uff15", [[-1, 2], [3, -4.5]]),
        (',a,b\n"go\nup",1,2\ndown,3,4', SMALL),
        ("[[1, 2], [3, 4]]", SMALL),
        ("[[1. 2.]\n [3. 4.]]", SMALL),
        ("A = np.array([[1, 2],  # up\n  [3, 4]], dtype=float)", SMALL),
        ("[1 2; 3 4]", SMALL),
        ("[1, 2],\n[3, 4]", SMALL),
    ],
)
def test_numbers_keep_their_values(read, text, values):
    table = read(text).values
    assert table[..., 0].tolist() == (-table[..., 1]).tolist() == values


@pytest.mark.parametrize(
    "text",
    [
        "(3, 3),(0, 5)\n(5, 0),(1, 1)",
        "c (3,3)   (0,5)\nd (5,0)   (1,1)",
        "(3,3) (0,5)\n(5,0) (1,1)",
        "[3,3],[0,5]\n[5,0],[1,1]",
        "(6/2, 3);(0, 5)\n(5, 0);(1, 1)",
        '"3,3","0,5"\n"5,0","1,1"',
        "3, 3\t0, 5\n5, 0\t1, 1",
        "| | c | d |\n|--|--|--|\n| c | 3, 3 | 0, 5 |\n| d | 5, 0 | 1, 1 |",
        "0,1\n3/3,0/5\n5/0,1/1",
        "wait,c,d\n7,3/3,0/5\n2,5/0,1/1",
        "[[(3, 3), (0, 5)], [(5, 0), (1, 1)]]",
        "[[3, 0],\n [5, 1]]\n[[3, 5],\n [0, 1]]",
        "A = [[3, 0], [5, 1]]\nB = [[3, 5], [0, 1]]",
        "(array([[3, 0], [5, 1]]), array([[3, 5], [0, 1]]))",
        '{"row": [[3, 0], [5, 1]], "column": [[3, 5], [0, 1]]}',
        "Row player\n3,0\n5,1\nColumn player\n3,5\n0,1",
        "Row player\n3 0\n5 1\n\nColumn player\n3 5\n0 1",
        "# player 1\n3 0\n5 1\n\n# player 2\n3 5\n0 1",
        "Ann\n,c,d\nc,3,0\nd,5,1\n\nBob\n,c,d\nc,3,5\nd,0,1",
        NFG + "{ 2 2 }\n\n3 3 5 0 0 5 1 1",
    ],
)
def test_both_seats_payoffs_are_read_from_pairs_or_two_tables(read, text):
    assert read(text).values.tolist() == DILEMMA


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1,2\n0,-1,1\n1,0,-1\n-1,1,0", "line 1: are 0, 1, 2 the columns' numbers or payoffs"),
        ("0,1\n1,-1\n-1,1", "columns' numbers"),
        ("1,2,3\n0,-1,1\n1,0,-1\n-1,1,0", "columns' numbers"),
        ("0,0,-1,1\n1,1,0,-1\n2,-1,1,0", "rows' numbers"),
        ("heat,enter,stay\n10,1,2\n20,3,4", "'10', below 'heat', a label or a payoff"),
        ("bid,1,2\nlow,1,2\nhigh,3,4", "'bid' an action, or the heading"),
        ("low,high,price\n1,2,10\n3,4,20", "column 3, with '10', seems to hold names"),
        ("a,b,\n1,2,up\n3,4,down", "column 3, with 'up', seems to hold names"),
        ("n,A,B\n1,1,2\n2,3,4", "a label or a payoff"),
        ("3;3,0;5\n5;0,1;1", "commas or its semicolons"),
        ("[[3/3, 0/5], [5/2, 1/1]]", "'3/3' could mean two things"),
        ("me,you,payoff\n0,0,1\n0,1,-1\n1,0,-1\n1,1,1", "a line for each joint action"),
        ('a,"1,000",-5\nb,-5,"2,500"', "line 1: is '1,000' 1000 or 1\\?"),
        ("1,500\t-5\n-5\t2", "1500 or 1.5"),
        ("1.000;-5\n-5;2.500", "1000 or 1\\?"),
        ("1,000,-5\n-5,2,500", "'000' looks like the end of a number"),
        ("1 200;3 400\n5 600;7 800", "one number or a pair"),
        ('"0,5","1,5"\n"2,5","3,5"', "one number or a pair"),
        ("3,3\t0,5\n5,0\t1,1", "one number or a pair"),
        ("#DIV/0!,-1,1\n1,0,-1\n-1,1,0", "line 1, cell 1: '#DIV/0!'"),
        ("0,-1,1\n#N/A,0,-1\n-1,1,0", "line 2, cell 1: '#N/A'"),
        ("0;-1;1\n1;0;-1\n#WERT!;1;0", "line 3, cell 1: '#WERT!'"),
        ("#REF!,#REF!\n1,2\n3,4", "'#REF!'"),
        ("#### -1\n1 2\n3 4", "'####'"),
        ("Err:502,1,2\n1,0,-1\n2,1,0", "'Err:502'"),
        ("N/A,1,2\n1,0,-1\n2,1,0", "'N/A' is not a payoff"),
        ("O,-1,1\n1,0,-1\n-1,1,0", "'O' is not a payoff"),
        (",-1,1\n1,0,-1\n-1,1,0", "a missing payoff"),
        ("1,,3\n4,5,6", "an empty cell"),
        ("a,1,2\nb\nc,3,4", "line 2: 'b' has no payoffs"),
        ("a,1,2\nb,3,4\nc", "line 3: 'c' has no payoffs"),
        ("1/2,-1/3\n-1/4,1/2", "fractions or pairs"),
        ("1/4,2/4\n3/4,1/4", "fractions or pairs"),
        ("1/2,0\n-1,1/3", "fractions as decimals"),
        (",c,d\nc,03-Mar,0/5\nd,5/0,01-Jan", "'03-Mar' is a date"),
        (",a,b,Row min\nx,1,2,1\ny,3,4,3", "become an action"),
        (",a,b\nx,1,2\ny,3,4\nAll,4,6", "become an action"),
        ("3,0\n5,1\n\n3,5\n0,1", "line 3: does a second table begin here"),
        ("B = [[3, 5], [0, 1]]\nA = [[3, 0], [5, 1]]", "column seat's table first"),
        ("[[1, 2]]\n[[1], [2]]", "same rows and columns"),
        ("[[1, 2]]\n" * 3, "3 tables"),
        ("[[[3, 3], [0, 5]], [[5, 0], [1, 1]]]", "pairs or a table for each seat"),
        ("[[1, 2], [3]]", "different lengths"),
        ("[[1, ..., 2], [3, ..., 4]]", "'...' is not a payoff"),
        ("[[1, 2], [3, 4", "inside a bracket"),
        ('NFG 1 R "" { "a" "b" "c" } { 1 1 1 } 1 2 3', "3 player"),
        ('EFG 2 R "" { "a" "b" }', "game tree"),
        (NFG + "{ 2 2 } 1 2 3", "ends where a payoff should be"),
        (NFG + "{ 1 1 } 1 2 3", "line 2: '3' is where the end"),
        (NFG + "{ 1 1 } 1/0 2", "'1/0' is where a payoff"),
        (NFG + "{ 1 300 }", "1 to 256 actions"),
        (NFG + '{ 1 1 } { { "" 1, 2 } } 2', "'2' is where an outcome's number"),
    ],
)
def test_a_table_that_is_damaged_or_could_mean_two_things_is_refused(read, text, message):
    with pytest.raises(sparring.InputError, match=message):
        read(text)


def test_the_advice_of_a_refusal_works(read):
    assert read("0.0,1,2\n0,-1,1\n1,0,-1\n-1,1,0").values[..., 0].tolist() == [[0, 1, 2], *RPS]
    assert read("0.0,0,-1,1\n1,1,0,-1\n2,-1,1,0").values.shape == (3, 4, 2)
    assert read("(1, 2),(-1, 3)").values.tolist() == [[[1, 2], [-1, 3]]]
    assert read(",enter,stay\n10,1,2\n20,3,4").values[..., 0].tolist() == SMALL


@pytest.mark.parametrize(
    "body",
    [
        "1 -1/2 0 0 3 4 1 -1/2 .5 6e1 7 8",
        '"A comment"\n{\n{ "x" 1, -1/2 }\n{ "" 3, 4 }\n{ "" .5 6e1 }\n{ "" 7, 8 }\n}\n1 0 2 1 3 4',
    ],
)
def test_gambit_lists_the_first_players_strategies_fastest(read, body):
    table = read(NFG + '{ { "up" "down" }\n{ "a" "b c" "d" } }\n' + body)
    assert table.actions == (("up", "down"), ("a", "b c", "d"))
    assert table.values.tolist() == [[[1, -0.5], [3, 4], [0.5, 60]], [[0, 0], [1, -0.5], [7, 8]]]


def test_each_seat_is_paid_from_its_own_table(tmp_path):
    (path := tmp_path / "both.txt").write_text("[[1, 2, 3],\n [4, 5, 6]]\n[[7, 8, 9],\n [0, 1, 2]]")
    match = sparring.rollout(f"matrix:{path},rounds=1", "random,actions=0", "random,actions=2")
    assert list(match.returns) == [3, 9]


def test_no_random_table_is_misread_in_any_common_form(read):
    random, refused = np.random.default_rng(0), 0
    for _ in range(60):
        table = random.integers(-9, 10, random.integers(2, 6, 2))
        rows = [",".join(map(str, row)) for row in table]
        header = ",".join(map(str, range(table.shape[1])))
        indexed = [f",{header}", *(f"{i},{row}" for i, row in enumerate(rows))]
        for text in (*map("\n".join, (rows, indexed, [header, *rows])), str(table), repr(table)):
            try:
                assert read(text).values[..., 0].tolist() == table.tolist()
            except sparring.InputError:
                refused += 1
                assert text.startswith(header)
    assert refused >= 60
