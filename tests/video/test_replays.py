import json
import shutil
from concurrent.futures import Future
from dataclasses import replace

import pytest
from evaluation.toys import Always, Broken
from support import ROOT, cli, cli_json, need_program

import sparring
from sparring import InputError
from sparring.core.player import Forfeit
from sparring.evaluation.replays import open_replay, play_back, record
from sparring.storage import replay as stored
from sparring.workflows.watch import watch, watch_replay

NIM = f"py:{ROOT / 'examples' / 'own_game.py'}:Nim"


@pytest.fixture
def file(tmp_path):
    record("rps,rounds=5", "random", seed=2).save(path := tmp_path / "match.json")
    return path


def edited(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    return path


@pytest.mark.parametrize(
    ("game", "module"),
    [
        ("rps-w", "numpy"),
        ("evoman:all,start=random,edition=classic", "numpy"),
        ("evoman:5,enemy_mode=controlled", "numpy"),
        ("gym:CartPole-v1", "numpy"),
        ("openspiel:leduc_poker", "pyspiel"),
        ("pettingzoo:classic/connect_four-v3", "pygame"),
    ],
)
def test_a_replay_is_the_evaluation_s_match_and_tells_it_again(game, module, tmp_path):
    pytest.importorskip(module)
    result = sparring.evaluate(game, "random", seed=5, matches=6, warn=False)

    live = watch(game, "random", seed=5, match=5, out=tmp_path / "match.json")
    again = watch_replay(tmp_path / "match.json")

    assert again.match == live.match and again.text == live.text
    assert again.match.returns == result.results.returns[5].tolist()


def test_a_pokemon_battle_plays_back(tmp_path):
    pytest.importorskip("poke_env")
    need_program("node")

    live = watch("pokemon:gen9randombattle", "random", "bot:max-damage", out=tmp_path / "a.json")
    again = watch_replay(tmp_path / "a.json")

    assert again.match == live.match
    moves = [[line for line in w.text.splitlines() if "|move|" in line] for w in (live, again)]
    assert moves[0] == moves[1] != []


def test_both_kinds_of_microrts_replay_play_back_and_record_nothing(engine, tmp_path):
    folder = tmp_path / "recorded"
    game = f"microrts:8x8,noise=0.1,record={folder}"
    live = watch(game, "bot:light-rush", "bot:random-biased", out=tmp_path / "ours.json")
    (native,) = folder.iterdir()
    native = native.rename(tmp_path / "native.json")

    ours, theirs = watch_replay(tmp_path / "ours.json"), watch_replay(native)

    assert ours.match == live.match and not list(folder.iterdir())
    assert (theirs.match.stats, theirs.match.players) == (live.match.stats, live.match.players)
    orders = json.loads(native.read_text())["orders"]
    with pytest.raises(InputError, match="no longer reproduces"):
        watch_replay(edited(native, orders=orders[: len(orders) // 2]))


def test_a_microrts_replay_keeps_its_rules_and_needs_no_folder(engine, tmp_path):
    rules, folder = "microrts:8x8,fog=true,ticks=400", tmp_path / "strategies"
    record(f"microrts:8x8,record={folder}", "bot:worker-rush", "bot:passive")
    replay = record(f"{rules},replays={folder},blank=0,damage=1", "bot:passive", "bot:passive")
    shutil.rmtree(folder)

    assert play_back(replay).stats["ticks"] == 400


def test_a_bot_that_searches_by_the_clock_plays_back(engine):
    replay = record("microrts:8x8,ticks=30", "bot:naive-mcts", "random")

    assert play_back(replay).time_limit and {order[1] for order in replay.orders} == {0, 1}


class Quitter(sparring.Player):
    def act(self, turn):
        answer = Future()
        answer.set_exception(Forfeit())
        return [answer]


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize(("player", "outcome"), [(Broken(), None), (Quitter(), -1)])
def test_an_error_or_a_forfeit_plays_back(player, outcome, seat):
    replay = record("rps", player, seat=seat)

    played = play_back(replay)

    assert played.outcomes[seat] == outcome and played.error == replay.error


@pytest.mark.parametrize(
    ("game", "fault"),
    [
        ("rps,rounds=6", "goes on after its last action"),
        ("rps,rounds=4", "2 of its actions left"),
        ("evoman:2", "other seats"),
    ],
)
def test_other_rules_are_noticed(game, fault):
    with pytest.raises(InputError, match=f"no longer reproduces.*{fault}"):
        play_back(record("rps,rounds=5", Always(0), Always(0)), game)


def test_a_lost_match_that_goes_on_is_not_taken_for_a_forfeit():
    with pytest.raises(InputError, match="no longer reproduces"):
        play_back(record("rps,rounds=5", Always(0), Always(1)), "rps,rounds=6")


def test_a_changed_result_names_the_figure_and_the_versions():
    replay = replace(record("evoman:2", Always(9)), version="0")

    with pytest.raises(InputError, match=r"'enemy_life' is \d+, and was 7\. .*version 0"):
        play_back(replace(replay, stats=replay.stats | {"enemy_life": 7}))
    assert play_back(replay).stats == replay.stats  # Another version alone is no fault.


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 2, "actions": "elsewhere"}, "later sparring"),
        ({"kind": "run"}, "not a replay"),
        ({"seed": 3}, "checksum"),
        ({"actions": [[[0]], [[0], [1, 1]]]}, "'actions'"),
        ({"outcomes": [True, -1]}, "'outcomes'"),
        ({"returns": [0.0]}, "each seat"),
        ({"returns": [float("nan"), 0]}, "'returns'"),
        ({"returns": [0, 10**400]}, "'returns'"),
        ({"game": "rps\n"}, "'game'"),
        ({"version": "\x1b[2J"}, "'version'"),
    ],
)
def test_a_wrong_file_is_refused(changes, message, file):
    with pytest.raises(InputError, match=message):
        open_replay(edited(file, **changes))


