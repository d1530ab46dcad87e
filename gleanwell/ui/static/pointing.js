// The Draft page: a cell lights up its source in the site's page, and a click there is sent as a correction.
const frame = document.getElementById("site");
let shown = 0;
let lit = null;

const tabs = () => [...document.querySelectorAll("[data-tab]")];

function show(number) {
  const tab = tabs()[number] ?? tabs()[0];
  frame.parentElement.hidden = !tab;
  if (!tab) return;
  shown = tabs().indexOf(tab);
  for (const each of tabs()) each.setAttribute("aria-pressed", each === tab);
  if (frame.dataset.address !== tab.dataset.tab) frame.src = frame.dataset.address = tab.dataset.tab;
  else light();
}

function light() {
  const page = frame.contentDocument;
  for (const each of page?.querySelectorAll("[data-lit]") ?? []) each.removeAttribute("data-lit");
  const source = lit && Number(lit.page) === shown && page?.querySelector(`[data-spot="${CSS.escape(lit.spot)}"]`);
  if (!source) return;
  source.setAttribute("data-lit", "");
  source.closest("details")?.setAttribute("open", "");
  const box = source.getBoundingClientRect();
  const view = frame.contentWindow;
  if (box.top < 0 || box.top > view.innerHeight - 30) view.scrollBy(0, box.top - view.innerHeight / 3);
  if (box.left < 0 || box.left > view.innerWidth - 30) view.scrollBy(box.left - 30, 0);
}

function point(event) {
  const form = document.getElementById("pointer");
  const selection = frame.contentDocument.getSelection();
  const marked = selection.toString().trim();
  const start = marked ? selection.getRangeAt(0).commonAncestorContainer : event.target;
  const spot = (start.closest ? start : start.parentElement).closest("[data-spot]");
  if (!form || !spot || form.querySelector("fieldset").disabled) return;
  event.preventDefault();
  Object.entries({ page: shown, spot: spot.dataset.spot, marked }).forEach(([name, value]) => (form.elements[name].value = value));
  htmx.trigger(form, "submit");
}

frame.addEventListener("load", () => {
  frame.contentDocument.addEventListener("click", point);
  frame.contentDocument.addEventListener("keydown", (event) => event.key === "Enter" && point(event));
  light();
});

for (const name of ["mouseover", "focusin"]) {
  document.addEventListener(name, (event) => {
    const cell = event.target.closest("td[data-spot]");
    if (cell) show(Number((lit = cell.dataset).page));
  });
}
document.addEventListener("click", (event) => {
  const tab = event.target.closest("[data-tab]");
  if (tab) show(tabs().indexOf(tab));
});
document.addEventListener("input", (event) => {
  if (event.target.name === "new_column") document.querySelector('[name=aim][value="column:"]').checked = true;
});
htmx.onLoad(() => show(shown));
