"use strict";

const report = JSON.parse(document.getElementById("content").textContent);
const picker = document.getElementById("country");
const reset = document.getElementById("reset");
const regions = new Intl.DisplayNames("en", { type: "region" });

const HALF_A_DAY = 43200e3;
const allDays = [
  Date.parse(report.days[0]) - HALF_A_DAY,
  Date.parse(report.days.at(-1)) + HALF_A_DAY,
].map((time) => new Date(time).toISOString().slice(0, 19));
let zoom = null;

const picked = () => (picker.value ? picker.value.split(",") : []);
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;"); // Plotly reads tags
const number = (value) => value?.toLocaleString("en") ?? "";

function countryName(code) {
  if (code === "??") return "Unknown";
  return /^[a-z]{2}$/.test(code) ? regions.of(code.toUpperCase()) : code.toUpperCase();
}

function linesOf(chart) {
  const codes = picked();
  if (!chart.byCountry || !codes.length) return chart.lines;
  return chart.lines.filter((line) => codes.includes(line.country));
}

// Traces

/** The outline of each unbroken stretch between a line's bounds. */
function band(line) {
  const x = [], y = [];
  let stretch = [];
  [...line.values, null].forEach((value, day) => {
    if (value !== null) return stretch.push(day);
    if (!stretch.length) return;
    for (const at of stretch) x.push(report.days[at]), y.push(line.high[at]);
    for (const at of stretch.reverse()) x.push(report.days[at]), y.push(line.low[at]);
    x.push(null), y.push(null);
    stretch = [];
  });
  return { x, y };
}

function lineTraces(chart, line, index) {
  const color = report.colours[index % report.colours.length];
  const partial = new Set(line.partial);
  const full = line.values.map((value, day) => (partial.has(day) ? null : value));
  const isAlone = (day) => (full[day - 1] ?? null) === null && (full[day + 1] ?? null) === null;
  const points = [...line.values.keys()].filter(
    (day) => partial.has(day) || (full[day] !== null && isAlone(day)),
  );
  const shared = {
    x: report.days,
    name: plain(line.label),
    legendgroup: line.label,
    visible: index < report.colours.length || "legendonly",
    mode: "lines",
    showlegend: false,
    hoverinfo: "skip",
  };
  const remarks = line.values.map((value, day) =>
    (line.low && value !== null ? ` (${number(line.low[day])} to ${number(line.high[day])})` : "") +
    (partial.has(day) ? `, ${chart.caveat}` : ""));
  const format = chart.name === "bandwidth" ? ".4s" : ",.2~f";
  return [
    line.low && { ...shared, ...band(line), fill: "toself", fillcolor: `${color}40`, mode: "none" },
    {
      ...shared, y: line.values, line: { color, width: 1, dash: "dot" }, text: remarks,
      hoverinfo: "all", hovertemplate: `%{y:${format}}%{text}`,
    },
    { ...shared, y: full, line: { color, width: 1.8 }, showlegend: true },
    points.length && {
      ...shared,
      mode: "markers",
      x: points.map((day) => report.days[day]),
      y: points.map((day) => line.values[day]),
      cliponaxis: false,
      marker: {
        size: 6, line: { color, width: 1.2 },
        color: points.map((day) => (partial.has(day) ? "#fff" : color)),
      },
    },
  ].filter(Boolean);
}

function strip(chart) {
  return [{
    type: "heatmap",
    x: report.days,
    y: chart.lines.map((line) => plain(line.label)),
    z: chart.lines.map((line) => line.values.map((value) => value ?? 0)),
    zmin: 0, zmax: 1, ygap: 3, showscale: false, colorscale: report.shades,
    hovertemplate: "%{y}, %{x|%Y-%m-%d}: %{z:.0%}<extra></extra>",
  }];
}

// Drawing

function shownLines(chart) {
  const lines = linesOf(chart);
  return chart.byCountry && !picked().length ? lines.slice(0, report.countriesShown) : lines;
}

/** A chart of one country has a rule at each of that country's events. */
function eventRules(chart) {
  if (!chart.name.endsWith("users-by-country") && chart.name !== "ooni-anomalies") return [];
  const isNetwork = chart.name.startsWith("network");
  return (report.events ?? [])
    .filter((event) => picked().includes(event.country) && (event.bridges === "all") === isNetwork)
    .map((event) => ({
      type: "line", x0: event.date, x1: event.date, yref: "paper", y0: 0, y1: 1, layer: "below",
      line: { width: 1, dash: "dash", color: event.event === "drop" ? "#b2182b" : "#00704f" },
    }));
}

/** Plotly fits the vertical axis to all days, also when only some are in view. */
function verticalRange(lines) {
  if (!zoom) return undefined;
  let top = 0;
  report.days.forEach((date, day) => {
    if (date < zoom[0].slice(0, 10) || date > zoom[1].slice(0, 10)) return;
    for (const line of lines) top = Math.max(top, (line.high ?? line.values)[day]);
  });
  return [0, top * 1.06 || 1];
}

