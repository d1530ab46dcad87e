// What all pages share: local times, the browser's time zone, and a form's error beside the form.
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const inFull = new Intl.DateTimeFormat(undefined, { weekday: "short", day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit" });

htmx.onLoad((part) => {
  for (const time of part.querySelectorAll("time")) {
    time.title = `${inFull.format(new Date(time.dateTime))}, ${zone}`;
    if (!time.hasAttribute("data-relative")) time.textContent = inFull.format(new Date(time.dateTime));
  }
  for (const field of part.querySelectorAll("input[name=zone]")) field.value ||= zone;
  for (const list of part.querySelectorAll("datalist[data-zones]")) {
    list.replaceChildren(...Intl.supportedValuesOf("timeZone").map((name) => new Option(name)));
  }
});

function tell(event, text) {
  const place = event.detail.elt.closest("form")?.querySelector(".problem");
  if (place) place.textContent = text;
}
document.addEventListener("htmx:beforeRequest", (event) => tell(event, ""));
document.addEventListener("htmx:sendError", (event) => tell(event, "The server cannot be reached. Try again."));
document.addEventListener("htmx:responseError", (event) => {
  const { xhr } = event.detail;
  const isOurs = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain") && xhr.status !== 500;
  tell(event, isOurs ? xhr.responseText : "Something went wrong on the server. Try again.");
});
