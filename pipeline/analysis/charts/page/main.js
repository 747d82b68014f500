// Puts the page together, and draws it again whenever the view changes.

const PRINT_WIDTH = 700;

const hasFigures = ({ shown, days }) =>
  shown.some(({ line }) => daysIn(days).some((day) => figure(line, "value", day) >= 0));

/** What a reader must know of the chart in this view. */
function remarksOn(panel) {
  const { chart, entries, days, marks } = panel;
  const has = (code) => chart.lines.some((line) => line.country === code);
  const absent = chart.byCountry ? view.countries.filter((code) => !has(code)) : [];
  const lines = linesOf(chart);
  const withheld = chart.withheld.filter((day) => day >= view.from && day <= view.to);
  const span = () => datesText(d3.min(lines, (at) => at.first), d3.max(lines, (at) => at.last));
  return [
    absent.length && `Nothing was reported of ${listed(absent.map(countryName))}.`,
    lines.length && !hasFigures(panel) &&
      (panel.shown.length ? `No data on these dates. The chart has ${span()}.` : "All lines are hidden."),
    `${days}` !== `${[view.from, view.to]}` &&
      `This chart has its own time axis, as its data covers only ${datesText(...days)}.`,
    entries.length < lines.length && `These are the largest ${entries.length} of ${number(lines.length)} lines.`,
    withheld.length && `${report.withheld} ${datesText(withheld[0], withheld.at(-1))}.`,
    ...marks.filter((mark) => mark.kind === "change").map(markText),
  ].filter(Boolean);
}

function showLegend({ chart, entries }) {
  const legend = d3.select(chart.section).select(".legend");
  // Buttons are kept from one drawing to the next, so that they keep the keyboard's focus.
  const keys = chart.isStrip
    ? legend.selectAll("span.note").data(report.shades).join("span").attr("class", "note")
    : legend.selectAll("button").data(entries, (entry) => entry.id).join("button")
      .attr("aria-pressed", (entry) => entry.isShown)
      .on("click", (_, entry) => toggle(entry));
  keys.html("").each(function (key) {
    addKey(d3.select(this).append("svg").attr("width", 22).attr("height", 10), key);
    this.append(key.name ? ` ${key.name}` : lineName(key.line));
  });
}

function show(panel, width) {
  const { chart, entries, days, log, marks } = panel;
  const section = d3.select(chart.section).classed("empty", !hasFigures(panel));
  section.select(".remarks").text(remarksOn(panel).join("\n"));
  chart.stopReading();
  const look = JSON.stringify([width, days, log, marks, entries.map(({ line, ...rest }) => rest)]);
  if (look === chart.look) return;
  const { svg, x } = plot(panel, width);
  Object.assign(chart, { panel, x, look });
  section.select(".drawing").node().replaceChildren(svg.attr("aria-hidden", true).node());
  showLegend(panel);
}

const pageWidth = () => byId("help").clientWidth;

async function render(typing) {
  const asked = (view = readView());
  document.body.classList.remove("drawn");
  showControls(typing);
  const panels = panelsOfView();
  await Promise.all(panels.map(({ chart, shown }) => unpack(chart, shown.map(({ line }) => line))));
  if (view !== asked) return; // the reader has moved on
  const width = pageWidth();
  showEvents();
  byId("by-country").firstChild.textContent = view.countries.length
    ? `${listed(view.countries.map(countryName))} in every source`
    : "The largest countries";
  for (const panel of panels) show(panel, width);
  document.body.classList.add("drawn");
}

const bandNote = (chart) =>
  chart.columns.includes("high") ? `The band around a line is its ${chart.band}.` : "";

function addChart(chart) {
  chart.section = byId("chart").content.firstElementChild.cloneNode(true);
  const section = d3.select(chart.section).attr("id", `chart-${chart.name}`);
  section.select("h3").text(chart.title);
  section.select("code").text(chart.name);
  section.select(".whose").text(chart.whose);
  section.select(".note").text([bandNote(chart), chart.note, chart.credit].join(" "));
  section.select(".plot").attr("aria-label", chart.title);
  section.selectAll(".save button").on("click", (event) => save(chart, event.target.value));
  byId(chart.byCountry ? "by-country" : "everywhere").append(chart.section);
  connectPlot(chart);
}

function addList(id, pairs) {
  byId(id).hidden = !pairs.length;
  for (const [term, meaning] of pairs) {
    d3.select(`#${id} dl`).call((list) => list.append("dt").text(term)).append("dd").text(meaning);
  }
}

report.charts.forEach(addChart);
for (const id of ["by-country", "everywhere"]) byId(id).hidden = !byId(id).querySelector(".chart");
addList("missing", report.missing);
addList("terms", report.terms);
byId("links").hidden = !report.links.length;
d3.select("#links ul").selectAll().data(report.links).join("li").append("a")
  .attr("href", ([, address]) => address).text(([label]) => label);
connectControls();
render();

const redraw = (width) => {
  for (const chart of report.charts) if (chart.panel) show(chart.panel, width);
};
addEventListener("hashchange", () => render());
addEventListener("beforeprint", () => redraw(PRINT_WIDTH));
for (const name of ["resize", "afterprint"]) addEventListener(name, () => redraw(pageWidth()));
