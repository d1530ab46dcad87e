"""What one job of authoring works with: the probe, the driver, and the model's read-back if there is a model."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from gleanwell.agents.drivers.driver import Driver
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.agents.tools.probe import Memory, Probe
from gleanwell.agents.tools.quoting import quoted
from gleanwell.agents.verification.sample import sample_of
from gleanwell.agents.verification.verifier import ReadBack, verify
from gleanwell.schemas.config import Access
from gleanwell.store import Store
from gleanwell.web.credentials import Secrets
from gleanwell.web.session import Session
from gleanwell.workflow.operations.scheduling import check_timezone
from gleanwell.workflow.runs import running

_ROWS_SHOWN = 4


@dataclass(frozen=True)
class Workbench:
    store: Store
    probe: Probe
    driver: Driver
    read_back: ReadBack | None = None
    secrets: Secrets | None = None


@contextmanager
def probing(
    store: Store, access: Access, timezone: str, secrets: Secrets | None = None, memory: Memory | None = None
) -> Iterator[Probe]:
    check_timezone(timezone)
    with Session(access, store.rates, secrets) as web:
        yield Probe(web, timezone, memory)


def workbench(store: Store, probe: Probe, access: Access, secrets: Secrets | None = None) -> Workbench:
    """With a model if one is set, and else with the built-in driver. Each is imported only when it is used."""
    if not store.settings.model:
        from gleanwell.agents.drivers.builtin.driver import BuiltinDriver

        return Workbench(store, probe, BuiltinDriver(store, probe, access), secrets=secrets)
    from gleanwell.agents.drivers.model.client import Client
    from gleanwell.agents.drivers.model.driver import ModelDriver
    from gleanwell.agents.tools.toolbox import Toolbox
    from gleanwell.agents.verification.read_back import read_back

    client = Client(store.settings.model, store.settings)
    driver = ModelDriver(client, Toolbox(probe), access, partial(try_config, store, probe, secrets))
    return Workbench(store, probe, driver, partial(read_back, client), secrets)


def try_config(store: Store, probe: Probe, secrets: Secrets | None, proposal: Proposal) -> str:
    """The tool: a sample run with the gate's findings and the verifier's objections. It leaves nothing in the store."""
    with tempfile.TemporaryDirectory() as folder:
        settings = store.settings.model_copy(update={"home": Path(folder), "database": None, "archive": None})
        with Store(settings) as scratch:
            task = scratch.tasks.create("trial", proposal.requirement)
            run_id = running.start(scratch, scratch.versions.add(task.id, proposal.config, author="tool").id, "sample")
            running.collect(scratch, run_id, preloaded=probe.documents, secrets=secrets)
            probe.documents |= scratch.pages.documents(run_id)
            report, sample = running.gate(scratch, run_id), sample_of(scratch, run_id, probe, [])
    lines = [f"{report.rows} rows in the sample, which the gate {'passes' if report.passed else 'refuses'}."]
    names = [column.name for column in proposal.config.columns]
    lines += [quoted({name: row.values.get(name) for name in names}) for row in sample.rows[:_ROWS_SHOWN]]
    lines += [f"{'Finding' if each.blocks else 'Note'}: {quoted(each.message, 400)}" for each in report.findings[:8]]
    return "\n".join([*lines, *(f"Objection: {quoted(each.text, 700)}" for each in verify(sample, probe))])
