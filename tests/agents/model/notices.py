"""A job in German, on a table whose headers are French."""

from tests.agents.pages import NOTICES
from tests.scripted_model import submit, value_id

ASK = "Gib mir Überschrift und Verfasser aller Meldungen von URL/"
FIELDS = {"Überschrift": "text", "Verfasser": "text"}
ROWS = [{"überschrift": row["title"], "verfasser": row["author"]} for row in NOTICES]


def stage(site, prompt, author="Ann Reed", **more):
    fields = {"überschrift": value_id(prompt, "Road works planned in Ashby"), "verfasser": value_id(prompt, author)}
    return {"type": "list", "urls": [f"{site.base}/"], "records": "S1", "fields": fields} | more


def filled(site, **more):
    return lambda prompt: submit(stage(site, prompt, **more))
