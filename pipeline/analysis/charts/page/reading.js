// Reading a day's figures, and zooming, with the mouse, a finger or the keyboard.

const SHORTEST_DRAG = 6; // pixels

function figureText(chart, line, day) {
  const of = (column) => figure(line, column, day);
  if (Number.isNaN(of("value"))) return chart.withheld.includes(day) ? "withheld" : "no data";
  if (chart.isStrip) return d3.format(".0%")(of("value"));
  const remarks = [
    of("high") >= 0 && `${chart.band} ${number(of("low"))} to ${number(of("high"))}`,
    chart.counted && `${number(of("count"))} ${chart.counted}`,
    of("partial") && chart.caveat,
    chart.origins.length > 1 && chart.origins[of("origin")],
  ].filter(Boolean);
  return number(of("value")) + (remarks.length ? ` (${remarks.join("; ")})` : "");
}

function connectPlot(chart) {
  const area = chart.section.querySelector(".plot");
  const cursor = area.querySelector(".cursor");
  const reading = d3.select(area).select(".reading");
  let day = null, dragged = null;

  const pixel = (event) => event.clientX - area.getBoundingClientRect().left;
  const dayAt = (at) => clamp(Math.round(chart.x.invert(at)), ...chart.panel.days);

  function cover(left, right) {
    cursor.hidden = false;
    Object.assign(cursor.style, { left: `${left}px`, width: `${right - left}px` });
  }

  function read(wanted) {
    const { days, shown, marks } = chart.panel;
    day = clamp(wanted, ...days);
    const at = chart.x(day);
    cover(at, at);
    const isLeft = at < area.clientWidth / 2;
    reading.html("")
      .style("left", isLeft ? `${at + 12}px` : null)
      .style("right", isLeft ? null : `${area.clientWidth - at + 12}px`);
    reading.append("b").text(dateText(day));
    for (const entry of shown) {
      const row = reading.append("div");
      if (entry.colour) addKey(row.append("svg").attr("width", 22).attr("height", 10), entry);
      row.append("span").text(`${lineName(entry.line)}: ${figureText(chart, entry.line, day)}`);
    }
    for (const mark of marks.filter((each) => Math.abs(chart.x(each.first) - at) < 3)) {
      reading.append("div").text(markText(mark));
    }
  }

  chart.stopReading = () => {
    cursor.hidden = true;
    reading.html("");
  };

  // Only the mouse zooms by dragging. A finger reads, or scrolls the page.
  area.onpointerdown = (event) => {
    read(dayAt(pixel(event)));
    if (event.pointerType !== "mouse" || event.button) return;
    dragged = pixel(event);
    area.setPointerCapture(event.pointerId);
  };
  area.onpointermove = (event) => {
    read(dayAt(pixel(event)));
    if (dragged !== null) cover(...d3.extent([dragged, chart.x(day)]));
  };
  area.onpointerup = (event) => {
    const [from, to] = [dragged, pixel(event)].map(dayAt).sort(d3.ascending);
    if (dragged !== null && Math.abs(pixel(event) - dragged) >= SHORTEST_DRAG) changeView({ from, to });
    dragged = null;
  };
  area.onpointerleave = (event) => event.pointerType === "mouse" && chart.stopReading();
  area.onpointercancel = area.onblur = () => {
    dragged = null;
    chart.stopReading();
  };
  area.ondblclick = showAllDates;

  area.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { days } = chart.panel;
    const move = (by) => read(cursor.hidden ? (by > 0 ? days[0] : days[1]) : day + by);
    const step = event.shiftKey ? Math.ceil((days[1] - days[0] + 1) / 10) : 1;
    const zoomBy = async (factor) => {
      const centre = cursor.hidden ? d3.mean(days) : day;
      await zoom(factor, centre, factor < 1 ? days : undefined);
      read(Math.round(centre));
    };
    const action = {
      ArrowLeft: () => move(-step),
      ArrowRight: () => move(step),
      Home: () => read(days[0]),
      End: () => read(days[1]),
      "+": () => zoomBy(1 / 2),
      "=": () => zoomBy(1 / 2),
      "-": () => zoomBy(2),
      0: showAllDates,
      Escape: chart.stopReading,
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  };
}
