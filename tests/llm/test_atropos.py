"""Groups for Atropos, against its real server."""

import copy
import json
import math
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import llm_servers
import pytest
from llm_servers import Raw, call, completion, generated, offered, stock_trainer
from support import cli, cli_json, need_program

from sparring import Failure, InputError
from sparring.interop.atropos import matches
from sparring.interop.atropos.client import Client
from sparring.interop.atropos.environment import Environment
from sparring.interop.atropos.groups import scored_groups
from sparring.interop.atropos.sequences import Encoded
from sparring.interop.atropos.settings import AtroposSettings
from sparring.players.llm.local import load_tokenizer
from sparring.storage.run import Run

ONE_ROUND, END = "rps-w,rounds=1", "<|im_end|>"
SOUND = {
    "tokens": [[5, 6, 7], [5, 6, 8]],
    "masks": [[-100, -100, 7], [-100, -100, 8]],
    "scores": [1.0, 0.0],
    "inference_logprobs": [[1.0, 1.0, -0.5], [1.0, 1.0, -2.0]],
    "messages": [[{"role": "assistant", "content": "a"}], [{"role": "assistant", "content": "b"}]],
}


@pytest.fixture(scope="module")
def real_server():
    with llm_servers.atropos() as url:
        yield url


@pytest.fixture
def url(real_server):
    register(real_server)  # A server without a trainer cannot be reset.
    call(f"{real_server}/reset_data")
    return real_server


@pytest.fixture(autouse=True)
def no_delay(monkeypatch):
    monkeypatch.setattr(matches, "_FIRST_DELAY", 0.001)


def register(url, batch=8, tokens=1024, steps=1000):
    terms = {"wandb_group": "", "wandb_project": "", "checkpoint_dir": "", "starting_step": 0}
    terms |= {"batch_size": batch, "max_token_len": tokens, "num_steps": steps}
    call(f"{url}/register", terms | {"save_checkpoint_interval": 10})


def start_trainer(url, **terms):
    register(url, **terms)
    assert call(f"{url}/batch") == {"batch": None}


def next_batch(url, job):
    while not (batch := call(f"{url}/batch")["batch"]):
        assert not job.done(), job.result()
        time.sleep(0.02)
    return batch


def any_move(request, number):
    moves = offered(request)
    return f"Ah… {request['seed']}!\nMove: {moves[request['seed'] % len(moves)]}"


def with_ids(script):
    """Answer as vLLM does, for a model whose tokens are characters."""

    def answer(request, number):
        if not isinstance(text := script(request, number), str):
            return text
        logprobs = {"content": [{"token": c, "logprob": -ord(c) / 100} for c in text]}
        document = completion(text, token_ids=list(map(ord, text)), logprobs=logprobs)
        return document | {"prompt_token_ids": list(map(ord, request["messages"][-1]["content"]))}

    return answer


def run(mode, player, game=ONE_ROUND, out="out", seat=1, **settings):
    settings = {"group_size": 4, "groups": 2, "evaluate_every": 0} | settings
    return Environment(mode, game, player, seat=seat, settings=settings).run(out)


def lines(name="groups.jsonl"):
    return list(map(json.loads, Path("out", name).read_text().splitlines()))


def split(group, row):
    """Return the masked and the unmasked tokens of a sequence."""
    pairs = list(zip(group["tokens"][row], group["masks"][row], strict=True))
    return [t for t, m in pairs if m == -100], [m for _, m in pairs if m != -100]


def text(ids):
    return "".join(map(chr, ids))


def test_the_server_hands_back_what_the_model_read_and_said(url, scripted, smallest):
    server, tokenizer = scripted(any_move), load_tokenizer(smallest)
    start_trainer(url, batch=8)
    options = ["--url", url, "--tokenizer", smallest, "--group-size", 4, "--groups", 4]
    player = server.player(logprobs=False)
    summary = cli_json("atropos", "serve", ONE_ROUND, player, *options, "--matches", 4)

    said = {any_move(request, 0): request["messages"] for request in server.requests}
    batches = [call(f"{url}/batch")["batch"] for _ in range(3)]
    assert [batch and len(batch) for batch in batches] == [2, 2, None]
    assert summary["scored_groups"] == 4
    for group in batches[0] + batches[1]:
        assert sorted(set(group["scores"])) == [0, 1]
        for row in range(4):
            prompt, reply = map(tokenizer.decode, split(group, row))
            asked = said.pop(reply := reply.removesuffix(END))
            form = {"add_generation_prompt": True, "tokenize": False}
            assert prompt == tokenizer.apply_chat_template(asked, **form)
            assert group["messages"][row] == [*asked, {"role": "assistant", "content": reply}]
            assert group["scores"][row] == 1 or "winner" not in reply
    assert not any("response_format" in request for request in server.requests)


