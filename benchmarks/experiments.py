"""Three of the paper's experiments, on the trials: `python -m benchmarks.experiments [PATTERNS]`.

Types: how often the chain is the case's. Validity: configs that pass at first try, and with GLEANWELL_MODEL set, the
same for a model that writes the whole config itself. Cost: our prompts' tokens against those of every page.
Tokens are counted by `tokenizers` with SmolLM2's vocabulary (`pip install 'tokenizers<1'`).
"""

import json
import os
import sys
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from statistics import median
from unittest.mock import patch

from tokenizers import Tokenizer

from benchmarks import stored
from benchmarks.local_model import MODEL
from benchmarks.replay import cases, serving
from gleanwell.agents.drivers.builtin.planning.judging import BySignals
from gleanwell.agents.drivers.builtin.understanding import read_words
from gleanwell.agents.drivers.model.choosing import ByModel
from gleanwell.agents.drivers.model.understanding import understand
from gleanwell.agents.tools.surveying import outline
from gleanwell.extraction.page import Page
from gleanwell.extraction.text import text_of
from gleanwell.schemas import validation
from gleanwell.schemas.errors import GleanwellError
from gleanwell.workflow import authoring

TOKENIZER = Tokenizer.from_pretrained(MODEL)
CORRECTIONS = 2
WRITE_IT_ALL = "Write a scraper's config as one JSON object in this JSON Schema.\n{}\nREQUEST: {}\nTHE SITE: {}"


def tokens(text):
    return len(TOKENIZER.encode(text).ids)


class Unsent(Exception):
    """Ends a call to the model once its prompt has been made."""


class Prompts(list):
    """Stands where the model's client does, and keeps each prompt that would be sent."""

    def ask(self, purpose, prompt, schema, check):
        self.append(prompt(1.0))
        raise Unsent


@dataclass
class Measured:
    chain: list
    rounds: int
    right: bool
    seconds: float
    ours: int
    """Tokens, once for the task."""
    pages: int
    """Tokens of the visible text of every page, on each run."""


def visible(document):
    page = Page(document)
    with suppress(GleanwellError):
        return text_of(page.html) if page.format == "html" else page.file.text if page.format == "file" else page.text
    return ""


def measure(case, site):
    """The words choose, or the model if one is set. With the words, each prompt is made and counted but not sent."""
    prompts, decide, request = Prompts(), BySignals.decide, case["request"].replace("{base}", site.base)

    def counted(judge, *asked):
        with suppress(Unsent):
            ByModel(prompts, request, []).decide(*asked)
        return decide(judge, *asked)

    with stored.new_store() as store:
        store.settings = store.settings.model_copy(update={"model": os.environ.get("GLEANWELL_MODEL")})
        started = time.process_time()
        with patch.object(BySignals, "decide", counted):
            draft = stored.author(store, case, site)
        seconds, account, version = time.process_time() - started, draft.version.account, draft.version
        with authoring.probing(store, version.config.access, "UTC") as probe, suppress(Unsent):
            understand(prompts, read_words(request), outline(probe.entry(version.requirement.urls[0])[1]))
        ours = sum(call.input_tokens for call in account.calls) or sum(map(tokens, prompts))
        pages = sum(tokens(visible(each)) for each in store.pages.documents(draft.report.run).values())
        right = not stored.fault_in(store, draft.report.run, case, case["expected"])
        return Measured(account.plan.chain, len(account.rounds), right, seconds, ours, pages)


def without_templates(case, site):
    """The try at which a model's own config first meets the schema, with the errors sent back. None if none does."""
    import openai

    request = case["request"].replace("{base}", site.base)
    schema = json.dumps(validation.config_schema())
    with stored.new_store() as store:
        survey = authoring.survey(store, read_words(request).urls[0], stored.RATE).model_dump_json()
    messages = [{"role": "user", "content": WRITE_IT_ALL.format(schema, request, survey)}]
    client = openai.OpenAI(api_key=os.environ.get("OPENAI_API_KEY", "none"))
    for attempt in range(1, CORRECTIONS + 2):
        reply = client.chat.completions.create(model=os.environ["GLEANWELL_MODEL"], messages=messages)
        text = reply.choices[0].message.content or ""
        try:
            validation.parse_config(json.loads(text[text.find("{") : text.rfind("}") + 1]))
        except (ValueError, GleanwellError) as error:
            messages += [{"role": "assistant", "content": text}, {"role": "user", "content": f"Correct it: {error}"}]
        else:
            return attempt
    return None


def main():
    possible = [case for case in cases(*sys.argv[1:] or ["*"]) if case["expected"] != "refuse"]
    done, free = [], []
    for case in possible:
        with serving(case) as site, suppress(GleanwellError):
            free += [without_templates(case, site)] if os.environ.get("GLEANWELL_MODEL") else []
            done.append((case, measure(case, site)))
    results = [each for _, each in done]
    others = Counter(
        f"{'+'.join(each.chain)} for {'+'.join(case['collectors'])}"
        for case, each in done
        if each.chain != case["collectors"]
    )
    print(f"{len(done)} of {len(possible)} jobs that can be done gave a config, {sum(e.right for e in results)} right")
    print(f"Types: {len(done) - others.total()} have the case's chain. Others: {dict(others)}")
    print(f"Validity with templates: {sum(each.rounds == 1 for each in results)} pass schema and gate at first try")
    if free:
        print(f"Without: {free.count(1)} meet the schema at first try, {sum(map(bool, free))} with its errors fed back")
    print(f"Cost: a median of {median(each.seconds for each in results):.1f} s of CPU to author and collect")
    for name, how_often in (("ours", "once"), ("pages", "on every run")):
        counts = [getattr(each, name) for each in results]
        print(f"  {name}: median {median(counts):,.0f} tokens, most {max(counts):,}, all {sum(counts):,}, {how_often}")


if __name__ == "__main__":
    with stored.cut_off():
        main()
