"""One conversation with a model: answers in a schema, within a budget, cut to fit the model's context."""

from collections.abc import Callable
from typing import Generic, TypeVar

from pydantic import ValidationError

from gleanwell.agents.drivers.model.client import Client, Message, Overflow, tokens_in
from gleanwell.schemas.base import Model
from gleanwell.schemas.errors import Refusal

Answer = TypeVar("Answer", bound=Model)

MOST_CALLS = 20
"""For one job, over all its conversations and rounds."""
MOST_TOKENS = 150_000
"""Of input, likewise."""
# An answer, and two chances to make it fit the schema.
_ATTEMPTS = 3
# What is left of an old turn once it is cut.
_STUB = 160
_CUT = " […cut]"


class OutOfSteps(Refusal):
    """The model has had its share of calls or tokens."""


class Conversation(Generic[Answer]):
    def __init__(self, client: Client, purpose: str, schema: type[Answer], opening: str) -> None:
        self._client, self._purpose, self._schema = client, purpose, schema
        self._turns = [opening]

    @property
    def calls_left(self) -> int:
        return MOST_CALLS - len(self._client.calls)

    def tell(self, text: str) -> None:
        """The reply to the model's last answer."""
        self._turns.append(text)

    def answer(self, faults_of: Callable[[Answer], list[str]] = lambda answer: []) -> Answer:
        """What is wrong with an answer goes back to the model, twice at most."""
        faults: list[str] = []
        for attempt in range(_ATTEMPTS):
            if attempt:
                self.tell("\n- ".join(["That answer cannot be used. Give it again, corrected.", *faults]))
            text, is_whole = self._ask()
            try:
                answer = self._schema.model_validate_json(_json_in(text))
            except ValidationError as error:
                faults = [f"{'.'.join(map(str, e['loc'])) or 'The answer'}: {e['msg']}" for e in error.errors()[:5]]
                faults = faults if is_whole else ["The answer was cut off. Give a shorter one."]
            else:
                if not (faults := faults_of(answer)):
                    return answer
        raise Refusal(
            f"{self._client.model} gave no usable answer in {_ATTEMPTS} tries: {faults[0][:300]}",
            "Try a stronger model, or unset GLEANWELL_MODEL to do without one.",
        )

    def _ask(self) -> tuple[str, bool]:
        client = self._client
        if self.calls_left <= 0 or sum(call.input_tokens for call in client.calls) > MOST_TOKENS:
            raise OutOfSteps(
                f"{client.model} found no config in {len(client.calls)} calls.",
                "Give the address of the rows themselves, or show a row with --example.",
            )
        while True:
            try:
                reply = client.complete(
                    self._purpose, fitted(self._turns, client.room), self._schema.model_json_schema()
                )
            except Overflow:
                continue
            self._turns.append(reply.text)
            return reply.text, reply.is_whole


def fitted(turns: list[str], room: int) -> list[Message]:
    """Old turns are cut first. Then the opening and the newest turn lose their ends, where their data stands."""
    texts = list(turns)
    for number in range(1, len(texts) - 1):
        if sum(map(tokens_in, texts)) > room and len(texts[number]) > _STUB:
            texts[number] = texts[number][:_STUB] + _CUT
    # Where even their stubs take a fifth of the room, the oldest turns go altogether.
    while sum(map(tokens_in, texts)) > room and sum(map(tokens_in, texts[1:-1])) > room // 5 and len(texts) > 3:
        del texts[1:3]
    for number, share in ((-1, 0.35), (0, 0.0)):
        if (excess := sum(map(tokens_in, texts)) - room) > 0 and (number == 0 or len(texts) > 1):
            keep = max(tokens_in(texts[number]) - excess - 10, int(room * share))
            if keep < tokens_in(texts[number]):
                texts[number] = texts[number].encode()[: 3 * keep].decode(errors="ignore") + _CUT
    return [{"role": "assistant" if n % 2 else "user", "content": text} for n, text in enumerate(texts)]


def _json_in(text: str) -> str:
    """A server that ignores the schema lets the model think aloud, or put its answer in a code block."""
    text = text.rpartition("</think>")[2]
    return text[text.find("{") : text.rfind("}") + 1] or text
