"""`sparring openenv`, through OpenEnv's own clients."""

import asyncio
import contextlib
import http.client
import json
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.error
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import llm_servers
import psutil
import pytest
import support
from llm_servers import HOST, Raw, call
from manual.pages import PAGES, blocks, commands
from openenv.core import GenericEnvClient
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import sparring
from sparring.interop.openenv import matches, server
from sparring.interop.openenv.matches import ARENA_SEED, SharedArena
from sparring.support.errors import Failure, InputError

ROCK = "random,actions=0"


class Served:
    """The server in this process, where a test can see what it holds."""

    def __init__(self, stack, *names, **settings):
        self.stack, self.shared, stop = stack, SharedArena(*names, **settings), threading.Event()
        listener = stack.enter_context(server.listen(HOST, 0))
        self.url = server.url_of(listener)
        pool = stack.enter_context(ThreadPoolExecutor(1))
        self.serving = pool.submit(server.serve, self.shared, listener, stop.is_set)
        stack.callback(self.shared.changed.set)
        stack.callback(stop.set)

    def client(self):
        return self.stack.enter_context(GenericEnvClient(base_url=self.url).sync())

    def socket(self, **options):
        return connect(self.url.replace("http", "ws") + "/ws", proxy=None, **options)


@pytest.fixture
def serve():
    with contextlib.ExitStack() as stack:
        yield lambda *names, **settings: Served(stack, *names, **settings)


def play(client, seed, reply):
    """Return every result of a match, in which `reply(observation)` stands for the model."""
    results = [client.reset(seed=seed)]
    while not results[-1].done:
        results.append(client.step({"text": reply(results[-1].observation)}))
    return results


def first_move(observation):
    return f"I'll go with {observation['legal_moves'][0]}."


