"""Calls an OpenAI-compatible endpoint, and adapts to what that endpoint turns down."""

import json
import os
import re
import time
from dataclasses import dataclass
from typing import Any

import openai

from gleanwell.schemas.errors import GleanwellError, Refusal
from gleanwell.schemas.requirement import ModelCall
from gleanwell.settings import Settings

Message = dict[str, str]

DEFAULT_ENDPOINT = "https://api.openai.com/v1"
_SECONDS, _RETRIES = 300, 3
# Until the endpoint or a setting says otherwise, a prompt may be this many tokens long.
_USUAL_ROOM = 24_000
# The least context that the docs ask for, which is tried first when an endpoint does not say how large its own is.
_SMALL_CONTEXT, _LEAST_CONTEXT = 8192, 3000
# The share of a known context that is kept for the answer.
_ANSWER_SHARE = 0.2
# A model that thinks until it is cut off gets this many times the room, once.
_MORE_TO_THINK = 4
# Providers give no codes for these, so their words are all there is to go by.
_OVERFLOW = re.compile(r"context.{0,20}(length|size|window)|too (long|many tokens|large)|exceed_context", re.I)
_CONTEXT_SIZE = re.compile(r"(?:context (?:length|size|window)\D{0,12}|n_ctx\W{1,4})(\d[\d,]{3,})", re.I)
_LIMIT = re.compile(r"max_(completion_)?tokens")
_FORMAT = re.compile(r"response_format|json_schema|json_object|schema|grammar|guided", re.I)
_FILTERED = re.compile(r"content_filter|ResponsibleAIPolicy", re.I)


def tokens_in(text: str) -> int:
    """An estimate on the high side, which holds for markup and for Chinese alike."""
    return len(text.encode()) // 3 + 4


class Overflow(Exception):
    """The prompt has to be cut to the client's new `room`, and sent again."""


@dataclass(frozen=True)
class Reply:
    text: str
    is_whole: bool


