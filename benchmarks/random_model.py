"""The trials with a model that answers at random: `python -m benchmarks.random_model [PATTERNS]`.

It has to lead to refusals, never to wrong rows. So that it gets as far as it can, every answer fits the schema, its
plans quote the description and name the right columns, and its configs use ids that it was shown. What is random is
which set and which values it takes, and what it says of the sample.
"""

import json
import random
import re
import sys

from benchmarks.replay import cases
from benchmarks.with_model import report, run


def plan(prompt, case, chance):
    request = json.loads(re.search(r"^REQUEST: (.*)", prompt, re.MULTILINE)[1])
    named = chance.choice(re.findall(r"^Set (S\d+): (\S+)", prompt, re.MULTILINE)[:2])
    fields = [{"name": name, "kind": kind} for name, kind in case["fields"].items()]
    form = re.search(r'^PAGE ".*?": (\w+)', prompt, re.MULTILINE)[1]
    many = {"html": "list", "json": "api", "xml": "api"}.get(form, "file")
    chain = [{"type": "detail" if named[1] == "the" else many, "set": named[0]}]
    return {
        "step": {"action": "plan", "clauses": [{"text": request, "role": "fields"}], "fields": fields, "chain": chain}
    }


def config(prompt, case, chance):
    values = re.findall(r'^  (v\d+) ".*? = (.*)', prompt, re.MULTILINE) or [("v1", "")]
    fields = {}
    for name, kind in re.findall(r'"([^"]+)" \((\w+)', re.search(r"^COLUMNS.*?: (.*)", prompt, re.MULTILINE)[1]):
        shape = {"date": r"\d{4}|\d/\d", "number": r'^"?\W?\d', "url": "/"}.get(kind, ".")
        fields[name] = chance.choice([each for each, shown in values if re.search(shape, shown)] or ["v1"])
    collector = re.search(r'^PLAN: \["(\w+)', prompt, re.MULTILINE)[1]
    stage = {"type": collector, "urls": "given", "records": re.search(r"^SET (S\d+)", prompt, re.MULTILINE)[1]}
    stage |= {"fields": fields}
    if paging := re.search(r"^Paging: (\{.*\}) leads", prompt, re.MULTILINE):
        stage["paginator"] = json.loads(paging[1])
    return {"step": {"action": "submit", "config": {"stages": [stage]}}}


def verdict(prompt, case, chance):
    numbers = [int(each) for each in re.findall(r"^  (\d+)\. ", prompt, re.MULTILINE)]
    wrong = chance.sample(numbers, min(chance.randrange(4), len(numbers)))
    doubts = range(1, len(re.findall("^DOUBT", prompt, re.MULTILINE)) + 1)
    return {"wrong_values": [{"number": each, "why": "?"} for each in wrong], "harmless_doubts": list(doubts)}


def job(case):
    chance, read_backs = random.Random(case["name"]), []

    def answer(call):
        purpose = call["response_format"]["json_schema"]["name"]
        read_backs.extend([call] * (purpose == "read_back"))
        write = {"requirement": plan, "instantiation": config, "read_back": verdict}[purpose]
        text = json.dumps(write(call["messages"][0]["content"], case, chance))
        return 200, json.dumps({"choices": [{"message": {"content": text}}]}).encode()

    outcome, note, sent = run(case, answer)
    return outcome, ("passed the gate; " if read_backs else "") + note[-120:], sent


if __name__ == "__main__":
    sys.exit(bool(report(cases(*sys.argv[1:] or ["real-*"]), job)))