def test_serve_waits_for_the_trainer_keeps_pace_evaluates_and_ends_with_it(url, scripted):
    server = scripted(with_ids(any_move))
    with ThreadPoolExecutor() as pool:
        settings = {"url": url, "groups": 0, "ahead": 1, "evaluate_every": 2, "matches": 6}
        job = pool.submit(run, "serve", server.player(), **settings)
        time.sleep(0.5)
        register(url, batch=8, steps=4)
        time.sleep(0.5)
        assert not server.requests and call(f"{url}/status")["queue_size"] == 0
        for _ in range(4):
            batch = next_batch(url, job)
            time.sleep(0.3)
            assert call(f"{url}/status")["queue_size"] <= 2
        summary = job.result(60)

    prompt, reply = split(batch[0], 0)
    assert batch[0]["inference_logprobs"][0] == [1.0] * len(prompt) + [-i / 100 for i in reply]
    assert summary["ended"] == "the trainer has all its batches"
    evaluations = Run("out").metrics("evaluation")
    assert [row["step"] for row in evaluations][::2] == [0, 4]
    assert len({row["seed"] for row in evaluations}) == 3
    assert len({request["seed"] for request in server.requests}) == len(server.requests)
    assert "--- reply\nAh…" in Path("out/samples.txt").read_text("utf-8")


@pytest.mark.parametrize(
    ("rounds", "quick_start", "ahead", "steps"),
    [(25, False, 3, 10), (3, False, 2, 7), (12, True, 2, 7)],
)
def test_a_slow_trainer_gets_its_late_batches_from_its_late_weights(
    url, scripted, monkeypatch, rounds, quick_start, ahead, steps
):
    """The trainer takes the whole queue and trains on it, as Atropos's own does."""
    weights, per_batch, step = 0, 4, matches.GroupSchedule.step
    paused, failed = threading.Event(), threading.Event()

    def script(request, number):
        # With a quick start, the first group is over in one move and predicts nothing.
        said = "lizard" if quick_start and number < 2 else any_move(request, number)
        logprobs = {"content": [{"logprob": -1}]}
        return completion(said, token_ids=[weights], logprobs=logprobs, prompt_token_ids=[1])

    def watched_step(schedule, wanted):
        assert not failed.is_set()
        if wanted <= 0 and not schedule.open:
            paused.set()
        return step(schedule, wanted)

    def wait_until_play_pauses():
        while call(f"{url}/status")["queue_size"] < per_batch:
            assert not job.done(), job.result()
            time.sleep(0.02)
        paused.clear()
        assert paused.wait(60)

    monkeypatch.setattr(matches.GroupSchedule, "step", watched_step)
    server, ages = scripted(script), []
    start_trainer(url, batch=2 * per_batch, steps=steps)
    player, game = server.player(illegal="forfeit"), f"rps-w,rounds={rounds}"
    settings = {"url": url, "groups": 0, "group_size": 2, "ahead": ahead, "score": "margin"}
    with ThreadPoolExecutor() as pool:
        job = pool.submit(run, "serve", player, game, **settings)
        batches = []
        try:
            while len(ages) < steps:
                wait_until_play_pauses()
                assert call(f"{url}/status")["queue_size"] <= ahead * per_batch
                weights += len(batches)  # Only now has it trained on what it took before.
                batches, _ = stock_trainer("data").get_data(2 * per_batch, 1024, url)
                for _, [labels], *_ in batches:
                    ages.append(len(ages) - labels[labels != -100].min().item())
            summary = job.result(60)
        finally:
            failed.set()  # This ends the job, if an assertion has left it running.

    assert len(ages) == steps and max(ages) <= 3 * ahead - 1
    assert summary["scored_groups"] == steps * per_batch
    if rounds > ahead * per_batch and not quick_start:  # No part of a batch is left waiting.
        assert max(ages) == 2 * ahead - 1 and summary["groups"] == 4
        assert summary["skipped"] == 2 * (4 * rounds - steps * per_batch)