def soon(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def command(game, **options):
    """Run the command in this process, up to its error."""
    from sparring.cli import openenv

    openenv.command(game, **{"port": 0} | options)


@pytest.mark.parametrize("game", ["rps-w,rounds=6", "openspiel:leduc_poker"])
def test_a_client_gets_the_prompts_and_results_of_an_llm_player(game, serve, scripted):
    def reply(messages):  # Each decision takes a second try.
        listed = llm_servers.offered({"messages": messages})
        return f"<think>{listed[0]}?</think>Move: {listed[-1]}" if messages[1:] else "Hm."

    player = scripted(lambda request, number: reply(request["messages"])).player(
        transcripts="llm.jsonl"
    )
    sparring.evaluate(game, player, matches=6, seed=ARENA_SEED)
    expected = []
    for match in map(json.loads, Path("llm.jsonl").read_text().splitlines()):
        expected.append([match["outcome"], [said["messages"] for said in match["exchanges"]]])

    client, played = serve(game).client(), []
    for seed in range(6):
        *asked, end = play(client, seed, lambda observation: reply(observation["messages"]))
        played.append([end.observation["outcome"], [x.observation["messages"] for x in asked]])
        assert end.reward == (end.observation["outcome"] == 1)
        assert [result.reward for result in asked] == [None] + [0] * (len(asked) - 1)
    assert sorted(played, key=str) == sorted(expected, key=str)
    assert len({str(match) for match in played}) > 2


def test_the_prompt_the_state_and_the_transcript(serve):
    Path("mine.txt").write_text("Be brief.\n---\n{state}")
    options = {"prompt": "mine.txt", "transcripts": "said.jsonl"}
    client = serve("rps-w,rounds=1", ROCK, options=options).client()
    seen = client.reset(seed=2**64 + 1, episode_id="mine").observation
    assert seen["prompt"] == "Be brief.\n\nYou are seat 1. 0 of 1 round(s) have been played."
    assert seen["legal_moves"] == ["rock", "paper", "scissors", "winner"]
    again = client.step({"text": "lizard"}).observation
    assert again["prompt"].startswith("That names no legal move") and len(again["messages"]) == 4
    assert client.step({"text": "winner"}).reward == 1
    assert client.state() == {
        **{"episode_id": "mine", "step_count": 2, "game": "rps-w,rounds=1", "opponent": ROCK},
        **{"seed": 2**64 + 1, "seat": 1},
    }
    [match] = map(json.loads, Path("said.jsonl").read_text().splitlines())
    assert [said["move"] for said in match["exchanges"]] == [None, "winner"]
    drawn = {(client.reset(), client.state()["seed"])[1] for _ in range(3)}
    assert len(drawn) == 3


def test_many_sessions_play_one_deal_at_once(serve):
    served = serve("rps,rounds=8", score="return", sessions=48)

    async def match(client, seed, move):
        result = await client.reset(seed=seed)
        await everyone.wait()
        while not result.done:
            result = await client.step({"text": move})
        return result.reward

    async def group():
        async with contextlib.AsyncExitStack() as stack:
            opened = [GenericEnvClient(base_url=served.url) for _ in range(49)]
            *clients, extra = [await stack.enter_async_context(client) for client in opened]
            with pytest.raises(RuntimeError, match="CAPACITY_REACHED"):
                await extra.reset()
            moves = ("rock", "paper", "scissors")
            return await asyncio.gather(
                *(match(client, n // 6, moves[n % 3]) for n, client in enumerate(clients))
            )

    everyone = asyncio.Barrier(48)
    returns = asyncio.run(group())
    deals = [tuple(returns[start : start + 6]) for start in range(0, 48, 6)]
    # Against the same throws, the three hands' payoffs add up to nothing.
    assert all(deal[:3] == deal[3:] and sum(deal) == 0 for deal in deals) and len(set(deals)) > 3


@pytest.mark.parametrize(
    ("settings", "won", "lost", "forfeited"),
    [
        ({}, 1, 0, 0),
        ({"score": "return"}, 3, -3, -4),
        ({"score": "margin", "forfeit_score": -9}, 6, -6, -9),
    ],
)
def test_scores_and_forfeits(settings, won, lost, forfeited, serve):
    client = serve("rps,rounds=3", ROCK, **settings).client()
    ends = [play(client, 1, lambda _, x=text: x)[-1] for text in ("paper", "scissors", "Hm.")]
    assert [end.reward for end in ends] == [won, lost, forfeited]
    told = [[end.observation[key] for key in ("outcome", "forfeit", "error")] for end in ends]
    assert told == [[1, False, None], [-1, False, None], [-1, True, None]]
    assert client.state()["step_count"] == 3  # A reply, and two more tries.


def test_a_reply_that_is_cut_off_forfeits_unless_it_was_still_thinking(serve):
    client = serve("rps,rounds=1", options={"illegal": "forfeit"}).client()
    client.reset()
    rambled = client.step({"text": "Well, the", "cut_off": True})
    client.reset()
    thought = client.step({"text": "<think>Paper, or", "cut_off": True})
    assert (rambled.reward, rambled.observation["forfeit"]) == (0, True)
    assert thought.reward is None and "allow more tokens" in thought.observation["error"]


def test_a_failed_match_is_no_loss_and_too_many_stop_the_server(serve, scripted, monkeypatch):
    monkeypatch.setattr(matches, "MAX_FAILURES", 3)
    answers = [Raw(500), "Hm.", "rock", Raw(500), Raw(500), Raw(500)]
    opponent = scripted(lambda request, number: answers[number])
    served = serve("rps,rounds=1", opponent.player(retries=0, illegal="forfeit", transcripts="no"))
    client = served.client()
    ends = [play(client, seed, lambda _: "paper")[-1] for seed in range(5)]
    assert [end.reward for end in ends] == [None, None, 1, None, None]
    assert [end.observation["outcome"] for end in ends] == [None, None, 1, None, None]
    assert "500" in ends[0].observation["error"] and "forfeited" in ends[1].observation["error"]
    served.shared.begin(5).answer("paper")
    with pytest.raises(Failure, match="So did the 2 before it"):
        served.serving.result(30)


def test_a_slow_opponent_holds_up_only_its_own_match(serve, scripted):
    release = threading.Event()
    opponent = scripted(lambda request, number: (number or release.wait(30)) and "rock")
    served = serve("rps,rounds=1", opponent.player(transcripts="no"))
    slow, quick = served.client(), served.client()
    slow.reset()
    soon(lambda: opponent.requests)
    with ThreadPoolExecutor(1) as pool:
        held = pool.submit(slow.step, {"text": "paper"})
        assert play(quick, 0, lambda _: "paper")[-1].reward == 1 and not held.done()
        release.set()
        assert held.result().reward == 1


def test_a_client_may_leave_in_the_middle_of_a_step(serve, scripted, capfd):
    release = threading.Event()
    opponent = scripted(lambda request, number: release.wait(30) and "rock")
    served = serve("rps", opponent.player(transcripts="no"))
    with served.socket() as leaving:
        leaving.send(json.dumps({"type": "reset"}))
        leaving.recv()
        leaving.send(json.dumps({"type": "step", "data": {"text": "rock"}}))
        soon(lambda: not any(match.with_client for match in served.shared.playing.values()))
    release.set()
    soon(lambda: not served.shared.playing)
    served.stack.close()
    assert capfd.readouterr().err == ""


def test_abandoned_matches_leave_nothing_behind(serve, caplog):
    served = serve("rps", sessions=2)
    client = served.client()
    client.reset()
    threads = threading.active_count()
    for seed in range(20):
        client.reset(seed=seed)
    for _ in range(5):
        assert call(f"{served.url}/reset", {})["observation"]["legal_moves"]
        opened = {"jsonrpc": "2.0", "id": 1, "method": "openenv/session/create"}
        assert "no tools" in call(f"{served.url}/mcp", opened)["error"]["message"]
        with served.socket() as lost:
            lost.send(json.dumps({"type": "reset"}))
            assert json.loads(lost.recv())["type"] == "observation"
            lost.socket.shutdown(socket.SHUT_RDWR)  # As when a trainer is killed.
        soon(lambda: len(served.shared.playing) == 1)
    # One thread stays, for plain HTTP.
    soon(lambda: served.shared.arena.busy == 1 and threading.active_count() <= threads + 1)
    assert play(client, 0, first_move)[-1].reward is not None and not caplog.records


def test_bad_requests_are_explained_and_cost_no_match(serve):
    served = serve("rps,rounds=1", ROCK)
    client = served.client()
    with pytest.raises(RuntimeError, match="Call reset"):
        client.step({"text": "rock"})
    client.reset(seed=1)
    for arguments, reason in [({"seed": -1}, "at least 0"), ({"seat": 1}, "argument of reset")]:
        with pytest.raises(RuntimeError, match=reason):
            client.reset(**arguments)
    with pytest.raises(RuntimeError, match="VALIDATION_ERROR"):
        client.step({"move": "rock"})
    assert client.step({"text": "paper"}).reward == 1
    with pytest.raises(urllib.error.HTTPError) as refused:
        call(f"{served.url}/step", {"action": {"text": "rock"}})
    assert refused.value.code == 400 and "WebSocket" in refused.value.read().decode()
    with pytest.raises(InvalidStatus, match="403"):
        served.socket(origin=f"http://{HOST}:1")


@pytest.mark.parametrize(("host", "status"), [(HOST, 200), ("localhost", 200), ("a.example", 403)])
def test_a_page_whose_own_name_leads_to_loopback_is_refused(serve, host, status):
    port = urlsplit(serve("rps").url).port
    with contextlib.closing(http.client.HTTPConnection(HOST, port)) as connection:
        headers = {"Host": f"{host}:{port}", "Origin": f"http://{host}:{port}"}
        connection.request("GET", "/health", headers=headers)
        assert connection.getresponse().status == status


def test_battles_share_one_simulator(serve):
    support.need_program("node")

    def nodes():
        return {child.pid for child in psutil.Process().children() if "node" in child.name()}

    before = nodes()
    served = serve("pokemon:gen9randombattle,turns=4", "bot:max-damage", score="margin")
    clients = [served.client() for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        played = list(pool.map(play, clients, [0, 0, 0, 2, 2, 2], [first_move] * 6))
    assert played[0] == played[1] == played[2] != played[3] == played[4] == played[5]
    assert all(0 < abs(match[-1].reward) < 6 for match in played)
    assert play(clients[0], 0, lambda _: "Hm.")[-1].reward == -7
    assert play(clients[0], 2, first_move) == played[3]
    assert len(nodes() - before) == 1
    served.stack.close()
    assert nodes() <= before


@pytest.mark.parametrize(
    ("game", "options", "reason"),
    [
        ("gym:CartPole-v1", {}, "has no text view"),
        ("rps", {"score": "margin"}, "Give a --forfeit-score"),
        ("rps", {"score": "luck"}, "Unknown score"),
        ("rps", {"sets": ["ilegal=random"]}, "Did you mean illegal"),
        ("rps", {"sessions": 0}, "sessions is 0"),
        ("rps", {"port": 70_000}, "port is 70000"),
    ],
)
def test_what_cannot_be_served_is_refused_at_once(game, options, reason):
    with pytest.raises(InputError, match=reason):
        command(game, **options)


def test_a_busy_port_and_a_missing_extra_are_named(monkeypatch):
    with server.listen(HOST, 0) as busy, pytest.raises(InputError, match=r"in use.*another --port"):
        command("rps", port=busy.getsockname()[1])
    monkeypatch.setitem(sys.modules, "openenv.core", None)
    with pytest.raises(InputError, match=r"openenv extra.*pip install"):
        command("rps")


def test_the_manuals_server_and_client(capsys):
    shell, program = blocks(PAGES["openenv.md"])[:2]
    words = support.command(*commands(shell)[0][1:], "--port", 0)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(words, **pipes) as process:
        try:
            url = process.stdout.readline().split()[-1]
            exec(program.text.replace("http://127.0.0.1:8000", url), {})
            assert capsys.readouterr().out.split()[-2:] == ["1.0", "1"]
            sockets = psutil.Process(process.pid).net_connections()
            assert {connection.laddr.ip for connection in sockets} == {HOST}
            assert call(f"{url}/health") == {"status": "healthy"}
            assert call(f"{url}/schema")["action"]["required"] == ["text"]
            assert "rock against paper" in call(f"{url}/metadata")["description"]
            with GenericEnvClient(base_url=url).sync() as client:
                client.reset()
                process.send_signal(signal.SIGINT)
                assert process.communicate(timeout=30) == ("", "") and process.returncode == 0
        finally:
            process.kill()
