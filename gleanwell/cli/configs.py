"""Commands for config versions."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gleanwell.cli.console import AsJson, Name, Out, open_store, print_json, print_table, say, user
from gleanwell.schemas.errors import UsageError

if TYPE_CHECKING:
    from gleanwell.schemas.tasks import Version

commands = typer.Typer()

Number = Annotated[int | None, typer.Argument(help="A version's number, as `history` shows it.")]


@commands.command()
def validate(
    target: Annotated[str | None, typer.Argument(metavar="FILE_OR_NAME", help="A config file, or a task.")] = None,
    schema: Annotated[bool, typer.Option("--schema", help="Print the JSON Schema, with the plugins'.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check a config without visiting the site."""
    from gleanwell.collectors.checks import check_config
    from gleanwell.schemas.validation import config_schema
    from gleanwell.workflow.files.config_files import read_config

    if schema:
        print_json(config_schema(with_plugins=True))
        return
    if target is None:
        raise UsageError("Nothing to validate was named.", "Give a config file or a task's name.")
    if Path(target).is_file() or Path(target).suffix in (".json", ".yaml", ".yml"):
        config = read_config(Path(target))
    else:
        with open_store() as store:
            check_config(config := store.versions.active(store.tasks.named(target)).config)
    chain, columns = [stage.type for stage in config.stages], [column.name for column in config.columns]
    if as_json:
        print_json({"valid": True, "chain": chain, "columns": columns})
    else:
        print(f"Valid: {' → '.join(chain)}, giving {', '.join(columns)}.")


@commands.command()
def history(name: Name, as_json: AsJson = False) -> None:
    """List a task's config versions."""
    with open_store() as store:
        versions = store.versions.of_task(store.tasks.named(name, removed=True).id)
    fields = ("number", "state", "created_at", "author", "decided_by", "note")
    entries = [{field: getattr(version, field) for field in fields} for version in versions]
    if as_json:
        print_json(entries)
    else:
        print_table(("version", "state", "made", "author", "decided by", "note"), [[*e.values()] for e in entries])


@commands.command()
def diff(name: Name, old: Number = None, new: Number = None) -> None:
    """Show how two config versions differ; by default the active one and the one that it replaced."""
    from gleanwell.workflow.files import configs

    with open_store() as store:
        task = store.tasks.named(name, removed=True)
        after = store.versions.numbered(task, new) if new else store.versions.active(task)
        before = store.versions.numbered(task, old) if old else configs.parent(store, task, after)
    print(configs.diff(before, after) or f"Versions {before.number} and {after.number} are the same.\n", end="")


@commands.command()
def rollback(name: Name, version: Number = None) -> None:
    """Make an earlier config version active again; by default the one that the active one replaced."""
    from gleanwell.workflow.files import configs

    with open_store() as store:
        task = store.tasks.named(name, removed=True)
        chosen = (
            store.versions.numbered(task, version)
            if version
            else configs.parent(store, task, store.versions.active(task))
        )
        store.versions.activate(chosen.id, user(), rollback=True)
    say(f"Version {chosen.number} of `{name}` is active. The next run uses it.")


@commands.command("export-config")
def export_config(
    name: Name,
    version: Number = None,
    out: Annotated[Path | None, typer.Option(help="A .json or .yaml file; by default standard output.")] = None,
    yaml: Annotated[bool, typer.Option("--yaml", help="Write YAML.")] = False,
) -> None:
    """Write a config version, to edit or to keep in git."""
    from gleanwell.sinks.files import replacing
    from gleanwell.workflow.files.configs import config_text

    with open_store() as store:
        task = store.tasks.named(name, removed=True)
        chosen = store.versions.numbered(task, version) if version else store.versions.active(task)
    text = config_text(chosen.config, yaml=yaml or (out is not None and out.suffix in (".yaml", ".yml")))
    if out is None:
        print(text, end="")
    else:
        with replacing(out) as file:
            file.write(text.encode())


@commands.command("import-config")
def import_config(
    name: Name,
    file: Annotated[Path, typer.Argument(help="A config in JSON or YAML.")],
    url: Annotated[list[str] | None, typer.Option(help="Start here instead. May be repeated.")] = None,
    keyword: Annotated[list[str] | None, typer.Option(help="Search for this instead. May be repeated.")] = None,
    sample_only: Annotated[bool, typer.Option("--sample-only", help="Activate it after the sample.")] = False,
    out: Out = None,
) -> None:
    """Put a config through the gate, as a new task or as the next version of one."""
    from gleanwell.cli.watching import collect_and_judge, refusal, run_to_end
    from gleanwell.workflow.files import importing
    from gleanwell.workflow.files.config_files import read_config
    from gleanwell.workflow.runs import outputs, running
    from gleanwell.workflow.runs.estimating import estimate

    if sample_only and out:
        raise UsageError("A sample's rows are not written out.", "Leave out --sample-only or --out.")
    config = importing.retarget(read_config(file), url or [], keyword or [])
    sink = outputs.checked_sink(out, name)
    with open_store() as store:

        def prove(draft: "Version") -> None:
            sample = collect_and_judge(store, running.start(store, draft.id, "sample"))
            if not sample.passed:
                raise refusal(store, sample)
            say(f"The sample passed. A full run takes {estimate(store, sample.run)}.")
            if not sample_only:
                run_to_end(store, running.start(store, draft.id), sink, preloaded=store.pages.documents(sample.run))

        draft = importing.adopt_imported(store, name, config, user(), prove)
    say(f"Version {draft.number} of `{name}` is active.")
