// A chart as a file, with the countries and dates in view and the words that must travel with it.

const PICTURE_WIDTH = 900, PICTURE_MARGIN = 12, TEXT_ROW = 18;

async function csv({ chart, entries, days }) {
  const hidden = entries.filter(({ id }) => view.hide.includes(id)).map(({ line }) => line);
  const lines = linesOf(chart).filter((line) => !hidden.includes(line));
  await unpack(chart, lines);
  const formula = new RegExp(report.formulaStart);
  const columns = {
    date: (_, day) => dateText(day),
    ...(chart.byCountry && { country: (line) => line.country }),
    label: (line) => lineName(line).replace(formula, "'$&"),
    ...Object.fromEntries(chart.columns.filter((name) => name !== "origin").map((name) =>
      [name, (line, day) => (figure(line, name, day) >= 0 ? figure(line, name, day) : "")])),
    partial: (line, day) => figure(line, "partial", day) > 0,
    ...(chart.origins.length && { source: (line, day) => chart.origins[figure(line, "origin", day) || 0] }),
    ...(report.madeUp && { made_up: () => true }),
  };
  const cells = Object.values(columns);
  const rows = lines.flatMap((line) => daysIn(days)
    .filter((day) => figure(line, "value", day) >= 0)
    .map((day) => cells.map((cell) => cell(line, day))));
  return new Blob([d3.csvFormatRows([Object.keys(columns), ...rows]), "\n"], { type: "text/csv" });
}

function picture(panel) {
  const { chart } = panel;
  const svg = newSvg(0, 0);
  svg.append("rect").attr("width", "100%").attr("height", "100%").attr("fill", "#fff");
  const body = svg.append("g").attr("transform", `translate(${PICTURE_MARGIN})`);
  let y = PICTURE_MARGIN / 2;
  const write = (text, fill) => {
    const rows = text.match(/\S.{0,125}(?=\s|$)/g) ?? [];
    return rows.map((row) => addText(body, 0, (y += TEXT_ROW), row, fill));
  };

  write(chart.title, INK)[0].attr("font-size", 15).attr("font-weight", 600);
  write(chart.whose, INK);
  write(report.madeUp, report.markStyles.drop.colour);
  let x = Infinity;
  for (const key of chart.isStrip ? report.shades : panel.shown) {
    const name = key.name ?? lineName(key.line);
    const width = 44 + name.length * 7;
    if (x + width > PICTURE_WIDTH) [x, y] = [0, y + TEXT_ROW + 2];
    addKey(body, key, x, y - 4);
    addText(body, x + 27, y, name, INK);
    x += width;
  }
  const drawing = plot(panel, PICTURE_WIDTH).svg.attr("y", y + 8);
  body.append(() => drawing.node());
  y += 8 + Number(drawing.attr("height"));
  const marks = panel.marks.filter((mark) => mark.kind !== "change").map(markText);
  const points = chart.isStrip ? "" : `Hollow points: ${chart.caveat}.`;
  for (const text of [...marks, ...remarksOn(panel), `${points} ${bandNote(chart)}`, chart.credit]) {
    write(text);
  }

  const size = [PICTURE_WIDTH + 2 * PICTURE_MARGIN, y + PICTURE_MARGIN];
  svg.attr("width", size[0]).attr("height", size[1]).attr("viewBox", [0, 0, ...size]);
  return new Blob([new XMLSerializer().serializeToString(svg.node())], { type: "image/svg+xml" });
}

async function png(panel) {
  const image = Object.assign(new Image(), { src: addressOf(picture(panel)) });
  await image.decode();
  const size = { width: 3 * image.width, height: 3 * image.height };
  const canvas = Object.assign(document.createElement("canvas"), size);
  canvas.getContext("2d").drawImage(image, 0, 0, size.width, size.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

function addressOf(blob) {
  const address = URL.createObjectURL(blob);
  setTimeout(() => URL.revokeObjectURL(address), 60e3);
  return address;
}

async function save(chart, format) {
  const href = addressOf(await { csv, svg: picture, png }[format](chart.panel));
  const words = [report.madeUp && "made-up", chart.name, ...(chart.byCountry ? view.countries : [])];
  const download = `${words.filter(Boolean).join("-")}.${format}`;
  Object.assign(document.createElement("a"), { href, download }).click();
}