class Client:
    def __init__(self, model: str, settings: Settings) -> None:
        self.model, self._longest, self._context = model, settings.model_tokens, settings.model_context
        self.calls: list[ModelCall] = []
        self._api = openai.OpenAI(
            base_url=os.environ.get("OPENAI_BASE_URL") or DEFAULT_ENDPOINT,
            api_key=os.environ.get("OPENAI_API_KEY") or "none",  # A local server needs none, but the SDK insists.
            timeout=_SECONDS,
            max_retries=_RETRIES,
        )
        self._formats = ["json_schema", "json_object", "text"]
        # Ollama passes over the newer name in silence, while those that want it say so.
        self._limits = ["max_tokens", "max_completion_tokens", ""]
        self._may_grow = True

    @property
    def room(self) -> int:
        """How many tokens a prompt may have."""
        return int(self._context * (1 - _ANSWER_SHARE)) if self._context else _USUAL_ROOM

    def complete(self, purpose: str, messages: list[Message], schema: dict[str, Any]) -> Reply:
        started, size = time.monotonic(), sum(tokens_in(message["content"]) for message in messages)
        body = self._send(purpose, messages, schema, size)
        choice = _first_choice(body, str(self._api.base_url))
        message, usage = choice.get("message") or {}, body.get("usage") or {}
        reply = Reply(_text_of(message.get("content")), choice.get("finish_reason") != "length")
        self.calls.append(
            ModelCall(
                purpose=purpose,
                prompt=messages[-1]["content"],
                answer=reply.text or str(message.get("refusal") or ""),
                input_tokens=usage.get("prompt_tokens") or size,
                output_tokens=usage.get("completion_tokens") or tokens_in(reply.text),
                seconds=round(time.monotonic() - started, 3),
            )
        )
        if message.get("refusal") or choice.get("finish_reason") == "content_filter":
            raise self._declined(str(message.get("refusal") or "its content filter stopped the answer"))
        if not reply.is_whole and "{" not in re.sub(r"(?s)<think>.*?(</think>|$)", "", reply.text):
            self._make_room_to_think()
            return self.complete(purpose, messages, schema)
        return reply

    def _make_room_to_think(self) -> None:
        if not self._may_grow:
            raise GleanwellError(
                f"{self.model} used up its limit of tokens before it began to answer.",
                "Raise the setting `model_tokens` and the model's context, or have it reason less.",
            )
        self._may_grow, self._longest = False, self._longest * _MORE_TO_THINK

    def _declined(self, reason: str) -> Refusal:
        return Refusal(f"{self.model} declined: {reason[:200]}", "Reword the description, or use another model.")

    def _send(self, purpose: str, messages: list[Message], schema: dict[str, Any], size: int) -> Any:
        """What a server rejects is left out, for this call and the later ones."""
        while True:
            options: dict[str, Any] = {"model": self.model, "messages": messages}
            if self._limits[0]:
                options[self._limits[0]] = min(self._longest, self._context - size) if self._context else self._longest
            if self._formats[0] != "text":
                described = {"json_schema": {"name": purpose, "schema": schema}} if self._formats[2:] else {}
                options["response_format"] = {"type": self._formats[0], **described}
            try:
                return json.loads(self._api.chat.completions.with_raw_response.create(**options).text)
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                self._adapt(error)
            except openai.APIStatusError as error:
                raise self._turned_away(error) from None
            except (openai.APIError, json.JSONDecodeError) as error:
                cause = f"The model endpoint {self._api.base_url} does not answer: {error}"
                raise GleanwellError(cause, "Check OPENAI_BASE_URL, or unset GLEANWELL_MODEL.") from None

    def _turned_away(self, error: openai.APIStatusError) -> GleanwellError:
        advice = {
            401: "Check OPENAI_API_KEY.",
            402: "Check your account with the provider.",
            404: "Check GLEANWELL_MODEL and OPENAI_BASE_URL.",
            429: "Check your account's limits, or try again later.",
        }
        cause = f"The model endpoint {self._api.base_url} answers {error.status_code}: {self._reason(error)}"
        return GleanwellError(cause, advice.get(error.status_code, "Try again later."))

    def _reason(self, error: openai.APIStatusError) -> str:
        body = error.body[0] if isinstance(error.body, list) and error.body else error.body
        body = body.get("error", body) if isinstance(body, dict) else body
        said = " ".join(str(body.get("message", body) if isinstance(body, dict) else body).split())
        key = self._api.api_key
        return (said.replace(key, "…") if len(key) > len("none") else said)[:400]

    def _adapt(self, error: openai.APIStatusError) -> None:
        complaint = f"{error.code} {error.body}"
        if _FILTERED.search(complaint):
            raise self._declined(f"its content filter stopped the prompt. {self._reason(error)}")
        stated = _CONTEXT_SIZE.search(complaint)
        if stated or (_OVERFLOW.search(complaint) and not _LIMIT.search(complaint)):
            self._shrink(int(stated[1].replace(",", "")) if stated else _SMALL_CONTEXT)
            raise Overflow
        if _LIMIT.search(complaint) and self._limits[0]:
            self._limits.pop(0)
        elif _FORMAT.search(complaint) and self._formats[1:]:
            self._formats.pop(0)
        else:
            cause = f"The model endpoint rejects the request: {self._reason(error)}"
            raise GleanwellError(cause, "Check GLEANWELL_MODEL.")

    def _shrink(self, stated: int) -> None:
        """Where the context was known already, our count of tokens was too low."""
        self._context = stated if self._context is None or stated < self._context else int(self._context * 0.7)
        if self._context < _LEAST_CONTEXT:
            raise GleanwellError(
                f"The prompt does not fit the context of {self.model}.",
                "Give the model a context of 8,192 tokens or more, or lower the setting `model_tokens`.",
            )


def _first_choice(body: object, endpoint: str) -> dict[str, Any]:
    choices = body.get("choices") if isinstance(body, dict) else None
    if not isinstance(choices, list) or not choices or not isinstance(choices[0], dict):
        said = f" It says: {str(body['error'])[:300]}" if isinstance(body, dict) and body.get("error") else ""
        raise GleanwellError(f"{endpoint} did not answer as a chat endpoint does.{said}", "Check OPENAI_BASE_URL.")
    return choices[0]


def _text_of(content: object) -> str:
    """Some endpoints answer in parts, of which only the texts are the answer."""
    if isinstance(content, list):
        return "".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    return content if isinstance(content, str) else ""
