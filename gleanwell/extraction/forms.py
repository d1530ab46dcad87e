"""What a browser would send for a form."""

from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.text import text_of

_NEVER_SENT = frozenset({"submit", "button", "image", "reset", "file"})


def default_values(form: Element) -> dict[str, str]:
    """The fields of a form that nobody has touched."""
    values = {}
    for control in xpath(form, ".//*[self::input or self::select or self::textarea][@name][not(@disabled)]"):
        kind = control.get("type", "text").lower()
        if control.tag == "select":
            options = xpath(control, ".//option[@selected]") or xpath(control, ".//option")
            if options:
                values[control.get("name")] = option_value(options[0])
        elif kind in ("checkbox", "radio"):
            if control.get("checked") is not None:
                values[control.get("name")] = control.get("value", "on")
        elif kind not in _NEVER_SENT:
            values[control.get("name")] = control.get("value") or control.text or ""
    return values


def option_value(option: Element) -> str:
    return option.get("value", text_of(option))


def action_of(form: Element, page: Page) -> str:
    return page.absolute(form.get("action", "")) or page.url


def hidden_fields(page: Page, keyword_param: str) -> dict[str, str]:
    """Those of the form that has the keyword's field."""
    path = "(//form[.//*[@name = $name]])[1]//input[@name][translate(@type, 'HIDEN', 'hiden') = 'hidden']"
    return {field.get("name"): field.get("value", "") for field in xpath(page.html, path, name=keyword_param)}
