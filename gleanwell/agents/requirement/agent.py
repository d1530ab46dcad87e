"""The requirement agent: a description and a site → a Requirement and a Plan, before any config exists."""

from collections.abc import Sequence

from gleanwell.agents.drivers.driver import Attempts, Driver
from gleanwell.agents.requirement.addresses import addresses_of
from gleanwell.agents.requirement.secrets import find_login, find_secrets
from gleanwell.schemas.base import Row
from gleanwell.schemas.requirement import Plan, Requirement

# Whatever a driver makes of the description, these stay as the user gave them.
_THE_USERS = ("description", "urls", "credentials", "login", "hints")


def brief_of(
    description: str, more_urls: Sequence[str] = (), examples: Sequence[Row] = (), hints: Sequence[str] = ()
) -> Requirement:
    """What is taken from the user without any driver: the addresses, the names of secrets, and their answers."""
    login, rest = find_login(description)
    urls = addresses_of(rest, more_urls)
    return Requirement(
        description=description,
        urls=urls,
        credentials=[each.credential for each in find_secrets(description, urls[0])],
        login=login,
        examples=list(examples),
        hints=list(dict.fromkeys(hints)),
    )


def understand(brief: Requirement, driver: Driver, attempts: Attempts) -> tuple[Requirement, Plan]:
    """The driver reads the description and explores the site. Raises Unsettled where it has to ask."""
    requirement, plan = driver.understand(brief, attempts)
    attempts.note("requirement", "plan", " → ".join(plan.chain))
    return as_given(requirement, brief), plan


def as_given(requirement: Requirement, brief: Requirement) -> Requirement:
    earlier = requirement.earlier_examples or brief.earlier_examples
    return requirement.model_copy(
        update={name: getattr(brief, name) for name in _THE_USERS} | {"earlier_examples": earlier}
    )
