"""A model as the driver: one conversation for each agent, in which every step is a tool's call or the result."""

from collections import Counter
from collections.abc import Callable
from datetime import date

from gleanwell.agents.drivers.driver import Attempts, DriverName
from gleanwell.agents.drivers.model import plans, views
from gleanwell.agents.drivers.model.client import Client
from gleanwell.agents.drivers.model.conversation import Conversation
from gleanwell.agents.drivers.model.steps import Ask, InstantiationStep, Reference, RequirementStep, StatedPlan, Submit
from gleanwell.agents.instantiation.assembling import assemble
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.agents.instantiation.submissions import doubts_about, faults_of, proposal_of
from gleanwell.agents.tools.arguments import Json, OpenPage
from gleanwell.agents.tools.quoting import as_written, quoted, written
from gleanwell.agents.tools.reference import TOPICS, reference
from gleanwell.agents.tools.rendering import render
from gleanwell.agents.tools.toolbox import Call, Toolbox
from gleanwell.agents.tools.trying import account_of
from gleanwell.agents.verification.waivers import without_waivers
from gleanwell.schemas.config import Access
from gleanwell.schemas.errors import Refusal, UsageError
from gleanwell.schemas.questions import Option, Question, Unsettled
from gleanwell.schemas.requirement import ModelCall, Plan, Requirement

# The requirement agent is told to finish while this many calls are left for the other and for the verifier.
_CALLS_FOR_LATER = 11
# A model that has met the same fault, or had the same result of the same step, so often will not get past it.
_SAME_FAULTS = 3
_FIRST_URLS = 3


class ModelDriver:
    name: DriverName = "model"

    def __init__(self, client: Client, tools: Toolbox, access: Access, sample: Callable[[Proposal], str]) -> None:
        self._client, self._tools, self._access, self._sample = client, tools, access, sample
        self._stated: StatedPlan | None = None
        self._filling: Conversation[InstantiationStep] | None = None
        self._seen: dict[str, str] = {}
        self._doubted: set[str] = set()
        self._faults = Counter[str]()

    @property
    def calls(self) -> list[ModelCall]:
        return self._client.calls

    def understand(self, brief: Requirement, attempts: Attempts) -> tuple[Requirement, Plan]:
        opened = self._tools.open(OpenPage(url=brief.urls[0]), brief.urls[1:_FIRST_URLS])
        outline = render("outline", page=self._tools.survey(opened), rendered=False)
        prompt = render("requirement", today=date.today(), outline=outline, **_job(brief, attempts))
        conversation = Conversation(self._client, "requirement", RequirementStep, prompt)

        def faults(answer: RequirementStep) -> list[str]:
            return plans.faults_of(answer.step, brief, self._tools) if isinstance(answer.step, StatedPlan) else []

        while not isinstance(step := conversation.answer(faults).step, StatedPlan):
            if isinstance(step, Ask):
                raise _unsettled(step)
            attempts.note("requirement", step.action, as_written(step))
            hurry = "\nFew steps are left: give the plan now." * (conversation.calls_left <= _CALLS_FOR_LATER)
            conversation.tell(self._used(step) + hurry)
        self._stated, self._seen = step, plans.seen_in(step)
        return plans.requirement_of(step, brief), plans.plan_of(step)

    def fill(self, requirement: Requirement, plan: Plan, attempts: Attempts) -> Proposal:
        self._tools.fields = requirement.fields
        self._tools.sample = lambda config: self._sample(self._proposal(config, requirement, plan, attempts)[0])
        conversation = self._resumed(requirement, plan, attempts)
        while True:
            step = conversation.answer().step
            if isinstance(step, Ask):
                raise _unsettled(step)
            attempts.note("instantiation", step.action, "" if isinstance(step, Submit) else as_written(step))
            if isinstance(step, Submit):
                if isinstance(result := self._submitted(step.config, requirement, plan, attempts), Proposal):
                    return result
            else:
                result = self._used(step)
            conversation.tell(result)

    def _used(self, call: Call | Reference) -> str:
        result = reference(call.topic) if isinstance(call, Reference) else self._tools.use(call)
        self._faults[seen := as_written(call) + result] += 1
        if self._faults[seen] >= _SAME_FAULTS:
            raise Refusal(f"{self._client.model} goes round in circles.", "Try a stronger model, or none.")
        return result

    def _resumed(self, requirement: Requirement, plan: Plan, attempts: Attempts) -> Conversation[InstantiationStep]:
        setback = views.setback(attempts)
        if self._filling:
            self._filling.tell(setback)
            return self._filling
        active = attempts.active.config if attempts.active and attempts.is_repair else None
        shown = views.of_plan(self._stated, requirement, self._tools) if self._stated else ""
        prompt = render(
            "instantiation",
            topics=TOPICS,
            chain=plan.chain,
            given_urls=len(requirement.urls) > 1,
            columns=views.columns(requirement, self._seen),
            conditions=[clause.text for clause in requirement.clauses if clause.role == "condition"],
            plan=quoted(plan.reasons) + (f', with "pages":{requirement.pages}' if requirement.pages else ""),
            earlier=active and quoted({"stages": list(map(written, active.stages)), "key": active.key}, 2000),
            setback=setback,
            views=views.of_config(active, requirement, attempts, self._tools) if active else shown,
            **_job(requirement, attempts),
        )
        self._filling = Conversation(self._client, "instantiation", InstantiationStep, prompt)
        return self._filling

    def _submitted(self, config: Json, requirement: Requirement, plan: Plan, attempts: Attempts) -> Proposal | str:
        """The proposal, or what the model has to see first."""
        try:
            proposal, doubts, rows = self._proposal(config, requirement, plan, attempts)
        except (UsageError, Refusal) as error:
            self._faults[error.cause] += 1
            if self._faults[error.cause] >= _SAME_FAULTS:
                raise Refusal(f"{self._client.model} found no config that can be used: {error.cause}") from None
            return f"That config cannot be used: {error}"
        fresh = [text for about, text in doubts.items() if about not in self._doubted]
        self._doubted |= doubts.keys()
        if not fresh:
            return proposal
        return "\n".join([rows(), *fresh, "Submit it corrected or, if these rows are right, as it is."])

    def _proposal(
        self, config: Json, requirement: Requirement, plan: Plan, attempts: Attempts
    ) -> tuple[Proposal, dict[str, str], Callable[[], str]]:
        probe = self._tools.probe
        made = assemble(config, requirement, self._access, probe, self._tools.catalogue)
        if faults := faults_of(made, requirement, attempts):
            raise UsageError(" ".join(faults))
        doubts = doubts_about(made, requirement, self._seen)
        proposal = proposal_of(made, requirement, plan, "model")
        return proposal, doubts, lambda: "\n".join(account_of(each, probe) for each in made.tried)


def _job(requirement: Requirement, attempts: Attempts) -> dict[str, object]:
    description, left_out = views.with_few_addresses(requirement)
    return {
        "description": description,
        "more_urls": left_out,
        "hints": without_waivers(requirement.hints),
        "examples": requirement.examples and quoted(requirement.examples[:3], 400),
        "known_rows": attempts.known_rows and quoted(attempts.known_rows[:2], 300),
    }


def _unsettled(step: Ask) -> Unsettled:
    options = [Option(label=answer[:300], hint=answer[:300]) for answer in step.answers[:5] if answer.strip()]
    return Unsettled([Question(text=step.question[:800], field=step.field, options=options)])
