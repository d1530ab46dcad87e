"""Asks an OpenAI-compatible endpoint for an answer in a schema, and sends back what is wrong with it."""

import json
import os
import re
import time
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import openai
from jinja2 import Environment, PackageLoader, StrictUndefined
from openai.types.chat import ChatCompletion
from pydantic import ValidationError

from gleanwell.schemas.base import Model
from gleanwell.schemas.errors import GleanwellError, Refusal
from gleanwell.schemas.requirement import ModelCall

Answer = TypeVar("Answer", bound=Model)

ATTEMPTS = 3
"""An answer, and two chances to correct it."""
_SECONDS, _RETRIES = 300, 3
# The prompt is made at each of these sizes in turn, while it overflows the model's context.
_SIZES = (1.0, 0.5, 0.2)
_OVERFLOW = re.compile(r"context.{0,20}(length|size|window)|too (long|many tokens|large)|exceed_context", re.IGNORECASE)
_FORMAT = re.compile(r"response_format|json_schema|json_object|schema|grammar|guided", re.IGNORECASE)
# Strict mode rejects these keywords, or makes no use of them.
_UNUSED_KEYWORDS = ("default", "title")


class _Overflow(Exception):
    pass


@cache
def _prompts() -> Environment:
    loader = PackageLoader("gleanwell.agents.drivers.model", "prompts")
    environment = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    # Page text goes into prompts only as JSON strings, so it cannot pass for an instruction or end the data.
    environment.filters["data"] = lambda value: json.dumps(value, ensure_ascii=False, default=str)
    return environment


def render(name: str, **values: object) -> str:
    return _prompts().get_template(f"{name}.j2").render(**values)


def strict(schema: Any) -> Any:
    """A JSON Schema as strict mode needs it: every property required, none added, no defaults."""
    if isinstance(schema, list):
        return [strict(member) for member in schema]
    if not isinstance(schema, dict):
        return schema
    named = {
        key: {name: strict(each) for name, each in schema[key].items()}
        for key in ("properties", "$defs")
        if key in schema
    }
    result = {key: strict(value) for key, value in schema.items() if key not in (*_UNUSED_KEYWORDS, *named)} | named
    if "$ref" in result:
        return {"$ref": result["$ref"]}
    return (
        result | {"required": list(result["properties"]), "additionalProperties": False}
        if "properties" in result
        else result
    )


