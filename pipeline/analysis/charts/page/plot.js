// One panel as SVG. All styling is in attributes, so that a saved picture looks the same.

const INK = "#1c2733", GREY = "#566573", FAINT = "#e6eaee";
const MARGIN = { left: 44, right: 8, top: 26, bottom: 22 };
const COUNTS_HEIGHT = 62, STRIP_HEIGHT = 34;

const daysIn = ([from, to]) => d3.range(from, to + 1);
const shadeOf = (share) => report.shades.findLast((shade) => (share || 0) >= shade.least);

function newSvg(width, height) {
  return d3.create("svg").attr("width", width).attr("height", height)
    .attr("viewBox", [0, 0, width, height])
    .attr("font-family", "system-ui, sans-serif").attr("font-size", 12);
}

const addText = (parent, x, y, text, fill = GREY) =>
  parent.append("text").attr("x", x).attr("y", y).attr("fill", fill).text(text);

const addStroke = (parent, path, colour, width = 1) =>
  parent.append("path").attr("d", path).attr("fill", "none").attr("stroke", colour)
    .attr("stroke-width", width).attr("stroke-linejoin", "round");

const addKey = (parent, { colour, dash }, x = 0, y = 5) =>
  addStroke(parent, `M${x},${y}h22`, colour, 2.5).attr("stroke-dasharray", dash || null);

/** Returns the picture, and the scale that places a day in it. */
function plot(panel, width) {
  const { chart, days: [from, to] } = panel;
  const x = d3.scaleLinear([from - 0.5, to + 0.5], [MARGIN.left, width - MARGIN.right]);
  const floor = chart.isStrip ? STRIP_HEIGHT * panel.shown.length : clamp(width * 0.3, 210, 260);
  const bottom = floor + (chart.counted ? COUNTS_HEIGHT : 0);
  const svg = newSvg(width, bottom + MARGIN.bottom);
  if (chart.isStrip) drawStrip(svg, panel, x);
  else drawLines(svg, panel, x, floor);
  if (chart.counted) drawCounts(svg, panel, x, [bottom, floor + 24]);
  drawDates(svg, panel.days, x, bottom);
  drawMarks(svg, panel.marks, x, floor);
  return { svg, x };
}

/** Whole days, months or years: the figures are daily. */
function drawDates(svg, [from, to], x, y) {
  const [left, right] = x.range();
  const apart = (to - from + 1) / Math.floor((right - left) / 85);
  const step = [1, 2, 7, 14].find((days) => days >= apart);
  const months = [1, 2, 3, 6].find((count) => count * 31 >= apart);
  const interval = months ? d3.utcMonth.every(months) : d3.utcYear.every(Math.ceil(apart / 365));
  const ticks = step
    ? d3.range(from, to + 1, step)
    : interval.range(dateOf(from), dateOf(to + 1)).map(dayOf);
  const axis = svg.append("g").attr("class", "dates").attr("text-anchor", "middle");
  addStroke(axis, `M${left},${y}H${right}${ticks.map((day) => `M${x(day)},${y}v4`).join("")}`, "#9aa7b3");
  for (const day of ticks) {
    const text = dateText(day).slice(0, step ? 10 : months ? 7 : 4);
    if (x(day) + text.length * 3.6 < right + MARGIN.right) addText(axis, x(day), y + 17, text);
  }
}

function drawLevels(svg, ticks, x, y, title) {
  const axis = svg.append("g").attr("class", "levels");
  const short = d3.format(ticks.at(-1) >= 1e4 ? ".4~s" : ",~f");
  for (const tick of ticks) {
    addStroke(axis, `M${MARGIN.left},${y(tick)}H${x.range()[1]}`, FAINT);
    addText(axis, MARGIN.left - 5, y(tick) + 4, short(tick)).attr("text-anchor", "end");
  }
  addText(svg, 0, y.range()[1] - 12, title);
}

/** An axis that fits the lines and days shown. The logarithmic one has a place for zero. */
function levels({ shown, days, log }, range) {
  const of = (column) => shown.flatMap(({ line }) => d3.extent(daysIn(days), (day) => figure(line, column, day)));
  const [least = 0, most = 0] = d3.extent(of("value"));
  const top = Math.max(most, Math.min(d3.max(of("high")) ?? 0, 1.5 * most)) || 1;
  if (!log) {
    const y = d3.scaleLinear([0, top], range).nice(5);
    return [y, y.ticks(5)];
  }
  const lowest = Math.floor(Math.log10(Math.max(least, 1)));
  const highest = Math.max(10 ** (lowest + 1), 1.2 * top);
  const powers = d3.range(lowest, Math.floor(Math.log10(highest)) + 1);
  const ticks = [...(least < 1 ? [0] : []), ...powers.map((power) => 10 ** power)];
  return [d3.scaleSymlog([ticks[0], highest], range), ticks];
}

