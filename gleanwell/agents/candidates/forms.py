"""A page's search boxes, drop-downs and buttons."""

import re
from dataclasses import dataclass

from gleanwell.agents.candidates.markup import own_selectors, quoted, sign, tag_of
from gleanwell.extraction.page import Page
from gleanwell.extraction.pagers import names_of
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.selecting import select, xpath
from gleanwell.extraction.text import fold, text_of


@dataclass(frozen=True)
class SearchBox:
    field: Element
    form: Element | None


def search_boxes(page: Page) -> list[SearchBox]:
    """The likeliest first. One in the page's content goes before the site-wide one in its header."""
    found = []
    for field in xpath(page.html, "//input[not(@type) or @type = 'text' or @type = 'search' or @type = 'TEXT']"):
        form = next(field.iterancestors("form"), None)
        if form is not None and xpath(form, ".//input[@type = 'password' or @type = 'email']") and not _asp(form):
            continue
        said = [field.get(name, "") for name in ("type", "name", "id", "placeholder", "aria-label", "title")]
        said += [label_of(field), *([] if form is None else [form.get(n, "") for n in ("role", "action", "id")])]
        weight = sum(bool(sign("search_box").search(text)) for text in said if text)
        alone = form is not None and len(xpath(form, ".//input[not(@type) or @type = 'text']")) == 1
        if weight or alone:
            in_frame = bool(xpath(field, "ancestor::*[self::header or self::nav or self::footer or self::aside]"))
            found.append((min(weight, 2) - 1.5 * in_frame, SearchBox(field, form)))
    return [box for _, box in sorted(found, key=lambda pair: -pair[0])]


def _asp(form: Element) -> bool:
    return bool(xpath(form, ".//input[@name = '__VIEWSTATE']"))


def label_of(control: Element) -> str:
    labels = xpath(control, "//label[@for = $id] | ancestor::label", id=control.get("id", "\t"))
    before = xpath(control, "preceding::text()[normalize-space()][1]")
    return text_of(labels[0]) if labels else str(before[0]).strip()[-30:] if before else ""


def submit_button(scope: Element) -> Element | None:
    """The button that Enter would press, or else one that says so."""
    buttons = xpath(scope, ".//button | .//input[@type = 'submit' or @type = 'button' or @type = 'image']")
    worded = [b for b in buttons if any(sign("search_button").fullmatch(name) for name in names_of(b))]
    pressed = [b for b in buttons if b.get("type", "submit") == "submit" and scope.tag == "form"]
    return next(iter(worded or pressed), None)


def option_named(page: Page, label: str) -> Element | None:
    """An option's label may end with a count."""
    options = [(option, fold(text_of(option))) for option in page.html.iter("option")]
    return next((option for option, text in options if re.sub(r"\(\d+\)$", "", text) == fold(label)), None)


def box_labelled(page: Page, label: str) -> Element | None:
    boxes = xpath(page.html, "//form//input[@name][not(@type) or @type = 'text' or @type = 'search']")
    said = ((box, (label_of(box), box.get("placeholder", ""), box.get("name"))) for box in boxes)
    return next((box for box, names in said if _words(label) and _words(label) in map(_words, names)), None)


def _words(name: str | None) -> list[str]:
    return [word.removesuffix("s") for word in re.findall(r"[^\W_]+", (name or "").casefold())]


def date_params(form: Element) -> tuple[str | None, str | None]:
    """The fields for the first and last day, in a form whose browser would send them as ISO dates."""
    names = [str(name) for name in xpath(form, ".//input[@type = 'date']/@name")]
    since = next((name for name in names if sign("since_param").search(name)), None)
    return since, next((name for name in names if name != since and sign("until_param").search(name)), None)


def browser_selector(control: Element, page: Page) -> str:
    """A selector for the browser, by a control's words where it has some."""
    tag, text = tag_of(control), text_of(control)
    if control.tag in ("a", "button") and re.search(r"[^\W\d]", text) and not re.search(r"\d", text):
        return f"{tag}:has-text({quoted(text)})"
    keys = ("name", "aria-label", "placeholder", "value", "title")
    options = [f"{tag}[{key}={quoted(value)}]" for key in keys if (value := control.get(key))]
    options += [selector for selector, _ in own_selectors(control)]
    parent = control.getparent()
    options += [f"{selector} > {tag}" for selector, _ in ([] if parent is None else own_selectors(parent))]
    fallback = f"{tag}:text-is({quoted(text)})" if text else tag
    return next((option for option in options if select(page.html, option)[:1] == [control]), fallback)


def opener_of(page: Page, label: str) -> Element | None:
    """The widget that opens a scripted drop-down: the one under that label, or the page's only one."""
    widgets = xpath(page.html, "//*[@role = 'combobox' or @aria-haspopup = 'listbox' or (self::input and @readonly)]")
    labelled = [w for w in widgets if label and fold(label) in fold(label_of(w) + w.get("placeholder", ""))]
    widget: Element | None = next(iter(labelled or (widgets if len(widgets) == 1 else [])), None)
    if widget is None or widget.tag != "input":
        return widget
    # Such an input lies under the widget's own placeholder, which takes the click.
    boxes = [
        box for box in list(widget.iterancestors())[:5] if re.search(r"(select|dropdown)(\s|$)", box.get("class", ""))
    ]
    return boxes[-1] if boxes else widget
