"""Questions at the terminal: asked where someone can answer, and else printed with the command that settles them."""

import json
import shlex
import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

import typer

from gleanwell.cli.console import say
from gleanwell.schemas.base import Row
from gleanwell.schemas.errors import Refusal, UsageError
from gleanwell.schemas.questions import Option, Question, Unsettled

T = TypeVar("T")


def settled(attempt: Callable[[list[Row], list[str]], T], command: Sequence[str], may_ask: bool) -> T:
    """Calls `attempt` with the further examples and hints given so far, until it has no more questions."""
    answers: list[Option] = []
    while True:
        try:
            return attempt([row for each in answers for row in each.examples], [e.hint for e in answers if e.hint])
        except Unsettled as doubt:
            if not doubt.questions:
                raise
            fresh = _asked(doubt.questions) if may_ask and sys.stdin.isatty() else []
            if not fresh or all(each in answers for each in fresh):
                so_far = " ".join([shlex.join(["gleanwell", *command]), *(each.flags for each in answers)])
                raise Refusal(doubt.cause, _how_to_answer(doubt, so_far)) from None
            answers += fresh


def _how_to_answer(doubt: Unsettled, command: str) -> str:
    lines = []
    for question in (each for each in doubt.questions if each.options):
        lines += [question.text] * (len(doubt.questions) > 1)
        lines += [f"  {option.label}:\n    {option.flags}" for option in question.options]
    if not lines:
        return doubt.advice or "Say more with --hint, or show a row with --example."
    likeliest = " ".join(question.options[0].flags for question in doubt.questions if question.options)
    first = "With the first answer to each, that is" if len(doubt.questions) > 1 else "With the first, that is"
    return "\n".join(
        filter(None, ["Add an answer to the command.", *lines, f"{first}:\n  {command} {likeliest}", doubt.advice])
    )


def _asked(questions: list[Question]) -> list[Option]:
    """Nothing, if the person leaves one open."""
    answers = []
    for question in questions:
        say(f"\n{question.text}")
        for number, option in enumerate(question.options, 1):
            say(f"  {number}. {option.label}")
        how = "A number, or your" if question.options else "Your"
        reply = typer.prompt(f"{how} own words (nothing to stop)", default="", show_default=False, err=True).strip()
        if not reply:
            return []
        answers.append(_option(reply, question))
    return answers


def _option(reply: str, question: Question) -> Option:
    if reply.isdecimal() and 0 < int(reply) <= len(question.options):
        return question.options[int(reply) - 1]
    if reply.startswith("{"):
        return Option(label=reply, examples=example_rows([reply]))
    return Option(label=reply, hint=reply)


def example_rows(examples: Sequence[str] | None) -> list[Row]:
    from gleanwell.workflow.drafts.authoring import checked_example

    try:
        return [checked_example(json.loads(text)) for text in examples or ()]
    except json.JSONDecodeError as error:
        cause = f"--example {error.doc[:60]} is not JSON: {error}."
        raise UsageError(cause, """Write it as '{"title": "…"}'.""") from None