def test_each_decision_of_a_long_match_has_the_same_chance():
    match = [Encoded([n], [n], None, []) for n in range(10)]
    drawn = (scored_groups([match], [1], 3, offset / 30) for offset in range(30))
    assert Counter(group["tokens"][0][0] for groups in drawn for group in groups) == dict.fromkeys(
        range(10), 9
    )


def test_serve_refuses_an_endpoint_without_log_probabilities(url, scripted, smallest):
    start_trainer(url)
    with pytest.raises(InputError, match=r"no log-probabilities.*/generate.*logprobs=false"):
        run("serve", scripted(any_move).player(), "rps,rounds=9", url=url, tokenizer=smallest)
    assert call(f"{url}/status")["queue_size"] == 0


def test_a_decision_without_log_probabilities_never_reaches_the_trainer(url, scripted):
    def script(request, number):
        document = with_ids(any_move)(request, number)
        if number == 5:
            del document["choices"][0]["logprobs"]
        return document

    start_trainer(url, tokens=4096)
    server = scripted(script)
    player = server.player(concurrency=1)
    summary = run("serve", player, "rps,rounds=3", url=url, score="margin")

    batches, _ = stock_trainer("data").get_data(8, 4096, url)
    assert (len(batches), summary["without_logprobs"]) == (3, 1)
    for _, [labels], _, _, [logprobs] in batches:
        assert (logprobs[labels != -100] < 0).all()
    assert {(r["top_p"], r["top_k"], r["min_p"]) for r in server.requests} == {(1, -1, 0)}


def test_log_probabilities_from_before_the_temperature_are_never_exported(scripted, caplog):
    player = scripted(with_ids(any_move)).player(temperature=0.7)
    with pytest.raises(InputError, match=r"temperature=1.*--logprobs-mode processed_logprobs"):
        run("serve", player)
    assert not Path("out").exists()

    run("process", player)
    assert [group.get("inference_logprobs") for group in lines()] == [None, None]
    assert "ratios would be wrong" in caplog.text


def test_serve_warns_that_a_local_model_gets_no_new_weights(caplog):
    Environment("serve", "rps", "hf:any,temperature=0.7")
    assert "never gets the trainer's weights" in caplog.text


def test_serve_waits_for_a_generate_server_that_starts_late_and_restarts(
    url, smallest, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-another-host")
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "sk-for-another-host")
    port, tokenizer = llm_servers.free_port(), load_tokenizer(smallest)

    def script(request, number):
        return generated(request, ["winner", "lizard"][number % 2], [7, 2], [-0.5, -0.25])

    start_trainer(url, batch=4, steps=2)
    player = f"llm:served,url=http://{llm_servers.HOST}:{port}/generate,backoff=0.02,retries=0"
    settings = {"url": url, "groups": 0, "ahead": 1, "replays": 0, "tokenizer": smallest}
    with ThreadPoolExecutor() as pool:
        job = pool.submit(run, "serve", f"{player},illegal=forfeit,patience=60", **settings)
        for _ in range(2):
            time.sleep(0.5)
            with llm_servers.Scripted(script, "/generate", port) as server:
                while not call(f"{url}/status")["queue_size"]:
                    assert not job.done(), job.result()
                    time.sleep(0.02)
            [group] = next_batch(url, job)
        summary = job.result(60)

    assert (summary["groups"], summary["lost_groups"], server.keys) == (2, 0, {"Bearer none"})
    prompt, reply = split(group, 0)
    form = {"add_generation_prompt": True, "tokenize": False}
    assert tokenizer.decode(prompt) == tokenizer.apply_chat_template(
        group["messages"][0][:1], **form
    )
    assert (reply, group["inference_logprobs"][0][-3:]) == ([7, 2], [1, -0.5, -0.25])
    assert Environment("serve", "rps", player).player.model.patience == 600


