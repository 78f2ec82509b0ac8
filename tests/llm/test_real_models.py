"""SmolLM2-135M, in this process and behind real servers. It proves the plumbing, not any skill."""

import json
from pathlib import Path

import llm_servers
import numpy as np
import pytest
from support import need_program

import sparring
from sparring import InputError
from sparring.interop.atropos.environment import Environment
from sparring.players.llm import make_model
from sparring.players.llm.local import load_tokenizer
from sparring.players.llm.model import NoReply, Request
from sparring.support.names import Name
from sparring.workflows.rewards.search import search_rewards

# A token costs milliseconds, so the prompts are short and a team is one Pokémon.
PROMPT = "Play.\n---\nChoose one:\n{moves}"
TEAM = "Deoxys-Attack\nAbility: Pressure\nEVs: 252 SpA / 4 Spe\n- Shadow Ball\n- Dark Pulse\n"
BATTLE = "pokemon:gen9ubers,team=team.txt"


@pytest.fixture(scope="module", params=["hf", "llama.cpp", "transformers serve"])
def model(request, smallest):
    if request.param == "hf":
        yield f"hf:{smallest}"
        return
    if request.param == "llama.cpp":
        need_program("llama-server")
    start = (
        llm_servers.llama_server if request.param == "llama.cpp" else llm_servers.transformers_serve
    )
    with start(smallest) as url:
        yield f"llm:{smallest},url={url}/v1,timeout=600"


@pytest.fixture(autouse=True)
def files(alone):
    import torch

    torch.set_num_threads(1)
    Path("prompt.txt").write_text(PROMPT)
    Path("team.txt").write_text(TEAM)


@pytest.mark.parametrize("game", ["rps,rounds=2", BATTLE])
def test_whole_matches_are_played(model, game):
    if game == BATTLE:
        need_program("node")
    player = f"{model},prompt=prompt.txt,illegal=random,max_tokens=12"
    result = sparring.evaluate(game, player, matches=1, warn=False)

    totals = result.reports[0]
    assert result.errors == 0
    assert 0 < totals["replies"] <= totals["decisions"]
    assert totals["prompt_tokens"] > 20 * totals["replies"] and totals["completion_tokens"] > 0
    assert totals["illegal_replies"] == totals["random_moves"]
    assert not (model.startswith("hf") and totals["illegal_replies"])


def test_the_unmasked_tokens_decode_to_what_the_model_said(model, smallest):
    player = f"{model},prompt=prompt.txt,illegal=random,max_tokens=5"
    settings = {"group_size": 3, "groups": 1, "score": "margin"}
    settings |= {} if model.startswith("hf") else {"tokenizer": smallest}
    summary = Environment("process", "rps,rounds=1", player, settings=settings).run("out")

    [group] = map(json.loads, Path("out/groups.jsonl").read_text().splitlines())
    kept = list(map(json.loads, Path("out/transcripts.jsonl").read_text().splitlines()))[-3:]
    tokenizer = load_tokenizer(smallest)
    for mask, match in zip(group["masks"], kept, strict=True):
        said = tokenizer.decode([token for token in mask if token != -100])
        [exchange] = match["exchanges"]
        assert said == exchange["reply"] + "<|im_end|>" * (not exchange["cut_off"])
    assert summary["miscounted"] == 0  # Our tokens of the prompt are as many as the server's.


def test_a_reward_search_runs_from_start_to_finish(smallest):
    settings = {"rounds": 1, "repairs": 0, "matches": 10, "recorded": 5}
    author = f"hf:{smallest},max_tokens=20"
    result = search_rewards("rps,rounds=2", author, out="s", steps=500, settings=settings)

    reply = json.loads(Path("s/candidates/1-1/reply.json").read_text())
    assert result["finished"] and result["baseline"]
    assert reply["text"] and result["tokens"] == reply["tokens"] > 200


def test_a_batch_gives_each_reply_the_log_probabilities_of_a_plain_pass(smallest):
    import torch

    model = make_model(Name("hf", smallest, {"max_tokens": "5", "temperature": "0.7"}))
    model.prepare()
    asked = [("Hi", ()), ("Hi", ()), ("Name three large rivers.", ()), ("Pick.", ("a b", "a c"))]
    requests = [
        Request(
            [{"role": "system", "content": "."}, {"role": "user", "content": text}], seed, moves
        )
        for seed, (text, moves) in enumerate(asked)
    ]
    futures = [model.submit(lambda request=request: model.ask(request)) for request in requests]
    *free, held = (future.result() for future in futures)

    for reply in free:
        with torch.inference_mode():
            logits = model.network(torch.tensor([reply.prompt_ids + reply.ids])).logits[0]
        logprobs = (logits[len(reply.prompt_ids) - 1 : -1] / 0.7).log_softmax(-1)
        np.testing.assert_allclose(
            reply.logprobs, logprobs[range(len(reply.ids)), reply.ids], atol=1e-3
        )
    assert model.ask(requests[1]).ids == free[1].ids
    assert held.text in ("a b", "a c") and not held.cut_off
    assert held.logprobs[0] == held.logprobs[2] == 0 > held.logprobs[1]
    with pytest.raises(NoReply, match="the model takes 8,192"):
        model.ask(Request([{"role": "user", "content": "a " * 9000}], 0))


def test_a_folder_that_holds_no_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="Cannot load"):
        sparring.evaluate("rps", f"hf:{tmp_path}", matches=1)
