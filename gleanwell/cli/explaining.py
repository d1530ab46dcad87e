"""Prints how a config came to be, and what the probe saw."""

from gleanwell.cli.console import harmless, print_table
from gleanwell.schemas.requirement import Account, Contender
from gleanwell.schemas.survey import Survey
from gleanwell.schemas.tasks import Version

_DECIDERS = {
    "model": "the model",
    "words": "the built-in ranker",
    "examples": "examples",
    "client": "an MCP client",
    "person": "pointing",
}


def _show(text: str) -> None:
    print(harmless(text))


def plan_line(account: Account) -> str:
    """Who decided and how sure that is are told apart. Only a measured rate is shown."""
    sure = "" if account.plan.confidence is None else f", confidence {account.plan.confidence:.0%}"
    return f"{' → '.join(account.plan.chain)}{sure}, by {' and '.join(_DECIDERS[each] for each in account.evidence)}"


def show_account(version: Version, prompts: bool) -> None:
    _show(f"Version {version.number}: {version.requirement.description}\n")
    account = version.account
    if account is None:
        _show(f"{version.author} imported this config, so there is no account of it.")
        return
    print_table(("clause", "taken as"), [(clause.text, clause.role) for clause in version.requirement.clauses])
    _show("\n  ".join([f"\nPlan: {plan_line(account)}", *account.plan.reasons]))
    if account.steps:
        _show("\nSteps")
        print_table(("agent", "step", ""), [(step.agent, step.action, step.detail) for step in account.steps])
    for name, contenders in account.contenders.items():
        _show(f"\n{name}")
        rows = [
            ("" if n else f"chosen by {c.by or 'ranker'}", c.summary, c.score, _features(c), " | ".join(c.values[:2]))
            for n, c in enumerate(contenders)
        ]
        print_table(("", "rule", "score", "features", "values"), rows)
    for each in account.rounds if len(account.rounds) > 1 else ():
        outcome = "passed" if each.passed else f"{' '.join(each.faults)} Next: {'; '.join(each.feedback) or 'nothing'}."
        _show(f"\nRound {each.number}, score {each.score:.2f}: {outcome}")
    _show_calls(account, prompts)


def _features(contender: Contender) -> str:
    return ", ".join(f"{name} {value:+g}" for name, value in contender.signals.items() if value)


def _show_calls(account: Account, prompts: bool) -> None:
    calls = account.calls
    if calls:
        tokens = f"{sum(c.input_tokens for c in calls):,} tokens in, {sum(c.output_tokens for c in calls):,} out"
        _show(f"\nModel: {len(calls)} calls, {tokens}, {sum(call.seconds for call in calls):.1f} s")
    for call in calls if prompts else ():
        _show(f"\n--- {call.purpose}: prompt\n{call.prompt}\n--- answer\n{call.answer}")


def show_survey(survey: Survey) -> None:
    from gleanwell.agents.tools.rendering import render

    _show(f"{render('outline', page=survey, rendered=survey.needs_browser)}\n{survey.requests} requests")