@pytest.mark.parametrize(("temperature", "processed"), [(1, False), (0.7, True)])
def test_the_stock_trainers_ratios_are_one_on_a_real_models_own_play(
    url, smallest, temperature, processed
):
    import torch
    from transformers import AutoModelForCausalLM

    torch.set_num_threads(1)
    network = AutoModelForCausalLM.from_pretrained(smallest, dtype="float32").eval()
    Path("prompt.txt").write_text("Play.\n---\nChoose one:\n{moves}")
    start_trainer(url, batch=2)
    with llm_servers.generate_server(network, load_tokenizer(smallest), processed) as server:
        options = {"prompt": "prompt.txt", "illegal": "random", "max_tokens": 3, "concurrency": 2}
        player = server.player(smallest, temperature=temperature, **options)
        settings = {"group_size": 2, "groups": 1, "processed_logprobs": processed}
        run("serve", player, "rps,rounds=1", url=url, score="margin", **settings)

    [batch], _ = stock_trainer("data").get_data(2, 1024, url)
    *inputs, logprobs = (part for [part] in batch)
    with torch.no_grad():
        _, metrics = stock_trainer("training").compute_grpo_loss(network, *inputs, 1, logprobs)
    assert metrics["logprob_diff_max"] < 1e-3 and metrics["inference_logprobs"].min() < -0.1
    assert metrics["mean_ratio"] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"masks": ...}, "lacks a part"),
        ({"scores": [[1.0], [0.0]]}, "wrong type"),
        ({"messages": [["a"], ["b"]]}, "wrong type"),
        ({"masks": [[-100, 7], [-100, -100, 8]]}, "differ in length"),
        ({"inference_logprobs": [[1.0, -0.5], [1.0, 1.0, -2.0]]}, "differ in length"),
        (
            {key: [[5] * 5] * 2 for key in ("tokens", "masks", "inference_logprobs")},
            "longer than 4",
        ),
        ({"scores": [1.0, 1.0]}, "all equal"),
        ({"scores": [1.0, math.nan]}, "NaN"),
        ({"scores": [1.0, 0.0, 0.0]}, "2 sequences"),
        ({key: [] for key in SOUND}, "2 sequences"),
        ({key: value * 2 for key, value in SOUND.items()}, "2 sequences"),
        ({"masks": [[0, 0, 1], [0, 0, 1]]}, "other than -100"),
        ({"masks": [[-100] * 3] * 2}, "no token to learn from"),
        ({"inference_logprobs": [[1.0, 1.0, math.nan]] * 2}, "not finite"),
    ],
)
def test_no_unsound_group_can_be_sent(url, changes, said):
    start_trainer(url, batch=2, tokens=4)
    client = Client(AtroposSettings(url=url, group_size=2), "test")
    group = {key: value for key, value in (SOUND | changes).items() if value is not ...}

    with pytest.raises(Failure, match=said):
        client.send(group)
    client.send(copy.deepcopy(SOUND) | {"env_id": 99})

    [delivered] = call(f"{url}/batch")["batch"]
    assert delivered.items() >= (SOUND | {"env_id": 0}).items()
    assert call(f"{url}/batch") == {"batch": None}


def test_a_group_size_that_cannot_fill_a_batch_is_refused(url, scripted):
    start_trainer(url, batch=6)
    with pytest.raises(InputError, match="--group-size that divides 6"):
        run("serve", scripted("rock").player(), url=url)


@pytest.mark.parametrize("new_trainer_is_early", [False, True])
def test_a_server_that_was_reset_is_joined_again_before_anything_is_sent(url, new_trainer_is_early):
    start_trainer(url, batch=2)
    client = Client(AtroposSettings(url=url, group_size=2), "test")
    for _ in range(2):
        client.join()
    call(f"{url}/reset_data")
    later = threading.Timer(0.5, start_trainer, [url], {"batch": 2})
    later.start()
    if new_trainer_is_early:
        later.join()

    client.send(SOUND)

    later.join()
    assert [group["env_id"] for group in call(f"{url}/batch")["batch"]] == [0]


def test_an_atropos_server_that_dies_is_reported_and_its_group_kept(scripted):
    stack = llm_servers.atropos()
    url, lock = stack.__enter__(), threading.Lock()

    def script(request, number):
        with lock:
            if number == 3:
                stack.__exit__(None, None, None)
        return ["winner", "lizard"][number % 2]

    start_trainer(url)
    player = scripted(with_ids(script)).player(illegal="forfeit")
    with pytest.raises(Failure, match="does not answer"):
        run("serve", player, url=url, groups=1, patience=0.1)
    assert "does not answer" in json.loads(Path("out/summary.json").read_text())["ended"]
    assert len(lines("transcripts.jsonl")) >= 3
    assert [sorted(group["scores"]) for group in lines("unsent.jsonl")] == [[0, 0, 1, 1]]


