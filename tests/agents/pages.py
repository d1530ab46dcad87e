"""Known rows, and pages to show them on."""

from datetime import date, timedelta

PLACES = "Ashby Brindle Corve Dunmow Elstow Farley Gissing Hadlow Ilam Kersey Lyng Mells Nayland Otley".split()
PEOPLE = ["Ann Reed", "Bo Lund", "Cy Marsh"]
NOTICES = [
    {
        "title": f"Road works planned in {place}",
        "date": str(date(2025, 12, 30) - timedelta(17 * n)),
        "link": f"/notice/{n}",
        "author": PEOPLE[n % 3],
        "cost": 1250.5 + 100 * n,
        "body": f"The lane through {place} closes for {n + 2} days, and buses will take the ring road instead.",
    }
    for n, place in enumerate(PLACES)
]
MENU = '<nav><ul><li><a href="/">Home</a></li><li><a href="/about">About us</a></li></ul></nav>'


def only(*names, rows=NOTICES):
    return [{name: row[name] for name in names} for row in rows]


def page(body, title="Notices"):
    return f"<!doctype html><html><head><title>{title}</title></head><body>{MENU}<h1>{title}</h1>{body}</body></html>"


def each(template, rows=NOTICES):
    return "".join(template.format(**row) for row in rows)


def items(rows=NOTICES):
    return "<ul class=notices>" + each('<li><a href="{link}">{title}</a> <span>{date}</span></li>', rows) + "</ul>"


def table(headers, rows):
    lines = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    return "<table><tr>" + "".join(f"<th>{header}</th>" for header in headers) + f"</tr>{lines}</table>"


def details(template="<dl><dt>Author</dt><dd>{author}</dd><dt>Cost</dt><dd>£{cost:,.2f}</dd></dl>"):
    story = "<div class=story><p>{body}</p></div>"
    return {row["link"]: page(each(template + story, [row]), row["title"]) for row in NOTICES}
