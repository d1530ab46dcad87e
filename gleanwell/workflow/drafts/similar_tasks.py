"""The description of a task like an existing one, for another site."""

from gleanwell.agents.requirement.addresses import urls_in
from gleanwell.agents.requirement.secrets import find_login, find_secrets
from gleanwell.schemas.errors import UsageError
from gleanwell.store import Store


def description_like(store: Store, name: str, url: str) -> str:
    """The task's own words with the new address, and without its secrets, which are for its own site.

    Where those words do not name the columns, or name several addresses, the columns are asked for by name.
    """
    if urls_in(url) != [url.strip()]:
        raise UsageError(
            "With --like, give the other site's address in place of a description.", "It starts with http."
        )
    version = store.versions.active(store.tasks.named(name))
    asked = version.requirement
    _, text = find_login(asked.description)
    for secret in sorted(find_secrets(text, asked.urls[0]), key=lambda each: -each.start):
        text = text[: secret.start].rstrip(", ") + text[secret.end :]
    named = urls_in(text)
    columns = [column.name for column in version.config.columns]
    is_spelt_out = [each.name for each in asked.fields if each.words.casefold() in text.casefold()] == columns
    if len(named) == 1 and named[0] in text and is_spelt_out:
        return text.replace(named[0], url.strip())
    if asked.constraints or asked.keywords:
        advice = "Describe the new task in full with `gleanwell collect`."
        raise UsageError(f"The conditions of `{name}` cannot be carried over to another address.", advice)
    return f"Get the {', '.join(column.replace('_', ' ') for column in columns)} of every row at {url.strip()}"