def test_a_match_longer_than_the_limit_is_exported_whole_a_decision_at_a_time(scripted):
    server = scripted(with_ids(any_move))
    summary = run(
        "process", server.player(), "rps,rounds=12", groups=1, score="margin", token_limit=1400
    )

    groups, kept = lines(), lines("transcripts.jsonl")[-4:]
    exported = [[text(split(group, row)[1]) for group in groups] for row in range(4)]
    assert sum(len(group["tokens"][0]) for group in groups) > 5 * 1400
    assert exported == [[e["reply"] for e in match["exchanges"]] for match in kept]
    assert [(s > 0) - (s < 0) for s in groups[0]["scores"]] == [match["outcome"] for match in kept]
    assert (summary["scored_groups"], summary["too_long"]) == (12, 0)


def test_a_decision_that_is_too_long_is_left_out_whole_and_counted(scripted, caplog):
    def script(request, number):
        wordy = "2 of 3 round(s) have been played. Last" in request["messages"][0]["content"]
        return "Well. " * 200 * wordy + any_move(request, number)

    player = scripted(with_ids(script)).player()
    summary = run("process", player, "rps,rounds=3", score="return", groups=1, token_limit=1400)

    assert (summary["scored_groups"], summary["too_long"]) == (2, 4)
    assert "of the 1,400 allowed" in caplog.text
    with pytest.raises(Failure, match="no decision that can be exported within 50 tokens"):
        run("process", player, out="short", token_limit=50)


def test_pokemon_by_default_with_a_group_on_one_deal_and_no_decision_lost(scripted):
    need_program("node")
    server = scripted(with_ids(any_move))
    options = ["--group-size", 3, "--groups", 1, "--score", "margin", "--out", "out"]
    summary = cli_json("atropos", "process", server.player(), *options, "--token-limit", 9000)

    groups, kept = lines(), lines("transcripts.jsonl")[-3:]
    assert (summary["game"], summary["players"][1]) == (
        "pokemon:gen9randombattle",
        "bot:max-damage",
    )
    assert len({tuple(split(groups[0], row)[0]) for row in range(3)}) == 1
    assert len({len(match["exchanges"]) for match in kept}) > 1
    for row, match in enumerate(kept):
        replies = {exchange["reply"] for exchange in match["exchanges"]}
        assert {text(split(group, row)[1]) for group in groups} == replies
        assert 0 < groups[0]["scores"][row] * match["outcome"] <= 6
    assert summary["matches"] >= 3 and all(m["totals"]["illegal_replies"] == 0 for m in kept)


def test_a_failed_match_is_played_again_and_its_group_kept(scripted):
    moves = ["winner", "lizard"]
    server = scripted(with_ids(lambda _, n: Raw(500) if n in (1, 4) else moves[n % 2]))
    summary = run("process", server.player(retries=0, illegal="forfeit", concurrency=1), groups=1)

    assert (summary["replayed"], summary["matches"], summary["lost_groups"]) == (2, 4, 0)
    assert [sorted(group["scores"]) for group in lines()] == [[0, 0, 1, 1]]


def test_a_model_server_that_dies_stops_the_job_and_keeps_the_groups(scripted):
    server = scripted(with_ids(lambda r, n: server.die() or Raw(0) if n == 40 else any_move(r, n)))
    with pytest.raises(Failure, match=r"3 groups in a row were lost.*cannot be reached"):
        run("process", server.player(concurrency=4), groups=1000)
    assert len(lines()) == json.loads(Path("out/summary.json").read_text())["groups"] >= 4


def test_a_spent_budget_ends_the_job(scripted):
    summary = run("process", scripted(with_ids(any_move)).player(budget=600), groups=1000)
    assert (summary["ended"], summary["tokens"]) == ("the budget of 600 tokens was spent", 600)


