"""Performs a config's actions in one tab, waiting on the page's requests and changes."""

import asyncio
import json
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from playwright.async_api import Error, Locator, Page
from playwright.async_api import TimeoutError as PlaywrightTimeout

from gleanwell.schemas.documents import Document, VisitEnding
from gleanwell.schemas.paging import Action, Click, ClickThrough, Fill, Scroll, Select, Wait
from gleanwell.web.traffic import Traffic

# How long an element that an action names may take to appear.
ELEMENT_SECONDS = 15
# A page has settled when it has neither asked for nor changed anything for this long.
QUIET_SECONDS = 0.15
# Scripts put off their work after typing, clicking or scrolling; only this much silence shows that nothing will come.
REACTION_SECONDS = 1.5
# A page with a ticker or a poll never settles, and is read as it stands after this long.
RESTLESS_SECONDS = 5.0
# Requests of a page may queue behind a low rate, but one that is held open must not hold up the visit for ever.
TRAFFIC_SECONDS = 120
# A search that runs in a web worker makes no request and sets no timer. Only its notice shows that it is not done.
NOTICE_SECONDS = 10.0
# Virtual lists are scrolled by less than a screen, so that no record falls between two states.
SCREEN_SHARE = 0.8

# Counts changes, and the short timers that the page has pending, since those are how scripts put off their work. It
# also keeps each shadow root, because a closed one cannot be reached later.
_WATCH = """(() => {
  const watch = window.__gleanwell = {changed: performance.now(), timers: new Set()};
  const observer = new MutationObserver(() => { watch.changed = performance.now(); });
  const observe = root => observer.observe(root, {childList: true, subtree: true, characterData: true});
  observe(document);
  watch.shadows = new Map();
  const attach = Element.prototype.attachShadow;
  Element.prototype.attachShadow = function (options) {
    const root = attach.call(this, options);
    watch.shadows.set(this, root);
    observe(root);
    return root;
  };
  const set = window.setTimeout, clear = window.clearTimeout;
  let depth = 0;
  window.setTimeout = (work, delay, ...rest) => {
    if (typeof work !== 'function') return set(work, delay, ...rest);
    const level = depth + 1;
    const id = set(() => {
      watch.timers.delete(id);
      depth = level;
      try { work(...rest); } finally { depth = 0; }
    }, delay);
    if (level < 3 && !(delay > 1000)) watch.timers.add(id);
    return id;
  };
  window.clearTimeout = id => { watch.timers.delete(id); clear(id); };
})()"""
_QUIET = """ms => document.readyState === 'complete' && !window.__gleanwell.timers.size
  && performance.now() - window.__gleanwell.changed >= ms"""
_CONTENT = """() => { let hash = 0; let text = document.body ? document.body.textContent : '';
  for (const [host, root] of window.__gleanwell.shadows) if (host.isConnected) text += root.textContent;
  for (let i = 0; i < text.length; i++) hash = (hash * 31 + text.charCodeAt(i)) | 0;
  return text.length + ':' + hash; }"""
# The page as it is shown, with each shadow root in its host and each slot filled. Null if it has no shadow root.
_FLATTENED = """() => {
  const shadows = window.__gleanwell.shadows, inert = document.implementation.createHTMLDocument('');
  if (!shadows.size && ![...document.querySelectorAll('*')].some(each => each.shadowRoot)) return null;
  const copies = (node, inShadow) => {
    if (inShadow && node.localName === 'style') return [];
    if (inShadow && node.localName === 'slot') {
      const given = node.assignedNodes();
      return (given.length ? given : [...node.childNodes]).flatMap(each => copies(each, true));
    }
    const copy = inert.importNode(node, node.localName === 'template'), root = shadows.get(node) || node.shadowRoot;
    for (const child of (root || node).childNodes) copy.append(...copies(child, inShadow || !!root));
    return [copy];
  };
  return '<!DOCTYPE html>' + copies(document.documentElement, false)[0].outerHTML;
}"""
_SAYS_BUSY = r"""() => {
  const busy = '(loading|searching|please wait|(preparing|initializing) search)( results| data)?'
    + '|正在(加载|搜索|查询)|(数据)?(加载|搜索|查询)中';
  return !!document.body && new RegExp(`^\\s*(${busy})[ .…。]*$`, 'im').test(document.body.innerText);
}"""
_NAME_FIELD = "input[type=email], input[type=text], input[type=tel], input:not([type])"
_USABLE = """control => !control.closest(':disabled, [disabled], [aria-disabled=true], .disabled, .is-disabled')"""
_SCROLL = """(element, share) => {
  const box = element === document.documentElement ? document.scrollingElement : element, before = box.scrollTop;
  box.scrollTo({top: share ? before + box.clientHeight * share : box.scrollHeight, behavior: 'instant'});
  if (box.scrollTop === before) (box === document.scrollingElement ? document : box).dispatchEvent(new Event('scroll'));
  return new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(box.scrollTop > before))));
}"""


