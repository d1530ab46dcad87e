"""The driver for an MCP client, which has made its decisions before it calls: it hands in a whole config."""

from dataclasses import replace

from gleanwell.agents.drivers.builtin.understanding import read_words
from gleanwell.agents.drivers.builtin.words.around_conditions import Inexpressible
from gleanwell.agents.drivers.driver import Attempts, DriverName
from gleanwell.agents.instantiation.assembling import assemble
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.agents.instantiation.submissions import faults_of, proposal_of
from gleanwell.agents.requirement.column_names import column_name
from gleanwell.agents.tools.arguments import Json
from gleanwell.agents.tools.catalogue import Catalogue
from gleanwell.agents.tools.probe import Probe
from gleanwell.schemas.base import Kind
from gleanwell.schemas.config import Access
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.filters import Filter, HasText
from gleanwell.schemas.requirement import Clause, ModelCall, Plan, Requirement, Wanted


class OutsideDriver:
    name: DriverName = "client"

    def __init__(
        self, config: Json, columns: dict[str, Kind], probe: Probe, catalogue: Catalogue, access: Access
    ) -> None:
        self._config, self._columns = config, columns
        self._probe, self._catalogue, self._access = probe, catalogue, access

    @property
    def calls(self) -> list[ModelCall]:
        return []

    def understand(self, brief: Requirement, attempts: Attempts) -> tuple[Requirement, Plan]:
        """The parser reads the description, so that the verifier can hold the client's config against it."""
        try:
            read = read_words(brief.description, brief.urls)
        except Inexpressible as refusal:
            read = brief.model_copy(update={"clauses": [Clause(text=refusal.words, role="condition")]})
        clauses = [Clause(text=f"{each.field} {_asks(each)}", role="condition") for each in read.constraints]
        clauses += [Clause(text=remark.text, role="unplaced") for remark in read.remarks if remark.limits]
        fields = [Wanted(name=column_name(name), words=name, kind=kind) for name, kind in self._columns.items()]
        changes = {"fields": fields, "clauses": [*read.clauses, *clauses], "examples": brief.examples}
        return read.model_copy(update=changes), Plan(chain=[], reasons=["The client chose the chain."])

    def fill(self, requirement: Requirement, plan: Plan, attempts: Attempts) -> Proposal:
        made = assemble(self._config, requirement, self._access, self._probe, self._catalogue)
        if faults := faults_of(made, requirement, attempts):
            raise Refusal(" ".join(faults))
        proposal = proposal_of(made, requirement, plan, "client")
        # The gate holds the config to the limits on dates and numbers that the parser found.
        constraints = [*requirement.constraints, *proposal.requirement.constraints]
        return replace(proposal, requirement=proposal.requirement.model_copy(update={"constraints": constraints}))


def _asks(condition: Filter) -> str:
    return " ".join(condition.any_of) if isinstance(condition, HasText) else ""