class Client:
    def __init__(self, model: str, most_tokens: int) -> None:
        self.model, self._most_tokens = model, most_tokens
        self.calls: list[ModelCall] = []
        # A local server needs no key, but the SDK insists on one.
        self._api = openai.OpenAI(
            api_key=os.environ.get("OPENAI_API_KEY") or "none", timeout=_SECONDS, max_retries=_RETRIES
        )
        self._formats = ["json_schema", "json_object", "text"]
        self._limit = "max_completion_tokens"

    def ask(
        self, purpose: str, prompt: Callable[[float], str], schema: type[Answer], check: Callable[[Answer], list[str]]
    ) -> Answer:
        """`prompt` makes the prompt at a share of its full size, and `check` lists an answer's faults."""
        for size in _SIZES:
            try:
                return self._converse(purpose, prompt(size), schema, check)
            except _Overflow:
                continue
        raise GleanwellError(f"The prompt does not fit the context of {self.model}.", "Give it 8,192 tokens or more.")

    def _converse(
        self, purpose: str, prompt: str, schema: type[Answer], check: Callable[[Answer], list[str]]
    ) -> Answer:
        messages = [{"role": "user", "content": prompt}]
        faults: list[str] = []
        for _ in range(ATTEMPTS):
            text, whole = self._complete(purpose, messages, schema)
            try:
                answer = schema.model_validate_json(_json_in(text))
                faults = check(answer)
            except ValidationError as error:
                faults = [f"{'.'.join(map(str, e['loc'])) or 'The answer'}: {e['msg']}" for e in error.errors()[:5]]
                faults = faults if whole else ["The answer was cut off. Give a shorter one."]
            if not faults:
                return answer
            correction = render("correction", faults=faults)
            messages = [
                messages[0],
                {"role": "assistant", "content": text[:6000]},
                {"role": "user", "content": correction},
            ]
        raise Refusal(
            f"{self.model} gave no usable answer in {ATTEMPTS} tries: {faults[0][:300]}",
            "Try a stronger model, show a row with --example, or unset GLEANWELL_MODEL to use the built-in words.",
        )

    def _complete(self, purpose: str, messages: list[dict[str, str]], schema: type[Model]) -> tuple[str, bool]:
        started = time.monotonic()
        reply = self._send(purpose, messages, schema)
        if not getattr(reply, "choices", None) or reply.choices[0].message is None:
            raise GleanwellError(
                f"{self._api.base_url} did not answer as a chat endpoint does.", "Check OPENAI_BASE_URL."
            )
        choice, usage = reply.choices[0], reply.usage
        self.calls.append(
            ModelCall(
                purpose=purpose,
                prompt=messages[-1]["content"],
                answer=choice.message.content or choice.message.refusal or "",
                input_tokens=(usage and usage.prompt_tokens) or 0,
                output_tokens=(usage and usage.completion_tokens) or 0,
                seconds=round(time.monotonic() - started, 3),
            )
        )
        if choice.message.refusal or choice.finish_reason == "content_filter":
            reason = choice.message.refusal or "its content filter stopped the answer"
            raise Refusal(f"{self.model} declined: {reason[:200]}", "Reword the description, or use another model.")
        return choice.message.content or "", choice.finish_reason != "length"

    def _send(self, purpose: str, messages: list[dict[str, str]], schema: type[Model]) -> ChatCompletion:
        """What a server rejects is left out, for this call and the later ones."""
        while True:
            options: dict[str, Any] = {"model": self.model, "messages": messages, self._limit: self._most_tokens}
            if self._formats[0] == "json_schema":
                described = {"name": purpose, "strict": True, "schema": strict(schema.model_json_schema())}
                options["response_format"] = {"type": "json_schema", "json_schema": described}
            elif self._formats[0] == "json_object":
                options["response_format"] = {"type": "json_object"}
            try:
                reply: ChatCompletion = self._api.chat.completions.create(**{k: v for k, v in options.items() if k})
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                self._adapt(f"{error.code} {error.message}")
            except openai.APIStatusError as error:
                advice = {401: "Check OPENAI_API_KEY.", 404: "Check GLEANWELL_MODEL and OPENAI_BASE_URL."}
                cause = f"The model endpoint {self._api.base_url} answers {error.status_code}."
                raise GleanwellError(cause, advice.get(error.status_code, "Try again later.")) from None
            except (openai.APIError, json.JSONDecodeError) as error:
                cause = f"The model endpoint {self._api.base_url} does not answer: {error}"
                raise GleanwellError(
                    cause, "Check OPENAI_BASE_URL, or unset GLEANWELL_MODEL to use the built-in words."
                ) from None
            else:
                return reply

    def _adapt(self, complaint: str) -> None:
        if self._limit and re.search(r"max_(completion_)?tokens", complaint):
            self._limit = "max_tokens" if self._limit != "max_tokens" else ""
        elif _OVERFLOW.search(complaint):
            raise _Overflow
        elif _FORMAT.search(complaint) and len(self._formats) > 1:
            self._formats.pop(0)
        else:
            raise GleanwellError(f"The model endpoint rejects the request: {complaint[:300]}", "Check GLEANWELL_MODEL.")


def _json_in(text: str) -> str:
    """A server that ignores the schema lets the model think aloud, or put its answer in a code block."""
    text = text.rpartition("</think>")[2]
    return text[text.find("{") : text.rfind("}") + 1] or text