class Tab:
    def __init__(self, page: Page, traffic: Traffic, pages: int | None) -> None:
        self._page, self._traffic, self._pages = page, traffic, pages
        self._states = 1
        self._heeds_notice = True
        self.documents: list[Document] = []
        self.ending: VisitEnding = "no_next"

    async def perform(self, url: str, actions: Sequence[Action]) -> None:
        await self._open(url)
        # The notice at the foot of a page that scrolls is always there.
        self._heeds_notice = not any(isinstance(action, Scroll) for action in actions)
        await self._outwait_notice()
        for action in actions:
            try:
                await self._act(action)
            except PlaywrightTimeout:
                raise Error(f"the action `{action.op}` found nothing at `{action.selector}`") from None
        await self._keep_state()
        if self.ending != "scope":
            self.ending = self._traffic.ending_of_visit() or self.ending

    async def log_in(self, url: str, username: str, password: str, others: Mapping[str, str]) -> bool:
        """Whether the page has stopped asking for a password. A form may ask for the name first, on its own."""
        await self._open(url)
        secret = self._page.locator("input[type=password]").locator("visible=true").first
        around = self._page.locator("form:has(input[type=password])")
        scope = around.first if await around.count() else self._page
        await scope.locator(_NAME_FIELD).locator("visible=true").first.fill(username)
        if not await secret.count():
            await self._press_enter()
        for name, value in others.items():
            await self._page.locator(f"[name={json.dumps(name, ensure_ascii=False)}]").first.fill(value)
        await secret.fill(password)
        await self._press_enter()
        return not await secret.count()

    async def _press_enter(self) -> None:
        before = await self._content()
        await self._page.keyboard.press("Enter")
        await self._changes_from(before)
        await self._settle()

    async def _open(self, url: str) -> None:
        self._page.set_default_timeout(ELEMENT_SECONDS * 1000)
        await self._page.add_init_script(_WATCH)
        await self._page.goto(url, wait_until="commit")
        await self._settle()

    async def _act(self, action: Action) -> None:
        if isinstance(action, ClickThrough):
            await self._click_through(action)
        elif isinstance(action, Scroll):
            await self._scroll(action)
        elif isinstance(action, Wait):
            await self._page.locator(action.selector).first.wait_for(state="attached")
            await self._settle()
        else:
            before = await self._content()
            await _operate(action, self._page.locator(action.selector).locator("visible=true").first)
            await self._changes_from(before)
            await self._outwait_notice()

    async def _outwait_notice(self) -> None:
        """Wait while the page says that it is loading. A notice that outlasts the wait is not heeded again."""
        deadline = time.monotonic() + NOTICE_SECONDS
        while self._heeds_notice and await self._evaluate(_SAYS_BUSY):
            await self._settle()
            self._heeds_notice = time.monotonic() < deadline

    async def _click_through(self, action: ClickThrough) -> None:
        control = self._page.locator(action.selector).locator("visible=true").first
        seen = {await self._content()}
        while await control.count() and await control.evaluate(_USABLE):
            if self._at_limit():
                return
            if not action.appends:
                await self._keep_state()
            before, mark = await self._content(), self._traffic.mark
            await control.click(no_wait_after=True)
            changed = await self._changes_from(before)
            if self._lost_since(mark, changed):
                return
            if not changed or (content := await self._content()) in seen:
                if await control.count() and await control.evaluate(_USABLE):
                    self.ending = "repeat"
                return
            seen.add(content)
            self._states += 1

    async def _scroll(self, action: Scroll) -> None:
        box = self._page.locator(action.selector or "html").first
        while not self._at_limit():
            if action.virtual:
                await self._keep_state()
            before, mark = await self._content(), self._traffic.mark
            moved = await box.evaluate(_SCROLL, SCREEN_SHARE if action.virtual else 0)
            if moved and action.virtual:
                await self._settle()
                changed = await self._content() != before
            else:
                changed = await self._changes_from(before)
            if self._lost_since(mark, changed) or not (changed or (moved and action.virtual)):
                return
            self._states += changed

    def _at_limit(self) -> bool:
        if self._pages is not None and self._states >= self._pages:
            self.ending = "scope"
        return self.ending == "scope"

    def _lost_since(self, mark: int, changed: bool) -> bool:
        """Whether a request of the last step failed."""
        ending = self._traffic.ending_since(mark, page_changed=changed)
        self.ending = ending or self.ending
        return ending is not None

    async def _changes_from(self, before: str) -> bool:
        """Wait for the page to react to what was just done, and say whether its text changed."""
        deadline = time.monotonic() + REACTION_SECONDS
        while True:
            await self._settle()
            if await self._content() != before:
                return True
            if time.monotonic() > deadline:
                return False

    async def _settle(self) -> None:
        patience, limit = RESTLESS_SECONDS, time.monotonic() + TRAFFIC_SECONDS
        while patience > 0 and time.monotonic() < limit:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._traffic.idle.wait(), limit - time.monotonic())
            requests = self._traffic.started
            await asyncio.sleep(QUIET_SECONDS)
            patience -= QUIET_SECONDS
            if await self._evaluate(_QUIET, QUIET_SECONDS * 1000) and self._traffic.started == requests:
                return

    async def _content(self) -> str:
        return str(await self._evaluate(_CONTENT))

    async def _evaluate(self, script: str, argument: float | None = None) -> object:
        """None while the tab is between two pages."""
        try:
            return await asyncio.wait_for(self._page.evaluate(script, argument), TRAFFIC_SECONDS)
        except TimeoutError:
            raise Error("the page's script does not end") from None
        except Error as error:
            if "context was destroyed" in error.message or "navigat" in error.message:
                return None
            raise

    async def _keep_state(self) -> None:
        if not self._page.url.startswith("http"):
            return
        body = str(await self._evaluate(_FLATTENED) or await self._page.content()).encode(errors="replace")
        if not self.documents or self.documents[-1].body != body:
            self.documents.append(Document(self._page.url, body, 200, {"content-type": "text/html; charset=utf-8"}))


async def _operate(action: Fill | Select | Click, element: Locator) -> None:
    if isinstance(action, Select):
        await element.select_option(label=action.option)
    elif isinstance(action, Click):
        await element.click(no_wait_after=True)
    else:
        # Key by key, because many search boxes listen for key events only.
        await element.fill("")
        await element.press_sequentially(action.text)
        if action.enter:
            await element.press("Enter", no_wait_after=True)
