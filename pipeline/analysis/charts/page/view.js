// What the reader has chosen. It lives in the address's fragment, and the controls follow it.

let view;

function readView() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const day = (name, otherwise) => {
    const text = asked.get(name) ?? "";
    const found = /^\d{4}-\d\d-\d\d$/.test(text) ? dayOf(text) : NaN;
    return Number.isNaN(found) ? otherwise : clamp(found, 0, LAST_DAY);
  };
  const [from, to] = d3.sort([day("from", 0), day("to", LAST_DAY)]);
  const codes = asked.get("country")?.toLowerCase().match(/\b[a-z0-9]{2}\b|\?\?/g) ?? [];
  return {
    countries: asked.has("country") ? [...new Set(codes)] : report.countries,
    from,
    to,
    log: asked.has("scale") ? asked.get("scale") === "log" : report.log,
    hide: asked.getAll("hide"),
    show: asked.getAll("show"),
  };
}

function fragment({ countries, from, to, log, hide, show }) {
  const parts = [
    `${countries}` !== `${report.countries}` && ["country", countries],
    // Both dates, so that a link shows the same days once the report has grown.
    ...(from > 0 || to < LAST_DAY ? [["from", dateText(from)], ["to", dateText(to)]] : []),
    log !== report.log && ["scale", log ? "log" : "linear"],
    ...hide.map((id) => ["hide", id]),
    ...show.map((id) => ["show", id]),
  ];
  const text = `${new URLSearchParams(parts.filter(Boolean))}`;
  return `#${text.replace(/%2C|%3A/g, decodeURIComponent)}`;
}

/** `typing` is a field to leave as it is, as the reader has not finished with it. */
function changeView(change, typing) {
  const next = fragment({ ...view, ...change });
  if (next !== fragment(view)) history.pushState(null, "", next);
  return render(typing);
}

function zoom(factor, centre = (view.from + view.to) / 2, [from, to] = [view.from, view.to]) {
  const days = clamp(Math.round((to - from + 1) * factor), 1, report.days);
  const first = clamp(Math.round(centre - (days - 1) / 2), 0, report.days - days);
  return changeView({ from: first, to: first + days - 1 });
}

const showAllDates = () => changeView({ from: 0, to: LAST_DAY });

function addCountry() {
  const field = byId("country");
  const typed = field.value.trim().toLowerCase();
  if (!typed) return;
  const named = (test) =>
    Object.keys(report.countryNames).filter((code) => test(countryName(code).toLowerCase(), code));
  const exact = named((name, code) => typed === name || typed === code);
  const found = exact.length ? exact : named((name) => name.startsWith(typed));
  if (found.length !== 1) {
    const some = listed(found.slice(0, 5).map(countryName));
    field.setCustomValidity(some ? `Which one? There are ${some}.` : "This page has no such country.");
    return field.reportValidity();
  }
  field.value = "";
  changeView({ countries: [...new Set([...view.countries, ...found])] });
}

function takeDate({ target: field }) {
  if (field.value < "1970") return; // empty, or a year that is half typed
  const day = clamp(dayOf(field.value), 0, LAST_DAY);
  const dates = field.id === "from"
    ? { from: day, to: day > view.to ? LAST_DAY : view.to }
    : { from: day < view.from ? 0 : view.from, to: day };
  changeView(dates, field);
}

function connectControls() {
  const names = Object.entries(report.countryNames).sort((a, b) => a[1].localeCompare(b[1], "en"));
  byId("countries").append(...names.map(([code, name]) => new Option(`${name} (${code})`, name)));
  byId("picker").hidden = !names.length;
  byId("picker").onsubmit = (event) => (event.preventDefault(), addCountry());
  byId("country").oninput = (event) => {
    event.target.setCustomValidity("");
    // A choice from the list, and not a key: "Niger" may be on its way to "Nigeria".
    if (!event.inputType || event.inputType === "insertReplacementText") addCountry();
  };
  for (const field of [byId("from"), byId("to")]) {
    Object.assign(field, { min: dateText(0), max: dateText(LAST_DAY), onchange: takeDate });
    field.onblur = () => (field.value = dateText(view[field.id]));
  }
  byId("zoom-in").onclick = () => zoom(1 / 2);
  byId("zoom-out").onclick = () => zoom(2);
  byId("reset").onclick = showAllDates;
  byId("log").onchange = (event) => changeView({ log: event.target.checked });
}

function showControls(typing) {
  for (const field of [byId("from"), byId("to")]) {
    if (field !== typing) field.value = dateText(view[field.id]);
  }
  byId("dates").textContent = `${datesText(view.from, view.to)}, UTC`;
  byId("log").checked = view.log;
  d3.select("#picked").selectAll("button").data(view.countries, String).join("button")
    .attr("type", "button")
    .attr("aria-label", (code) => `Remove ${countryName(code)}`)
    .text((code) => `${countryName(code)} ×`)
    .on("click", (_, code) => changeView({ countries: view.countries.filter((at) => at !== code) }));
}
