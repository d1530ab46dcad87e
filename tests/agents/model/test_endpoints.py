"""What real endpoints do, as their documentation has it."""

import json

import pytest

from gleanwell.agents.drivers.model.client import Client
from gleanwell.settings import load_settings
from tests.agents.model.notices import ASK, ROWS
from tests.scripted_model import completion, rejection


@pytest.mark.parametrize(
    "slip",
    [
        rejection("Rate limit reached", 429),
        rejection("The input is too long"),
        rejection("response_format of type json_schema is not supported"),
        completion('{"step": {"action": "pl', finish="length"),
        completion("I think you want a poem."),
    ],
)
def test_a_slip_is_got_over(collect, model, slip):
    model.slips = [slip]
    assert collect(ASK) == ROWS


@pytest.mark.parametrize(
    "wrap",
    [
        lambda text: [{"type": "thinking", "thinking": "{hm}"}, {"type": "text", "text": text[:9]}, {"text": text[9:]}],
        lambda text: f"<think>{{hm}}</think>Here:\n```json\n{text}\n```",
    ],
)
def test_the_answer_is_found_in_parts_and_among_thoughts(collect, model, wrap):
    def wrapped(asked):
        return completion(wrap(model.answer(asked)["choices"][0]["message"]["content"]))

    model.routes["*"] = wrapped
    assert collect(ASK) == ROWS


def test_a_context_of_8192_tokens_that_counts_the_limit_is_enough(collect, model):
    def like_vllm(asked):
        call = json.loads(asked.body)
        needed = sum(len(message["content"]) for message in call["messages"]) // 3 + call["max_tokens"]
        if needed > 8192:
            return rejection(f"This model's maximum context length is 8192 tokens. However, you requested {needed}.")
        return model.answer(asked)

    model.routes["*"] = like_vllm
    assert collect(ASK) == ROWS and len(model.calls) == 4


def test_the_limit_goes_by_the_name_that_ollama_reads_until_an_endpoint_wants_the_other(collect, model):
    model.slips = [rejection("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")]
    assert collect(ASK) == ROWS
    assert ["max_tokens" in call for call in model.calls] == [True, False, False, False]
    assert model.calls[-1]["max_completion_tokens"] == 8192


def test_a_model_that_thinks_past_its_limit_gets_more_room_once(collect, model):
    model.slips = [completion("<think>Let me see {", finish="length")]
    assert collect(ASK) == ROWS
    assert [call["max_tokens"] for call in model.calls[:2]] == [8192, 32768]


@pytest.mark.parametrize(
    ("slips", "status", "cause"),
    [
        ([completion(None, refusal="I cannot help")], 3, "declined: I cannot help"),
        ([rejection("The response was filtered", code="content_filter")], 3, "content filter"),
        ([{"choices": [{"finish_reason": "content_filter"}]}], 3, "content filter"),
        ([completion("nonsense")] * 3, 3, "no usable answer"),
        ([completion("", finish="length")] * 2, 1, "model_tokens"),
        ([rejection("maximum context length is 2048 tokens")], 1, "does not fit"),
        ([rejection("bad key", 401)], 1, "OPENAI_API_KEY"),
        ([rejection("Insufficient balance", 402)], 1, "402: Insufficient balance"),
        ([rejection("You exceeded your quota", 429)] * 4, 1, "exceeded your quota"),
        (["<html>a web page</html>"], 1, "OPENAI_BASE_URL"),
    ],
)
def test_what_cannot_be_got_over_is_named(collect, model, slips, status, cause):
    model.slips = slips
    assert cause in collect(ASK, status=status)


def test_an_empty_base_url_means_the_default(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "")
    assert Client("any", load_settings())._api.base_url.host == "api.openai.com"


def test_doctor_knows_geminis_names(model, monkeypatch):
    from gleanwell.workflow.operations.doctor import _model

    model.routes["/models"] = {"data": [{"id": "models/gemini-2.5-flash"}, {"id": "models/gemini-2.5-pro"}]}
    monkeypatch.setenv("GLEANWELL_MODEL", "gemini-2.5-pro")
    assert _model(load_settings()).startswith("gemini-2.5-pro at")