def test_equal_scores_are_counted_and_stop_the_job_unless_a_margin_tells_them_apart(scripted):
    # Nine sure wins in ten rounds.
    def script(request, number):
        last = "9 of 10 round(s) have been played. Last" in request["messages"][0]["content"]
        return any_move(request, number) if last else "winner"

    player = scripted(with_ids(script)).player(history=0)
    with pytest.raises(Failure, match=r"In 3 groups in a row.*--score margin"):
        run("process", player, "rps-w,rounds=10", max_flat=3, groups=1)
    assert Counter(row["fate"] for row in Run("out").metrics("group")) == {"flat": 3}
    assert not Path("out/groups.jsonl").exists()

    run("process", player, "rps-w,rounds=10", "graded", score="margin", groups=1, decisions=2)
    groups = list(map(json.loads, Path("graded/groups.jsonl").read_text().splitlines()))
    assert len(groups) == 2 and set(groups[0]["scores"]) <= {16, 18, 20}


def test_a_forfeit_never_beats_a_loss(scripted):
    server = scripted(with_ids(lambda request, number: "rock" if number else "lizard"))
    player = server.player(illegal="forfeit", concurrency=1)
    settings = {"group_size": 2, "groups": 1, "score": "margin"}
    Environment("process", "rps,rounds=2", player, "random,actions=1", settings=settings).run("out")

    assert sorted(lines()[0]["scores"]) == [-5, -4]


@pytest.mark.parametrize(
    ("tokens", "fitting"),
    [
        ([{"token": "win"}, {"token": "ner"}], False),
        ([{"token": "winner"}], True),
        ([{"token": "winner"}, {"token": END}], True),
        ([{"id": "win"}, {"id": "ner"}, {"id": END}], True),
        ([{"id": "ner"}, {"id": END}], False),
    ],
)
def test_logprobs_go_along_only_where_they_fit_the_tokens(scripted, smallest, tokens, fitting):
    tokenizer = load_tokenizer(smallest)
    content = [
        {
            "logprob": -1.5,
            **t,
            **({"id": tokenizer.convert_tokens_to_ids(t["id"])} if "id" in t else {}),
        }
        for t in tokens
    ]
    rock = completion("rock", usage=None, logprobs={"content": [{"token": "rock", "logprob": -1}]})
    winner = completion("winner", usage=None, logprobs={"content": content})
    server = scripted(lambda request, number: winner if number % 2 else rock)
    summary = run("process", server.player(), groups=1, tokenizer=smallest)

    [group] = lines()
    row = [messages[-1]["content"] for messages in group["messages"]].index("winner")
    assert tokenizer.decode(split(group, row)[1]).removesuffix(END) == "winner"
    assert ("inference_logprobs" in group) == fitting == (summary["without_logprobs"] == 0)
    if fitting:
        assert (
            group["inference_logprobs"][row].count(-1.5) == len(split(group, row)[1]) == len(tokens)
        )


def test_an_endpoint_without_token_ids_needs_a_tokenizer_and_hears_so_early(scripted):
    server = scripted("rock")
    with pytest.raises(InputError, match="--tokenizer"):
        run("process", server.player(), "rps,rounds=50", groups=1)
    assert len(server.requests) <= 4


def test_evaluate_measures_and_logs_to_weights_and_biases_offline(scripted):
    player = scripted("winner").player()
    options = ["--matches", 5, "--seat", 1, "--wandb", "sparring-tests", "--out", "out"]
    result = cli_json("atropos", "evaluate", ONE_ROUND, player, *options)

    assert (result["wins"], result["reports"][0]["replies"]) == (5, 5)
    assert Run("out").metrics("evaluation")[0]["win_rate"] == 1
    [log] = Path("out/wandb").glob("offline-run-*/*.wandb")
    assert b"eval/win_rate" in log.read_bytes()
    [table] = log.parent.rglob("samples*.table.json")
    assert "--- reply\nwinner" in json.loads(table.read_text())["data"][0][2]


@pytest.mark.parametrize(
    ("mode", "player", "settings", "said"),
    [
        ("server", None, {}, "Did you mean serve"),
        ("serve", "random", {}, "trains language models"),
        ("serve", None, {"url": "8000"}, "url is not valid"),
        ("process", None, {"score": "margins"}, "Did you mean margin"),
        ("process", None, {"group_size": 1}, "from 2 to 1024"),
        ("process", None, {"max_flats": 1}, "Did you mean max_flat"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(scripted, mode, player, settings, said):
    with pytest.raises(InputError, match=said):
        run(mode, player or scripted("rock").player(), **settings)
    assert not Path("out").exists()


def test_the_command_says_what_it_lacks():
    assert "Name a game, a model" in cli("atropos", "process", "rps", status=2).stderr