function drawLines(svg, panel, x, floor) {
  const [y, ticks] = levels(panel, [floor, MARGIN.top]);
  drawLevels(svg, ticks, x, y.clamp(true), panel.chart.unit + (panel.log ? ", log scale" : ""));
  const days = daysIn(panel.days);
  const radius = clamp((x(1) - x(0)) * 0.6, 1.3, 2.8);
  for (const { line, colour, dash } of panel.shown.toReversed()) {
    const height = (column) => (day) => y(figure(line, column, day));
    const has = (day) => day >= days[0] && day <= days.at(-1) && figure(line, "value", day) >= 0;
    const isPartial = (day) => has(day) && figure(line, "partial", day) > 0;
    const isFull = (day) => has(day) && !isPartial(day);
    const through = (test) => d3.line(x, height("value")).defined(test).digits(1)(days);
    const points = (test) => days.filter(test).map((day) =>
      `M${x(day) - radius},${height("value")(day)}a${radius},${radius} 0 1 0 0,-.01z`).join("");

    const group = svg.append("g").attr("class", "line").attr("aria-label", lineName(line));
    const band = d3.area(x, height("low"), height("high")).digits(1)
      .defined((day) => figure(line, "high", day) >= 0);
    group.append("path").attr("d", band(days)).attr("fill", colour).attr("opacity", 0.17);
    const isDotted = (day) => has(day) && [day - 1, day, day + 1].some(isPartial);
    addStroke(group, through(isDotted), colour).attr("stroke-dasharray", "1.5 2.5");
    addStroke(group, through(isFull), colour, days.length > 500 ? 1.1 : 1.8)
      .attr("class", "full").attr("stroke-dasharray", dash || null);
    const isAlone = (day) => isFull(day) && !isFull(day - 1) && !isFull(day + 1);
    addStroke(group, points(isAlone), colour).attr("fill", colour);
    addStroke(group, points(isPartial), colour).attr("fill", "#fff");
  }
}

/** What each day's figures rest on, stacked in the lines' colours. */
function drawCounts(svg, { chart, shown, days }, x, range) {
  const layers = d3.stack().keys(shown)
    .value((day, { line }) => figure(line, "count", day) || 0)(daysIn(days));
  const y = d3.scaleLinear([0, d3.max(layers.at(-1) ?? [], (bar) => bar[1]) || 1], range);
  const group = svg.append("g").attr("class", "counts");
  drawLevels(group, [y.domain()[1]], x, y, "");
  addText(group, MARGIN.left, range[1] - 4, `${chart.counted} a day`);
  for (const layer of layers) {
    const corners = layer.flatMap((bar) => [-0.5, 0.5].map((side) => [x(bar.data + side), ...bar.map(y)]));
    const outline = d3.area((at) => at[0], (at) => at[1], (at) => at[2]).digits(1);
    group.append("path").attr("d", outline(corners)).attr("fill", layer.key.colour).attr("opacity", 0.5);
  }
}

function drawStrip(svg, { shown, days: [from, to] }, x) {
  shown.forEach(({ line }, row) => {
    const top = row * STRIP_HEIGHT;
    addText(svg, MARGIN.left, top + 13, line.label, INK)
      .append("tspan").attr("dx", 8).attr("fill", GREY).text(datesText(line.first, line.last));
    const shade = (day) => shadeOf(figure(line, "value", day));
    const starts = daysIn([from, to]).filter((day) => day === from || shade(day) !== shade(day - 1));
    const runs = d3.group(d3.pairs([...starts, to + 1]), ([first]) => shade(first));
    for (const each of report.shades.toReversed()) { // full days first, so that no thin gap is hidden
      const bars = (runs.get(each) ?? []).map(([first, end]) =>
        `M${x(first - 0.5)},${top + 23}h${Math.max(1, x(end) - x(first))}`);
      if (bars.length) addStroke(svg, bars.join(""), each.colour, 12).attr("class", "shade");
    }
  });
}

function drawMarks(svg, marks, x, floor) {
  for (const mark of marks) {
    const { sign, colour } = report.markStyles[mark.kind];
    const group = svg.append("g").attr("class", "mark");
    addStroke(group, `M${x(mark.first)},${MARGIN.top}V${floor}`, colour)
      .attr("stroke-dasharray", "3 3").attr("opacity", marks.length > 12 ? 0.25 : 0.6);
    addText(group, x(mark.first), MARGIN.top + (mark.kind === "rise" ? 8 : 0), sign, colour)
      .attr("text-anchor", "middle").attr("font-size", 10);
  }
}