function draw(chart) {
  const isStrip = chart.name === "coverage";
  const lines = shownLines(chart);
  const onPaper = { xref: "paper", yref: "paper", showarrow: false };
  const layout = {
    height: isStrip ? 40 + 22 * lines.length : 300,
    margin: { l: 96, r: 12, t: isStrip ? 4 : 34, b: chart.credit ? 42 : 36 },
    font: { family: "system-ui, sans-serif", size: 12, color: "#1c2733" },
    hovermode: isStrip ? "closest" : "x unified",
    hoverlabel: { namelength: -1 },
    showlegend: !isStrip,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", tracegroupgap: 0, uirevision: picker.value },
    xaxis: {
      type: "date", range: [...(zoom ?? allDays)], hoverformat: "%Y-%m-%d",
      showgrid: false, ticks: "outside", tickcolor: "#c3ccd5", linecolor: "#c3ccd5",
      dtick: report.days.length < 8 ? 2 * HALF_A_DAY : undefined,
    },
    yaxis: isStrip
      ? { type: "category", autorange: "reversed", fixedrange: true, ticksuffix: " " }
      : {
          title: { text: chart.unit }, range: verticalRange(lines), rangemode: "tozero",
          fixedrange: true, gridcolor: "#edf0f3", zeroline: false, exponentformat: "SI",
        },
    shapes: eventRules(chart),
    annotations: [
      !lines.length && { ...onPaper, text: "Nothing was reported of this country." },
      chart.credit && { ...onPaper, text: plain(chart.credit), x: 1, y: 0, yshift: -38, font: { size: 9 } },
    ].filter(Boolean),
  };
  const traces = isStrip ? strip(chart) : lines.flatMap((line, at) => lineTraces(chart, line, at));
  const options = { displayModeBar: false, responsive: true, showTips: false, doubleClick: false };
  return Plotly.react(chart.plot, traces, layout, options);
}

function setZoom(range) {
  zoom = range;
  reset.disabled = !range;
  report.charts.forEach(draw);
}

// Saving

function csv(chart) {
  const cell = (text) => `"${text.replace(/^[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
  const bounds = chart.lines[0].low ? ["low", "high"] : [];
  const rows = [["date", "label", "value", ...bounds, "partial"]];
  for (const line of linesOf(chart)) {
    const partial = new Set(line.partial);
    line.values.forEach((value, day) => {
      if (value === null) return;
      const limits = bounds.map((bound) => line[bound][day]);
      rows.push([report.days[day], cell(line.label), value, ...limits, partial.has(day)]);
    });
  }
  return new Blob(rows.map((row) => `${row}\n`), { type: "text/csv" });
}

function save(chart, format) {
  const filename = [chart.name, ...(chart.byCountry ? picked() : [])].join("-");
  if (format !== "csv") {
    const size = { width: 900, height: chart.plot.layout.height, scale: format === "png" ? 3 : 1 };
    return Plotly.downloadImage(chart.plot, { format, filename, ...size });
  }
  const href = URL.createObjectURL(csv(chart));
  Object.assign(document.createElement("a"), { href, download: `${filename}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60e3);
}

// The page

function listEvents() {
  const section = document.getElementById("events");
  const codes = picked();
  const events = (report.events ?? []).filter(
    (event) => !codes.length || !event.country || codes.includes(event.country),
  );
  section.hidden = !report.events;
  section.querySelector("table").hidden = !events.length;
  document.getElementById("no-events").hidden = events.length > 0;
  const body = section.querySelector("tbody");
  body.replaceChildren();
  for (const event of events) {
    const row = body.insertRow();
    const add = (content, className = "") =>
      Object.assign(row.insertCell(), { className }).append(content);
    const change = event.change === null ? "new" : `${number(Math.abs(event.change))}%`;
    add(event.date);
    add(event.country ? countryButton(event) : "all");
    add(event.transport ?? "all");
    add(event.bridges.replace(/([0-9A-F]{8})[0-9A-F]{32}/g, "$1"));
    add(`${event.event === "drop" ? "▼" : "▲"} ${change}`, `number ${event.event}`);
    for (const figure of [event.users, event.expected, event.days]) add(number(figure), "number");
    add(event.partial ? "partial" : "full");
  }
}

function countryButton(event) {
  const button = document.createElement("button");
  button.textContent = countryName(event.country);
  button.onclick = () => {
    picker.value = event.country;
    picker.onchange();
    const name = `${event.bridges === "all" ? "network-" : ""}users-by-country`;
    document.getElementById(name)?.scrollIntoView();
  };
  return button;
}

function fillPicker() {
  const codes = new Set(report.charts.flatMap((chart) => chart.lines.map((line) => line.country)));
  codes.delete(null);
  const label = (code) => `${countryName(code)} (${code})`;
  const options = [...codes].map((code) => new Option(label(code), code));
  picker.append(...options.sort((a, b) => a.text.localeCompare(b.text, "en")));
  if (report.countries.length > 1) picker.add(new Option(`${report.countries}`), 1);
  picker.value = `${report.countries}`;
  picker.parentElement.hidden = !codes.size;
  picker.onchange = () => {
    listEvents();
    report.charts.filter((chart) => chart.byCountry).forEach(draw);
  };
}

async function addChart(chart) {
  const section = document.getElementById("chart").content.firstElementChild.cloneNode(true);
  section.id = section.querySelector("code").textContent = chart.name;
  section.querySelector("h2").textContent = chart.title;
  section.querySelector(".note").textContent = chart.note;
  for (const button of section.querySelectorAll("button")) {
    button.onclick = () => save(chart, button.value);
  }
  if (chart.name === "coverage") document.getElementById("events").before(section);
  else document.querySelector("main").append(section);

  chart.plot = section.querySelector(".plot");
  await draw(chart);
  chart.plot.on("plotly_doubleclick", () => setZoom(null));
  chart.plot.on("plotly_relayout", (change) => {
    if (Object.keys(change).some((key) => key.startsWith("xaxis.range"))) {
      setZoom([...chart.plot.layout.xaxis.range]);
    }
  });
}

fillPicker();
listEvents();
reset.onclick = () => setZoom(null);
Promise.all(report.charts.map(addChart)).then(() => document.body.classList.add("drawn"));
