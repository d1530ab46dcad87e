"""Commands that write a config: from a description, or to repair one."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gleanwell.cli.console import AsJson, Name, Out, Yes, open_store, print_json, say, user

if TYPE_CHECKING:
    from gleanwell.workflow.drafts.authoring import Order

commands = typer.Typer()

Description = Annotated[str, typer.Argument(help="What you want, and from which URL, in plain words.")]
Examples = Annotated[
    list[str] | None, typer.Option("--example", metavar="JSON", help="A row as it should be. May be repeated.")
]
Hints = Annotated[list[str] | None, typer.Option("--hint", help='Such as "the date is the one after Published".')]
Rate = Annotated[
    float | None, typer.Option(metavar="PER_SECOND", help="Requests a second for each host; 2 by default.")
]
Urls = Annotated[Path | None, typer.Option("--urls", metavar="FILE", help="More URLs, one on each line.")]
Zone = Annotated[
    str | None, typer.Option("--timezone", help="The site's time zone, such as Asia/Shanghai; UTC by default.")
]


@commands.command()
def collect(
    context: typer.Context,
    description: Description,
    name: Annotated[str | None, typer.Option(help="The task's name; by default made from the URL.")] = None,
    out: Out = None,
    example: Examples = None,
    hint: Hints = None,
    urls: Urls = None,
    rate: Rate = None,
    timezone: Zone = None,
    like: Annotated[
        str | None, typer.Option(metavar="TASK", help="Make that task for another site. Give only the site's URL.")
    ] = None,
    yes: Yes = False,
) -> None:
    """Make a task from a description, prove it on a sample, and collect its rows."""
    from gleanwell.cli.asking import example_rows
    from gleanwell.workflow.drafts.authoring import Order
    from gleanwell.workflow.drafts.similar_tasks import description_like

    if like:
        with open_store() as store:
            description = description_like(store, like, description)
    given = (_urls(urls), example_rows(example), hint or ())
    _author(Order(description, name, user(), *given, rate=rate, timezone=timezone, out=out), context, yes)


@commands.command()
def edit(
    context: typer.Context,
    name: Name,
    description: Description,
    out: Out = None,
    example: Examples = None,
    hint: Hints = None,
    urls: Urls = None,
    rate: Rate = None,
    timezone: Zone = None,
    yes: Yes = False,
) -> None:
    """Give a task a new description. Its history, schedule and sinks stay."""
    from gleanwell.cli.asking import example_rows
    from gleanwell.workflow.drafts.authoring import Order

    given = (_urls(urls), example_rows(example), hint or ())
    _author(
        Order(description, name, user(), *given, rate=rate, timezone=timezone, replaces=True, out=out), context, yes
    )


@commands.command()
def repair(
    context: typer.Context, name: Name, hint: Hints = None, example: Examples = None, out: Out = None, yes: Yes = False
) -> None:
    """Write a new config for a task whose site has changed. It becomes active after the gate and a yes."""
    from gleanwell.cli import reviewing
    from gleanwell.cli.asking import example_rows, settled
    from gleanwell.cli.watching import publish_and_write
    from gleanwell.workflow.drafts import repairing
    from gleanwell.workflow.runs import outputs

    rows, sink = example_rows(example), outputs.checked_sink(out, name)
    with open_store() as store:
        draft = settled(
            lambda examples, hints: repairing.repair(
                store, name, user(), reviewing.Narrator(), hints=[*(hint or ()), *hints], examples=rows + examples
            ),
            context.obj,
            may_ask=not yes,
        )
        if draft is None:
            say(f"The active config of `{name}` passes the gate, so there is nothing to repair.")
            return
        reviewing.show_repair(store, draft)
        reviewing.confirm_repair(store, draft, yes)
        publish_and_write(store, draft.report, sink)
        say(f"Version {draft.version.number} of `{name}` is active.")


@commands.command()
def explain(
    name: Name,
    prompts: Annotated[
        bool, typer.Option("--prompts", help="Also print what the model was asked, and its answers.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Tell how a task's description was read, and why each field is read where it is."""
    from gleanwell.cli.explaining import show_account

    with open_store() as store:
        task = store.tasks.named(name, removed=True)
        version = store.versions.active(task) if task.active_version_id else store.versions.of_task(task.id)[-1]
    if as_json:
        print_json({"version": version.number, "clauses": version.requirement.clauses, "account": version.account})
    else:
        show_account(version, prompts)


@commands.command()
def probe(
    url: Annotated[str, typer.Argument(help="The page to look at.")], rate: Rate = None, as_json: AsJson = False
) -> None:
    """Print what a page offers: sections, forms, feeds, pagers and sets of records."""
    from gleanwell.cli.explaining import show_survey
    from gleanwell.workflow.drafts.authoring import survey

    with open_store() as store:
        seen = survey(store, url, rate)
    print_json(seen) if as_json else show_survey(seen)


def _author(order: "Order", context: typer.Context, yes: bool) -> None:
    from gleanwell.cli.asking import settled
    from gleanwell.cli.reviewing import Reviewer
    from gleanwell.cli.watching import write_published
    from gleanwell.workflow.drafts import authoring
    from gleanwell.workflow.runs import outputs

    with open_store() as store:
        draft = settled(
            lambda examples, hints: authoring.draft(
                store, order.answered(examples, hints), Reviewer(store, ask=not yes), full=True
            ),
            context.obj,
            may_ask=not yes,
        )
        name = draft.task.name
        schedule = authoring.adopt(store, draft, order.author)
        write_published(store, draft.report, outputs.described_sink(order.out, name, draft.version.requirement.output))
    if schedule:
        say(f"Scheduled as `{schedule.cron}` in {schedule.timezone}. `gleanwell serve` runs it.")
        if not draft.task.options.sinks:
            say(f"Scheduled rows stay in the store. `gleanwell sink add {name} TARGET` sends them on.")
    say(f"`gleanwell run {name}` collects it again.")


def _urls(path: Path | None) -> list[str]:
    from gleanwell.workflow.drafts.url_lists import read_urls

    return read_urls(path) if path else []
