"""Doubt as data: a question for the user, and the answers that would settle it."""

import json
import shlex
from collections.abc import Sequence
from typing import Literal

from gleanwell.schemas.base import Model, Row
from gleanwell.schemas.errors import Refusal


class Option(Model):
    """One answer. It is an example or a hint, so it can be typed, clicked or sent, and is stored like any other."""

    label: str
    """In plain words, with the values that it really gives."""
    examples: list[Row] = []
    hint: str | None = None

    @property
    def flags(self) -> str:
        """As a shell takes them."""
        words = [word for row in self.examples for word in ("--example", json.dumps(row, ensure_ascii=False))]
        return shlex.join([*words, *(["--hint", self.hint] if self.hint else [])])


class Question(Model):
    text: str
    field: str | None = None
    """The column that it is about, if it is about one."""
    options: list[Option] = []
    """The likeliest first. There may be none, where only the user's own example or hint can help."""


class Objection(Model):
    """One thing that the verifier doubts. It is feedback for a driver and, failing that, a question."""

    check: Literal["words", "characters", "second_reading", "scope", "read_back", "unvouched"]
    text: str
    field: str | None = None
    options: list[Option] = []

    @property
    def question(self) -> Question:
        return Question(text=self.text, field=self.field, options=self.options)


class Unsettled(Refusal):
    """A refusal that answers can lift."""

    def __init__(self, questions: Sequence[Question], cause: str = "", advice: str = "") -> None:
        super().__init__(cause or " ".join(question.text for question in questions), advice)
        self.questions = list(questions)
