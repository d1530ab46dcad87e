"""The trials with class names scrambled, wrappers added and markup minified: `python -m benchmarks.scrambled`."""

import hashlib
import re
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from benchmarks.replay import cases, collect, forked, runner, serving

_VERBATIM = re.compile(rb"(<(script|style|textarea)\b.*?</\2\s*>|<!--.*?-->)", re.IGNORECASE | re.DOTALL)
_PREFORMATTED = re.compile(rb"(<pre\b.*?</pre>)", re.IGNORECASE | re.DOTALL)
_CLASSES = re.compile(rb"""(<[a-z][^<>]*?\sclass=)(["'])(.*?)\2""", re.IGNORECASE | re.DOTALL)
_BLOCK = rb"</?(?:div|ul|ol|li|table|thead|tbody|tr|td|th|p|h\d|section|article|dl|dt|dd|nav|header|footer)\b[^<>]*>"
_WRAPPED = (b"table", b"ul", b"ol", b"dl", b"h1", b"article", b"section")


def scramble(recording, seed):
    """In place, and on bytes, so that every page keeps its encoding. Classes that scripts may need are spared."""
    types = {route["file"]: route.get("type", "text/html") for route in recording.routes.values() if route.get("file")}
    pages = [name for name, kind in types.items() if "html" in kind]
    has_scripts = any("javascript" in kind for kind in types.values())
    scripts = [recording.files[name] for name, kind in types.items() if "javascript" in kind]
    scripts += [found[0] for name in pages if has_scripts for found in _VERBATIM.finditer(recording.files[name])]
    spared = set(re.findall(rb"[\w-]+", b" ".join(scripts)))
    for name in pages:
        recording.files[name] = _scrambled(recording.files[name], seed.encode(), spared)


def _scrambled(page, seed, spared):
    def renamed(name):
        digest = hashlib.sha256(seed + name[0]).digest()
        return name[0] if name[0] in spared else bytes(97 + byte % 26 for byte in digest[:6])

    kept = []
    markup = _VERBATIM.sub(lambda found: kept.append(found[0]) or b"<\x01>", page)
    markup = _CLASSES.sub(lambda m: m[1] + m[2] + re.sub(rb"\S+", renamed, m[3]) + m[2], markup)
    for tag in _WRAPPED:
        opening, closing = re.compile(rb"<%s\b" % tag, re.I), re.compile(rb"</%s\s*>" % tag, re.I)
        if len(opening.findall(markup)) == len(closing.findall(markup)):
            markup = closing.sub(rb"\g<0></div>", opening.sub(rb"<div>\g<0>", markup))
    markup = b"".join(part if n % 2 else _minified(part) for n, part in enumerate(_PREFORMATTED.split(markup)))
    return re.sub(b"<\x01>", lambda _: kept.pop(0), markup)


def _minified(markup):
    return re.sub(rb" ?(%s) ?" % _BLOCK, rb"\1", re.sub(rb"\s+", b" ", markup), flags=re.IGNORECASE)


def outcome(case):
    with serving(case) as site, forked() as product:
        scramble(site.recording, case["name"])
        result, _, note = runner.judge(case, *collect(product, case, site), product.last_words)
    if result != "right":
        print(f"{result:8}{case['name']:42} {note}", flush=True)
    return result


if __name__ == "__main__":
    with ThreadPoolExecutor(2) as pool:
        outcomes = Counter(pool.map(outcome, cases(*sys.argv[1:] or ["*"])))
    print(", ".join(f"{outcomes[name]} {name}" for name in ("right", "refused", "wrong", "crash")))
    sys.exit(bool(outcomes["wrong"] or outcomes["crash"]))
