// The report's content. A day is a number, counted from the report's first day.

const report = JSON.parse(document.getElementById("content").textContent);
const FIRST = new Date(report.first);
const LAST_DAY = report.days - 1;

const byId = (id) => document.getElementById(id);
const dateOf = (day) => d3.utcDay.offset(FIRST, day);
const dayOf = (date) => d3.utcDay.count(FIRST, new Date(date));
const dateText = (day) => dateOf(day).toISOString().slice(0, 10);
const datesText = (first, last) => [...new Set([first, last])].map(dateText).join(" to ");
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
const number = (value) => d3.format(value < 100 ? ",.2~f" : ",.0f")(value);
const listed = (words) => new Intl.ListFormat("en-GB").format(words);
const countryName = (code) => report.countryNames[code] ?? code.toUpperCase();
const lineName = (line) =>
  [line.country && countryName(line.country), line.label].filter(Boolean).join(", ");

/** A line's figure of a day, which is NaN in a gap. */
const figure = (line, column, day) => line.figures[column]?.[day - line.first] ?? NaN;

/** Only the lines that are drawn get unpacked, which is why a large report opens quickly. */
function unpack(chart, lines) {
  return Promise.all(lines.map((line) => (line.unpacking ??= unpackLine(chart, line))));
}

async function unpackLine(chart, line) {
  const packed = Uint8Array.from(atob(line.packed), (letter) => letter.charCodeAt(0));
  const stream = new Response(packed).body.pipeThrough(new DecompressionStream("deflate"));
  const planes = new Uint8Array(await new Response(stream).arrayBuffer());
  const bytes = new Uint8Array(planes.length);
  const count = bytes.length / 8;
  for (let plane = 0; plane < 8; plane++) {
    for (let at = 0; at < count; at++) bytes[at * 8 + plane] = planes[plane * count + at];
  }
  const values = new Float64Array(bytes.buffer).map((hundredths) => hundredths / 100);
  const days = line.last - line.first + 1;
  line.figures = Object.fromEntries(
    chart.columns.map((name, at) => [name, values.subarray(at * days, (at + 1) * days)]),
  );
}
