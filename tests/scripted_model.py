"""An OpenAI-compatible endpoint that follows a script. No real model is involved."""

import json
import re

from tests.sites import Reply, Site


def completion(content, finish="stop", refusal=None):
    text = json.dumps(content) if isinstance(content, dict) else content
    message = {"role": "assistant", "content": text, "refusal": refusal}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    return {"choices": [{"index": 0, "finish_reason": finish, "message": message}], "usage": usage}


def rejection(message, status=400, code=None):
    return Reply({"error": {"message": message, "code": code}}, status, {"Retry-After-Ms": 1})


def step(action, **arguments):
    return {"step": {"action": action, **arguments}}


def request_in(prompt):
    return json.loads(re.search(r"^REQUEST: (.*)", prompt, re.MULTILINE)[1])


def plan(prompt, fields, chain=None, **more):
    """`fields` maps each name to its kind. The whole request is one clause."""
    stated = {
        "clauses": [{"text": request_in(prompt), "role": "fields"}],
        "fields": [{"name": name, "kind": kind} for name, kind in fields.items()],
        "chain": chain or [{"type": "list", "set": "S1"}],
    }
    return step("plan", **stated | more)


def value_id(prompt, start):
    """The id of the first value shown that starts so."""
    return re.search(rf'^  (v\d+) "(?:[^"\\]|\\.)*" = "{re.escape(start)}', prompt, re.MULTILINE)[1]


def submit(*stages, **more):
    return step("submit", config={"stages": list(stages), **more})


def attentive(prompt, **more):
    """A read-back that finds the planted values: those that stand twice in a row, and not in its surroundings."""
    wrong = []
    for row in prompt.split("\nROW ")[1:]:
        cells = re.findall(r"^  (\d+)\. (\S+) = (.*)", row, re.MULTILINE)
        names = [name for _, name, _ in cells]
        odd = r"cookies|Skip to|JavaScript|rights reserved|1902|2093|987654|86400017|invalid|Log in|Privacy"
        wrong += [int(number) for number, name, value in cells if names.count(name) > 1 and re.search(odd, value)]
    return {"wrong_values": [{"number": number, "why": "nonsense"} for number in wrong]} | more


class ScriptedModel(Site):
    """`script` has, for each purpose, answers or functions of the conversation's text. The last is given for ever.

    `slips` are whole replies that come first, whatever is asked.
    """

    def __init__(self):
        super().__init__({"*": self.answer})
        self.slips, self.script = [], {"read_back": [attentive]}

    @property
    def calls(self):
        return [json.loads(asked.body) for asked in self.asked]

    def prompts(self, purpose):
        return [call["messages"][-1]["content"] for call in self.calls if purpose_of(call) == purpose]

    def answer(self, asked):
        if self.slips:
            return self.slips.pop(0)
        call = json.loads(asked.body)
        answers = self.script[purpose_of(call)]
        answer = answers.pop(0) if answers[1:] else answers[0]
        text = "\n".join(message["content"] for message in call["messages"] if message["role"] == "user")
        return completion(answer(text) if callable(answer) else answer)


def purpose_of(call):
    found = re.match(r"You are the (\w+) agent", call["messages"][0]["content"])
    return found[1] if found else "read_back"
