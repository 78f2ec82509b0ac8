"""The `llm:` player against an endpoint that misbehaves to order."""

import json
import signal
import subprocess
import threading
import time
import types
from pathlib import Path

import pytest
from llm_servers import HOST, Raw, completion, free_port, offered
from support import cli, cli_json, command

import sparring
from sparring import InputError

ONE_ROUND = "rps-w,rounds=1"
OPTIONAL = {"temperature", "seed", "response_format", "logprobs", "return_token_ids"}
KEY = "sk-test-0123456789abcdef"


def play(player, game=ONE_ROUND, matches=4, **options):
    result = sparring.evaluate(game, player, matches=matches, seat=1, warn=False, **options)
    return result, result.reports[0]


def transcripts():
    lines = (line for path in Path().rglob("*.jsonl") for line in path.read_text().splitlines())
    return list(map(json.loads, lines))


def test_the_prompt_holds_rules_state_recent_turns_and_legal_moves(scripted):
    server = scripted('{"move": "winner"}')
    result, totals = play(server.player(history=2), "rps-w,rounds=4", matches=1)

    last = server.requests[-1]
    [message] = last["messages"]
    assert (result.wins, totals["prompt_tokens"], totals["completion_tokens"]) == (1, 40, 8)
    assert "rock against paper: -1 and 1" in message["content"]
    assert "3 of 4 round(s) have been played. Last round you played winner" in message["content"]
    assert message["content"].count("You chose winner.") == 2
    schema = last["response_format"]["json_schema"]["schema"]
    assert offered(last) == schema["properties"]["move"]["enum"]
    assert offered(last) == ["rock", "paper", "scissors", "winner"]
    assert len({request["seed"] for request in server.requests}) == 4
    [kept] = transcripts()
    assert [e["messages"] for e in kept["exchanges"]] == [r["messages"] for r in server.requests]
    assert (kept["outcome"], kept["exchanges"][0]["reply"]) == (1, '{"move": "winner"}')


def test_only_allowed_moves_are_offered_and_a_forced_one_costs_nothing(scripted):
    server = scripted("paper")
    play(server.player(actions="0+1"))
    result, totals = play(server.player(actions="3"))

    assert [offered(request) for request in server.requests] == [["rock", "paper"]] * 4
    assert (result.wins, totals["decisions"], totals["replies"]) == (4, 4, 0)


@pytest.mark.parametrize("game", ["openspiel:tic_tac_toe", "evoman:2,max_frames=30"])
def test_other_games_with_a_text_view_are_played(scripted, game):
    server = scripted(lambda request, number: offered(request)[-1])
    result = sparring.evaluate(game, server.player(), matches=2, warn=False)
    assert result.errors == result.reports[0]["illegal_replies"] == 0
    assert result.reports[0]["replies"] >= 4


@pytest.mark.parametrize(
    ("illegal", "replies", "random_moves", "forfeits"),
    [
        ("random", 6, 6, 0),
        ("retry+random", 18, 6, 0),
        ("retry", 9, 0, 3),
        ("forfeit", 3, 0, 3),
        ("retry+forfeit", 9, 0, 3),
    ],
)
def test_an_illegal_reply_costs_what_the_setting_says(
    scripted, illegal, replies, random_moves, forfeits
):
    result, totals = play(scripted("lizard").player(illegal=illegal), "rps-w,rounds=2", matches=3)

    assert totals["replies"] == totals["illegal_replies"] == replies
    assert (totals["random_moves"], totals["forfeits"]) == (random_moves, forfeits)
    assert result.errors == 0
    assert result.forfeits == forfeits
    if forfeits:
        assert result.outcomes == [-1] * 3
    else:
        assert "6 of the 6 moves" in result.warnings[-1]


def test_a_model_that_is_asked_again_is_shown_its_mistake(scripted):
    server = scripted(lambda request, _: "winner" if len(request["messages"]) > 1 else "lizard")
    result, totals = play(server.player())

    assert (result.wins, totals["illegal_replies"], totals["random_moves"]) == (4, 4, 0)
    again = next(r["messages"] for r in server.requests if len(r["messages"]) > 1)
    assert again[1] == {"role": "assistant", "content": "lizard"}
    assert "3: winner" in again[2]["content"]


