"""Ways to change the made-up notices, their site and its config."""

from io import BytesIO

from openpyxl import Workbook

from tests.notices import NAMES, api, card, css, fields, listing


def swapped(first, second):
    return lambda items: [item | {first: item[second], second: item[first]} for item in items]


def month_first(items):
    return [item | {"date": "{1}/{0}/{2}".format(*item["date"].split("/"))} for item in items]


def restyled(item):
    return card(item).replace('<li class="notice">', '<li class="tile">').replace("span", "p").replace("h2", "h3")


def boxed(items):
    routes = listing(items, lambda item: "" if item["id"] % 2 else card(item))
    for number, path in enumerate(path for path in routes if path.startswith("/list")):
        rest = "".join(restyled(item) for item in items[10 * number : 10 * number + 10] if item["id"] % 2)
        routes[path] = routes[path].replace("</ul>", f"</ul><section><ol>{rest}</ol></section>")
    return routes


def renamed(items, every=1):
    return api([{("by" if k == "author" and i["id"] % every == 0 else k): v for k, v in i.items()} for i in items])


def with_field(name, rule):
    return {"fields": fields(lambda n: css("h2" if n == "title" else f".{n}")) | {name: rule}}


def workbook(items, formula_in):
    """Two sheets, of which one has a formula without its result."""
    book, file = Workbook(), BytesIO()
    book.active.title = "Notices"
    for row in [NAMES, *([item[name] for name in NAMES] for item in items)]:
        book.active.append(row)
    book.create_sheet("Sums")
    for row in [("Area", "Cost"), ("North", 1), ("South", 2), ("East", 3)]:
        book["Sums"].append(row)
    book[formula_in]["A3"] = "=A2"
    book.save(file)
    return {"/file.csv": file.getvalue()}
