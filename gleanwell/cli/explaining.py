"""Prints how a config came to be, and what the probe saw."""

from gleanwell.cli.console import harmless, print_table
from gleanwell.schemas.requirement import Account, Contender
from gleanwell.schemas.survey import Survey
from gleanwell.schemas.tasks import Version

# These are factors of the score, and at 1 they take nothing away.
_FACTORS = ("fill", "form", "place", "sturdiness")


def _show(text: str) -> None:
    print(harmless(text))


def show_account(version: Version, prompts: bool) -> None:
    _show(f"Version {version.number}: {version.requirement.description}\n")
    account = version.account
    if account is None:
        _show(f"{version.author} imported this config, so there is no account of it.")
        return
    print_table(("clause", "taken as"), [(clause.text, clause.role) for clause in version.requirement.clauses])
    _show(f"\nPlan: {' → '.join(account.plan.chain)}, confidence {account.plan.confidence:.0%}")
    _show("\n".join(f"  {reason}" for reason in account.plan.reasons))
    for name, contenders in account.contenders.items():
        _show(f"\n{name}")
        rows = [
            ("chosen" if n == 0 else "", c.summary, c.score, _signals(c), " | ".join(c.values[:2]))
            for n, c in enumerate(contenders)
        ]
        print_table(("", "rule", "score", "signals", "values"), rows)
    for each in account.rounds if len(account.rounds) > 1 else ():
        outcome = "passed" if each.passed else f"{' '.join(each.faults)} Next: {'; '.join(each.feedback) or 'nothing'}."
        _show(f"\nRound {each.number}, score {each.score:.2f}: {outcome}")
    _show_calls(account, prompts)


def _signals(contender: Contender) -> str:
    telling = {name: value for name, value in contender.signals.items() if value != (name in _FACTORS)}
    return ", ".join(f"{name} {value:g}" for name, value in telling.items())


def _show_calls(account: Account, prompts: bool) -> None:
    calls = account.calls
    if calls:
        tokens = f"{sum(c.input_tokens for c in calls):,} tokens in, {sum(c.output_tokens for c in calls):,} out"
        _show(f"\nModel: {len(calls)} calls, {tokens}, {sum(call.seconds for call in calls):.1f} s")
    for call in calls if prompts else ():
        _show(f"\n--- {call.purpose}: prompt\n{call.prompt}\n--- answer\n{call.answer}")


def show_survey(survey: Survey) -> None:
    forms = [
        f"{form.method} {form.action}" + (f", search field `{form.search_field}`" if form.search_field else "")
        + "".join(f", {label}: {' / '.join(options)}" for label, options in form.menus.items())
        for form in survey.forms
    ]  # fmt: skip
    sets = [f"{s.count} × {s.rule}" + "".join(f"\n    {value}" for value in s.values) for s in survey.record_sets]
    parts = {
        "Sections": [f"{link.text}  {link.url}" for link in survey.sections],
        "Feeds": survey.feeds,
        "Sitemaps": survey.sitemaps,
        "API docs": survey.api_docs,
        "Forms": forms,
        "Paging": survey.paging,
        "Scripts build the page, and fetch": survey.json_calls or ["no JSON"] * survey.needs_browser,
        "Records": sets,
        "As one record": survey.page_values,
    }
    encoding = f", really in {survey.encoding}" if survey.encoding else ""
    _show(f"{survey.title or survey.url}\n{survey.url} ({survey.format}{encoding}), {survey.requests} requests")
    for heading, lines in parts.items():
        if lines:
            _show("\n  ".join([f"\n{heading}", *lines]))