@pytest.mark.parametrize(
    "trouble",
    [Raw(429), Raw(500), Raw(503), Raw(0), Raw(200, "<html>"), Raw(200, '{"choices": []}'), None],
    ids=str,
)
def test_passing_trouble_is_waited_out(scripted, trouble):
    done = threading.Event()

    def script(request, number):
        if number < 2 and trouble is None:
            done.wait(30)
        return trouble or Raw(0) if number < 2 else "winner"

    timeout = 30 if trouble else 1
    result, totals = play(scripted(script).player(timeout=timeout), matches=2)
    done.set()
    assert result.wins == 2
    assert totals["retried_requests"] >= 2


def test_waits_double_and_obey_retry_after(scripted, monkeypatch):
    waits, answers = [], [Raw(500), Raw(500), Raw(429, headers={"Retry-After": "17"}), "winner"]
    player = scripted(lambda request, number: answers[number]).player(backoff=1)
    # Only this module's clock: other threads of the process really must sleep.
    clock = types.SimpleNamespace(**{**vars(time), "sleep": waits.append})
    monkeypatch.setattr("sparring.players.llm.endpoint.time", clock)

    assert play(player, matches=1)[0].wins == 1
    assert waits == [pytest.approx(1, rel=0.25), pytest.approx(2, rel=0.25), 17]


def test_empty_and_cut_off_replies_are_counted_and_asked_again(scripted):
    answers = [completion(None), completion("Perhaps rock, or", "length"), "winner"]
    result, totals = play(scripted(lambda request, number: answers[number]).player(), matches=1)

    assert result.wins == 1
    assert (totals["empty_replies"], totals["cut_off_replies"]) == (1, 1)
    assert totals["illegal_replies"] == 2


def test_a_server_that_dies_costs_only_the_unfinished_matches(scripted):
    last_rounds = []

    def script(request, number):
        # Counted in matches, since the order of requests depends on how threads are scheduled.
        if "3 of 4 round" in str(request):
            last_rounds.append(number)
            if len(last_rounds) == 10:
                server.die()
        return "winner"

    server = scripted(script)
    result, _ = play(server.player(concurrency=2), "rps-w,rounds=4", matches=300)

    assert result.wins >= 5
    assert result.wins + result.errors == 300
    reasons = [failure.reason for failure in result.failures]
    assert all(f"{server.url} cannot be reached" in reason for reason in reasons)
    # Once it is known to be down, a match does not wait out its own back-off.
    assert sum("the server is down" in reason for reason in reasons) > 200
    assert [kept["outcome"] for kept in transcripts()].count(1) == result.wins


def test_the_budget_is_overrun_by_one_request_at_most_and_buys_whole_matches(scripted):
    server = scripted(completion("winner", usage=(90, 10)))
    result, totals = play(server.player(budget=4_000, concurrency=2), "rps-w,rounds=4", matches=50)

    assert totals["prompt_tokens"] + totals["completion_tokens"] == 4_000
    assert len(server.requests) == 40
    assert result.wins >= 5
    assert "budget of 4,000 tokens is spent" in result.failures[0].reason


def test_matches_wait_for_the_server_together_up_to_the_limit(scripted):
    together = threading.Barrier(32)

    def script(request, number):
        together.wait(60)
        return "winner"

    server = scripted(script)
    assert play(server.player(), matches=64)[0].wins == 64
    assert server.busiest == 32


def test_a_slow_reply_holds_up_only_its_own_match(scripted):
    others_done = threading.Event()

    def script(request, number):
        if number == 5 * 3:
            others_done.set()
        return "winner" if number or others_done.wait(60) else Raw(400)

    assert play(scripted(script).player(), "rps-w,rounds=5")[0].wins == 4


def refusal(message, status=400):
    return Raw(status, json.dumps({"error": {"message": message}}))


def answering(refuse):
    """Return a script that wins unless `refuse` gives a refusal, and the requests that passed."""
    passed = []

    def script(request, number):
        return refuse(request, number) or passed.append(request) or "winner"

    return script, passed


