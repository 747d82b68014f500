// Which lines, days and marks a chart shows in the present view, and in which colours.

const MOST_LISTED = 24; // lines in a legend
const MOST_RESERVED = 6; // transports whose colours no other line may have

const lineId = (chart, line) => [chart.name, line.country, line.label].filter(Boolean).join(":");
const isPicked = (code) => !view.countries.length || view.countries.includes(code);

/** All lines of the picked countries, the largest first. */
const linesOf = (chart) => chart.lines.filter((line) => !chart.byCountry || isPicked(line.country));

/** The legend's entries. Each picked country has its largest lines shown. */
function entriesOf(chart) {
  const { linesShown, countriesShown } = report;
  const groups = chart.byCountry && view.countries.length
    ? view.countries.map((code) => chart.lines.filter((line) => line.country === code))
    : [chart.lines.slice(0, chart.byCountry ? countriesShown : undefined)];
  const shown = chart.isStrip ? MOST_LISTED : Math.max(2, linesShown / groups.length);
  const most = Math.max(shown, MOST_LISTED / groups.length);
  return groups.flatMap((lines) => lines.slice(0, most).map((line, rank) => {
    const id = lineId(chart, line);
    return { line, id, isShown: view.show.includes(id) || (rank < shown && !view.hide.includes(id)) };
  }));
}

function toggle({ id, isShown }) {
  const [hide, show] = [view.hide, view.show].map((ids) => ids.filter((each) => each !== id));
  const wasChosen = hide.length + show.length < view.hide.length + view.show.length;
  if (!wasChosen) (isShown ? hide : show).push(id);
  return changeView({ hide, show });
}

/** Gives each subject the next colour that is free, and the same one ever after. */
function palette(taken = []) {
  const free = report.colours.filter((colour) => !taken.includes(colour));
  return d3.scaleOrdinal(free.length ? free : report.colours);
}

/** One country has one colour in all charts, and so has one transport. */
function paint(panels) {
  const countries = palette().domain(view.countries);
  const transports = palette(report.colours.slice(0, 1)).domain(report.transports);
  const reserved = [report.colours[0], ...report.transports.slice(0, MOST_RESERVED).map(transports)];
  for (const { chart, entries } of panels) {
    const isByCountry = chart.byCountry && view.countries.length !== 1;
    const shared = (line) =>
      isByCountry || !line.subject ? countries(line.country)
        : report.transports.includes(line.subject) ? transports(line.subject) : null;
    const own = palette([...reserved, ...entries.map(({ line }) => shared(line))]);
    for (const entry of entries) entry.colour = shared(entry.line) ?? own(entry.line.subject);

    // Dashes tell apart the lines of one colour, and mean the same in each colour.
    const kind = ({ line }) => (isByCountry ? line.label : line.label.replace(line.subject, ""));
    const dashes = d3.scaleOrdinal(report.dashes);
    const needsDashes = new Set(entries.map((entry) => entry.colour)).size < entries.length;
    for (const entry of entries) entry.dash = needsDashes ? dashes(kind(entry)).join(" ") : "";
  }
}

/** The view's days, unless they would squeeze what the chart has into a corner. */
function daysOf(lines) {
  const first = Math.max(view.from, d3.min(lines, (line) => line.first));
  const last = Math.min(view.to, d3.max(lines, (line) => line.last));
  const isSqueezed = first <= last && last - first + 1 < (view.to - view.from + 1) * report.squeezed;
  return isSqueezed ? [first, last] : [view.from, view.to];
}

function marksOf(chart, [from, to]) {
  const suits = ({ countries, kind }) => !countries.length ||
    (chart.byCountry ? countries.some((code) => view.countries.includes(code)) : kind === "own");
  return chart.marks.map((at) => report.marks[at])
    .filter((mark) => mark.first >= from && mark.first <= to && suits(mark));
}

/** All that is needed to draw each chart. */
function panelsOfView() {
  const panels = report.charts.map((chart) => {
    const entries = entriesOf(chart);
    const shown = entries.filter((entry) => entry.isShown);
    const days = daysOf(entries.map((entry) => entry.line));
    const log = view.log && !chart.counted;
    return { chart, entries, shown, days, log, marks: marksOf(chart, days) };
  });
  paint(panels.filter((panel) => !panel.chart.isStrip));
  return panels;
}
