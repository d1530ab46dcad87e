"""The paper's experiment on templates: `python -m benchmarks.experiments [PATTERNS]`, with a model in the environment.

The model writes a whole config itself, from the JSON Schema, the description and the first page's outline. Its first
answer is scored as it stands. Then the schema's errors are sent back, twice at most, and the last answer is scored.
`python -m benchmarks.with_model` on the same cases gives the figures with templates and tools.
"""

import json
import os
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from benchmarks.replay import cases, forked, runner, serving
from benchmarks.with_model import forward
from gleanwell.agents.requirement.addresses import urls_in
from gleanwell.collectors.checks import check_config
from gleanwell.schemas import validation
from gleanwell.schemas.errors import GleanwellError

CORRECTIONS = 2
SCHEMA = "You will write a web collector's config, as one JSON object in this JSON Schema. Answer OK for now.\n{}"
JOB = "REQUEST: {}\nTHE FIRST PAGE: {}\nAnswer with the whole config, and nothing else. Set access.rate to 200."


def say(messages):
    status = None
    while status != 200:
        status, body = forward({"model": os.environ["GLEANWELL_MODEL"], "messages": messages})
        if status not in (200, 503):
            sys.exit(f"The endpoint answers {status}.")
    return {"role": "assistant", "content": json.loads(body)["choices"][0]["message"]["content"]}


def fault_in(text):
    try:
        check_config(validation.parse_config(json.loads(text)))
    except (ValueError, GleanwellError) as error:
        return str(error)
    return None


def scored(case, text):
    if fault_in(text):
        return "invalid"
    with forked() as product:
        (product.home / "config.json").write_text(text, "utf-8")
        status, rows = product.rows("import-config", "trial", str(product.home / "config.json"))
        return runner.judge(case, status, rows, product.last_words)[0]


def without_templates(case, opening):
    """The outcomes of the first answer, and of the last."""
    with serving(case) as site:
        request = case["request"].replace("{base}", site.base)
        with forked() as product:
            product.call("probe", urls_in(request)[0], "--rate", "200")
        messages, texts = [*opening, {"role": "user", "content": JOB.format(request, product.said)}], []
        for _ in range(CORRECTIONS + 1):
            messages.append(say(messages))
            text = messages[-1]["content"]
            texts.append(text[text.find("{") : text.rfind("}") + 1])
            if not (fault := fault_in(texts[-1])):
                break
            messages.append({"role": "user", "content": f"Correct it: {fault}"})
        first = scored(case, texts[0])
        return first, scored(case, texts[-1]) if texts[1:] else first


if __name__ == "__main__":
    opening = [{"role": "user", "content": SCHEMA.format(json.dumps(validation.config_schema(), separators=",:"))}]
    opening.append(say(opening))
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda case: without_templates(case, opening), cases(*sys.argv[1:] or ["site-*"])))
    for name, outcomes in zip(("Without", "With"), zip(*results, strict=True), strict=True):
        print(f"{name} the schema's errors fed back:", dict(Counter(outcomes)))