@pytest.mark.parametrize(
    ("field", "answer", "most_refusals"),
    [
        ("response_format", refusal("response_format is not supported"), 3),
        ("response_format", refusal("Bad request."), 12),
        ("seed", refusal("Bad request.", 422), 12),
        ("temperature", refusal("Unsupported value: 'temperature'."), 3),
        ("logprobs", refusal("You are not allowed to request logprobs from this model", 403), 3),
        ("logprobs", refusal("Forbidden.", 403), 14),
    ],
)
def test_a_refused_field_is_left_out_and_no_other(scripted, field, answer, most_refusals):
    script, passed = answering(lambda request, _: field in request and answer)
    server = scripted(script)

    assert play(server.player(concurrency=1, logprobs=True), matches=20)[0].wins == 20
    assert all(request.keys() >= OPTIONAL - {field} for request in passed[1:])
    assert len(server.requests) - 20 <= most_refusals


@pytest.mark.parametrize("unlucky", [{0}, {0, 1}, {0, 1, 2}, {3}, {0, 2, 4, 6, 8}])
@pytest.mark.parametrize("echo", [False, True])
def test_an_unrelated_refusal_turns_nothing_off(scripted, unlucky, echo):
    script, passed = answering(
        lambda request, number: number in unlucky and refusal(f"Oops. {echo and request}")
    )
    result, _ = play(scripted(script).player(concurrency=1, logprobs=True), matches=6)

    assert result.wins == 6
    assert all(request.keys() >= OPTIONAL for request in passed[{0, 1} <= unlucky :])


def test_a_field_that_one_prompt_could_not_have_comes_back(scripted):
    invalid = refusal("Invalid schema for response_format.")
    script, passed = answering(lambda request, number: number in (0, 10) and invalid)
    play(scripted(script).player(concurrency=1), matches=12)

    # At first it looks unsupported, until the eighth request; later it is known to work.
    assert [n for n, r in enumerate(passed) if "response_format" in r] == [7, 8, 10, 11]


@pytest.mark.parametrize(
    "answer",
    [
        completion(None, "length", usage=(10, 50)),
        completion("", None, usage=(10, 50)),
        {"choices": [{"finish_reason": "MAX_TOKENS"}]},
        refusal("Could not finish the message because max_tokens was reached. Try again."),
        refusal("The model's output limit was reached."),
    ],
)
def test_a_model_that_thinks_past_its_tokens_is_asked_again_and_then_gets_advice(scripted, answer):
    server = scripted(lambda request, number: "winner" if number in (1, 5) else answer)
    result, totals = play(server.player(concurrency=1, max_tokens=50), matches=3)

    assert (result.wins, result.errors, totals["cut_off_replies"]) == (2, 1, 4)
    assert "ran out while it thought; raise max_tokens=" in result.failures[0].reason
    assert all({"seed", "response_format", "max_tokens"} <= r.keys() for r in server.requests)


def test_a_refusal_without_a_cause_suggests_more_tokens(scripted):
    result, _ = play(scripted(refusal("Invalid request.")).player(), matches=1)
    assert "Invalid request." in result.failures[0].reason
    assert "raise max_tokens=" in result.failures[0].reason


def test_a_flagged_prompt_is_not_blamed_on_the_key(scripted):
    flagged = refusal("Your input was flagged by moderation.", 403)
    server = scripted(lambda request, number: flagged if number < 2 else "winner")
    result, _ = play(server.player(concurrency=1))
    assert (result.wins, result.errors) == (3, 1)


def test_the_limit_on_tokens_goes_by_the_name_that_the_server_wants(scripted):
    refused = Raw(400, '{"error": "max_tokens is unsupported. Use max_completion_tokens."}')
    server = scripted(lambda request, _: refused if "max_tokens" in request else "winner")

    assert play(server.player(max_tokens=7))[0].wins == 4
    assert server.requests[-1]["max_completion_tokens"] == 7


