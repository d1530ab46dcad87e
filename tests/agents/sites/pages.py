"""The pages of a small shop."""


def page(body, title="Lamp shop"):
    menu = '<nav><a href="/">Home</a> <a href="/help">Help</a></nav>'
    return f"<!doctype html><html lang=en><title>{title}</title><body>{menu}<main><h1>{title}</h1>{body}</main></html>"


def table(rows):
    head = "".join(f"<th>{name.title()}</th>" for name in rows[0])
    lines = "".join("<tr>" + "".join(f"<td>{value}</td>" for value in row.values()) + "</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{lines}</tbody></table>"


def links(targets):
    return "<ul>" + "".join(f'<li><a href="{url}">{text}</a></li>' for text, url in targets.items()) + "</ul>"


def item(goods):
    return page(
        f"<dl><dt>Name</dt><dd>{goods['name']}</dd><dt>Price</dt><dd>£{goods['price']}0</dd></dl>", goods["name"]
    )