def test_a_seed_of_any_size_is_kept(file):
    record("rps", "random", seed=2**70).save(file)
    assert open_replay(file).seed == 2**70


def test_no_field_of_any_type_gives_a_traceback(file):
    whole = json.loads(file.read_text())
    for key in whole:
        for value in (None, -1, 2**70, 0.5, "", [], [[], []], [None, None], {}, {"a": 1}):
            file.write_text(json.dumps(whole | {key: value}))
            try:
                watched = watch_replay(file)
            except InputError:
                continue
            assert watched.match.outcomes == whole["outcomes"]


def test_a_file_that_is_cut_short_or_too_large_is_refused(file, monkeypatch):
    replay, text = open_replay(file), file.read_text()
    for content, message in [
        (text[:90], "cut short"),
        ("", "cut short"),
        ("[" * 10**5, "not a replay"),
        (text + " " * 2**24, "too large"),
    ]:
        file.write_text(content)
        with pytest.raises(InputError, match=message):
            open_replay(file)
    monkeypatch.setattr(stored, "MAX_TEXT_BYTES", 100)
    with pytest.raises(InputError, match="too long"):
        replay.save(file)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_reads_the_same(encoding, file):
    replay, document = open_replay(file), json.loads(file.read_text())

    file.write_text(json.dumps(document, indent=2, sort_keys=True), encoding, newline="\r\n")

    assert open_replay(file) == replay


def test_a_game_s_name_may_hold_any_letter_or_space(file):
    replay = replace(open_replay(file), game="matrix:Pay\N{NARROW NO-BREAK SPACE}offs é.csv")

    replay.save(file)

    assert open_replay(file) == replay


@pytest.mark.parametrize("game", ["py:{0}/trap.py:Game", "PY:trap:Game", "gym:trap:CartPole-v1"])
def test_opening_a_replay_imports_no_code(game, file, tmp_path, monkeypatch):
    (tmp_path / "trap.py").write_text("open(__file__ + '.ran', 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    replace(open_replay(file), game=game.format(tmp_path)).save(file)

    with pytest.raises(InputError, match="--game"):
        watch_replay(file)

    assert not (tmp_path / "trap.py.ran").exists()


def test_your_own_game_plays_back_once_you_name_it(tmp_path):
    live = watch(NIM, "random", out=tmp_path / "nim.json")

    printed = cli_json("watch", tmp_path / "nim.json", "--game", NIM)

    assert printed["text"] == live.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rps"], "no player is named"),
        (["gone.json"], "Cannot read the replay"),
        (["match.json", "--seed", 1], "one fixed match"),
        (["match.json", "--out", "./match.json"], "an input"),
        (["rps", "random", "--scale", 0.5], "for videos"),
    ],
)
def test_arguments_that_do_not_go_together_are_refused(arguments, message, file):
    assert message in cli("watch", *arguments, status=2, cwd=file.parent).stderr