def test_one_refused_prompt_costs_its_match_and_not_the_schema(scripted):
    refused = Raw(400, '{"error": "The prompt exceeds the context."}')
    server = scripted(lambda request, number: refused if number < 2 else "winner")
    result, _ = play(server.player(concurrency=1))

    assert result.wins == 3
    assert "exceeds the context" in result.failures[0].reason
    assert "response_format" in server.requests[-1]


def test_the_key_reaches_the_server_and_nothing_else(scripted, monkeypatch):
    echo = Raw(500, json.dumps({"error": f"Nothing for {KEY}"}))
    server = scripted(lambda request, number: echo if number == 2 else f"{KEY} winner")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)

    done = cli("eval", ONE_ROUND, "llm:scripted,retries=0", "--matches", 6, "--seat", 1)

    assert server.keys == {f"Bearer {KEY}"}
    assert "illegal_replies 0" in done.stdout and "prompt_tokens 50" in done.stdout
    assert "Nothing for [key]" in done.stderr
    assert len(transcripts()) == 6
    assert KEY not in done.stdout + done.stderr + json.dumps(transcripts())


@pytest.mark.parametrize(
    ("status", "advice"),
    [(401, "Check the key"), (403, "may use that model"), (404, "/v1.*/generate")],
)
def test_a_wrong_key_or_address_stops_the_job_at_once(scripted, status, advice):
    server = scripted(Raw(status))
    with pytest.raises(InputError, match=f"answered {status}.*{advice}"):
        play(server.player(concurrency=1), matches=200)
    assert len({request.get("seed") for request in server.requests}) < 100


def test_an_address_where_nothing_listens_is_reported():
    player = f"llm:m,url=http://{HOST}:{free_port()}/v1,backoff=0"
    done = cli("eval", "rps", player, "--matches", 2, status=1)
    assert "cannot be reached" in done.stderr and "2 of 2 matches failed" in done.stderr


def test_workers_share_a_transcript_file(scripted):
    player = scripted("winner").player(transcripts="all.jsonl")
    result = cli_json("eval", ONE_ROUND, player, "--matches", 6, "--seat", 1, "--workers", 2)
    assert result["wins"] == result["reports"][0]["replies"] == len(transcripts()) == 6


def test_ctrl_c_does_not_wait_for_the_server(scripted):
    done = threading.Event()
    server = scripted(lambda request, number: done.wait(120) and "rock")
    with subprocess.Popen(command("eval", "rps", server.player()), stderr=subprocess.PIPE) as job:
        while not server.requests and job.poll() is None:
            time.sleep(0.05)
        job.send_signal(signal.SIGINT)
        said = job.communicate(timeout=60)[1]
    done.set()
    assert job.returncode == 130
    assert b"Traceback" not in said


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("llm:m", "Set OPENAI_API_KEY"),
        (f"llm,url=http://{HOST}:1", "Name the endpoint's model"),
        (f"llm:m,url={HOST}:1", "url is not valid"),
        (f"llm:m,url=http://me:{KEY}@{HOST}:1", "holds a login"),
        (f"llm:m,url=http://{HOST}:1?key={KEY}", "holds a login or a query"),
        (f"llm:m,url=http://{HOST}:1,key={KEY}", "Did you mean key_env"),
        (f"llm:m,url=http://{HOST}:1,key_env={KEY}", "name of an environment variable"),
        (f"llm:m,url=http://{HOST}:1,illegal=retri", "Did you mean retry"),
        (f"llm:m,url=http://{HOST}:1,concurrency=0", "from 1 to 1024"),
        (f"llm:m,url=http://{HOST}:1/generate,schema=true", "cannot hold a reply to a schema"),
        (f"llm:m,url=http://{HOST}:1,prompt=absent.txt", "Cannot read the prompt"),
    ],
)
def test_a_faulty_name_is_refused_before_any_request_without_echoing_a_key(name, said):
    from sparring.registry import make_game, make_player

    with pytest.raises(InputError, match=said) as caught:
        make_player(name, make_game("rps"))
    assert KEY not in str(caught.value)


def test_a_game_without_a_text_view_is_refused(scripted):
    with pytest.raises(InputError, match="no text view"):
        sparring.evaluate("gym:CartPole-v1", scripted("0").player(), matches=1)
