"""The whole job on a bundled site: from a sentence to a config, and that config through the fixed DAG."""

import os
import signal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from gleanwell.cli.console import Out, open_store, say, user
from gleanwell.schemas.errors import GleanwellError

commands = typer.Typer()

TASK = "seeds"
DESCRIPTION = "Collect the name, price, grower and harvest date of every seed at {url}"
# The site is our own, so there is nobody to be polite to.
RATE = 100


@commands.command()
def demo(
    out: Out = None,
    site: Annotated[
        int | None, typer.Option(metavar="PORT", min=1, max=65535, help="Only serve the site, to try commands on.")
    ] = None,
) -> None:
    """Collect from a bundled site, then run the config in Airflow. Needs no key, and leaves your store alone."""
    from gleanwell.cli.demo_site import demo_site

    with demo_site(site or 0) as url:
        if site:
            say(f'Serving until Ctrl-C. In another terminal:\n  gleanwell collect "{DESCRIPTION.format(url=url)}"')
            signal.pause()
        with TemporaryDirectory(prefix="gleanwell-demo-") as home:
            _isolate(home)
            _author(DESCRIPTION.format(url=url), out)
            _run_in_airflow(Path(home))
    say('\nNow try a site of your own: gleanwell collect "Collect … from URL" --out rows.csv')


def _isolate(home: str) -> None:
    """Through the environment, because Airflow's processes have to see the same."""
    for name in [name for name in os.environ if name.startswith("GLEANWELL_") and name != "GLEANWELL_LOG"]:
        del os.environ[name]
    bypassed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    os.environ.update(GLEANWELL_HOME=home, no_proxy=",".join(filter(None, [bypassed, "127.0.0.1"])))


def _author(description: str, out: str | None) -> None:
    from gleanwell.cli.reviewing import Reviewer
    from gleanwell.workflow.drafts import authoring
    from gleanwell.workflow.files import configs
    from gleanwell.workflow.runs import outputs, running

    sink = outputs.checked_sink(out, TASK)
    say(f'$ gleanwell collect "{description}"')
    with open_store() as store:
        order = authoring.Order(description, TASK, user(), rate=RATE)
        draft = authoring.draft(store, order, Reviewer(store, ask=False), full=True)
        run = running.publish(store, draft.report.run)
        say(f"{draft.report.verdict}\n\nThe config, which runs from now on with no model:\n")
        say(configs.config_text(draft.version.config, yaml=True).partition("\naccess:")[0] + "\n…\n")
        if sink:
            outputs.write_out(store, run.id, sink)
            outputs.require_delivered(store)


def _run_in_airflow(home: Path) -> None:
    from gleanwell.cli.dag_trial import run_through_dag

    say("· Running it through the fixed DAG in Airflow, which takes a moment to set up")
    (dag_run,) = run_through_dag(home, TASK)
    say("\n".join(f"  {step:12} {state}" for step, state in dag_run.steps.items()))
    if dag_run.state != "success":
        raise GleanwellError("The DAG's run failed.", "`gleanwell doctor` checks the installation.")
    with open_store() as store:
        (run,) = store.runs.of_task(store.tasks.named(TASK).id, state="published", limit=1)
    say(f"Airflow published {run.rows} rows. Model code that it imported: {', '.join(dag_run.model_code) or 'none'}.")
