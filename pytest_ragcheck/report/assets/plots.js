// Draws a `Plot` of plots.py as SVG. Each series has a colour, a symbol and a dash of its own.

const PLOT = {
  height: 210,
  top: 20,
  right: 16,
  bottom: 40,
  left: 44,
  inset: 10,
  characterWidth: 6.2,
  longestLabel: 18,
};
const SYMBOLS = [
  "M-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
  "M-2.8-2.8h5.6v5.6h-5.6z",
  "M0-3.8l3.6 6.4h-7.2z",
  "M0-4l4 4-4 4-4-4z",
  "M0 3.8l3.6-6.4h-7.2z",
];
const DASHES = ["none", "6 3", "2 3", "8 3 2 3"];
const COLOURS = 6;
// An axis zooms no further than this, so that a flat line looks flat.
const NARROWEST_RANGE = 0.02;

function shape(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// `width` is in the units of the text, so a plot that is shown wider should be given more.
function plot({ title, axis, series, zoom, verticals, levels, note: remark }, width = 360) {
  const values = [
    ...series.flatMap((each) => [...each.values, ...each.intervals.flat()]),
    ...levels.map(({ at }) => at),
  ];
  const known = values.filter((value) => value !== null);
  const ticks = zoom && known.length > 0 ? ticksOver(Math.min(...known), Math.max(...known)) : ticksOver(0, 1);
  const frame = { left: PLOT.left, right: width - PLOT.right, top: PLOT.top, bottom: PLOT.height - PLOT.bottom };
  const margin = axis.is_continuous ? 0 : 0.5;
  const domain = [axis.positions[0] - margin, axis.positions.at(-1) + margin];
  const x = scale(domain, [frame.left + PLOT.inset, frame.right - PLOT.inset]);
  const y = scale([ticks[0].value, ticks.at(-1).value], [frame.bottom, frame.top]);

  const svg = shape(
    "svg",
    { viewBox: `0 0 ${width} ${PLOT.height}`, role: "img", "aria-label": title },
    ticks.map(({ value, label }) => gridLine(y(value), label, frame)),
    axisLabels(axis, x, frame),
    verticalRules(verticals, x, frame),
    // The first series is the one that the others are compared with, so it is drawn on top.
    series.map((each, index) => seriesShapes(each, index, axis, x, y)).reverse(),
    levels.map(({ at, label }) => levelRule(y(at), label, frame)),
  );
  return el(
    "figure.plot",
    {},
    el("figcaption", {}, title),
    svg,
    series.length > 1 && legend(series),
    remark && note(remark),
  );
}

function scale([low, high], [start, end]) {
  return (value) => start + (end - start) * (high > low ? (value - low) / (high - low) : 0.5);
}

// Round values that enclose a range of shares, in about five steps.
function ticksOver(lowest, highest) {
  const padding = Math.max(0, NARROWEST_RANGE - (highest - lowest)) / 2;
  const [low, high] = [Math.max(0, lowest - padding), Math.max(highest, Math.min(1, highest + padding))];
  const least = (high - low) / 5;
  const magnitude = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 5, 10].map((factor) => factor * magnitude).find((size) => size >= least * 0.999);
  // The small terms undo errors of rounding, which would add a step.
  const [first, last] = [Math.floor(low / step + 1e-6), Math.ceil(high / step - 1e-6)];
  const decimals = Math.max(0, -Math.floor(Math.log10(step) + 1e-6));
  const values = Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
  return values.map((value) => ({ value, label: value.toFixed(decimals) }));
}

function gridLine(y, label, frame) {
  return shape(
    "g",
    { class: "y-tick" },
    shape("line", { x1: frame.left, x2: frame.right, y1: y, y2: y }),
    shape("text", { x: frame.left - 7, y: y + 4, "text-anchor": "end" }, label),
  );
}

// The title of the x axis, and as many of its labels as fit. Each category has one, cut to the room that it has.
function axisLabels({ title, positions, labels, is_continuous }, x, frame) {
  const room = Math.floor((frame.right - frame.left - 2 * PLOT.inset) / labels.length / PLOT.characterWidth) - 1;
  const longest = is_continuous ? PLOT.longestLabel : Math.max(room, 4);
  const drawn = [];
  let free = -Infinity;
  positions.forEach((position, index) => {
    const label = shortened(labels[index], longest);
    const half = (label.length * PLOT.characterWidth) / 2;
    if (x(position) - half < free) return;
    free = x(position) + half + 5;
    const centre = Math.min(x(position), frame.right + PLOT.right - half);
    drawn.push(shape("text", { class: "x-tick", x: centre, y: frame.bottom + 17, "text-anchor": "middle" }, label));
  });
  const middle = (frame.left + frame.right) / 2;
  return [drawn, shape("text", { class: "x-title", x: middle, y: frame.bottom + 35, "text-anchor": "middle" }, title)];
}

function shortened(label, length) {
  const characters = [...label];
  return characters.length > length ? `${characters.slice(0, length - 1).join("")}…` : label;
}

// Every rule is drawn, and each label that does not run into the one before it.
function verticalRules(rules, x, frame) {
  let free = -Infinity;
  return rules.map(({ at, label }) => {
    const words = shortened(label, 2 * PLOT.longestLabel);
    const half = (words.length * PLOT.characterWidth) / 2;
    const centre = Math.max(frame.left + half, Math.min(x(at), frame.right - half));
    const fits = centre - half >= free;
    if (fits) free = centre + half + 8;
    return shape(
      "g",
      { class: "rule vertical" },
      shape("line", { x1: x(at), x2: x(at), y1: frame.top - 4, y2: frame.bottom }),
      fits && shape("text", { x: centre, y: frame.top - 9, "text-anchor": "middle" }, words),
    );
  });
}

function levelRule(y, label, frame) {
  return shape(
    "g",
    { class: "rule level" },
    shape("line", { x1: frame.left, x2: frame.right, y1: y, y2: y }),
    shape("text", { x: frame.right, y: y - 7, "text-anchor": "end" }, label),
  );
}

function seriesShapes({ name, values, intervals, marks }, index, axis, x, y) {
  const points = axis.positions
    .map((at, n) => ({ x: x(at), label: axis.labels[n], value: values[n], interval: intervals[n], mark: marks[n] }))
    .filter(({ value }) => value !== null);
  const bounded = points.filter(({ interval }) => interval);
  const edge = (side) => bounded.map((point) => `${point.x},${y(point.interval[side])}`);
  const line = points.map((point) => `${point.x},${y(point.value)}`);
  return seriesGroup(
    index,
    bounded.length > 0 && shape("polygon", { points: [...edge(0), ...edge(1).reverse()].join(" ") }),
    axis.is_continuous && shape("polyline", { points: line.join(" ") }),
    points.map((point) =>
      shape(
        "g",
        { class: "point", transform: `translate(${point.x} ${y(point.value)})` },
        shape("title", {}, tooltip(name, point)),
        shape("circle", { r: 7, class: point.mark ? "ring" : "reach" }),
        symbol(index),
      ),
    ),
  );
}

function tooltip(name, { label, value, interval, mark }) {
  const bounds = interval ? ` (${interval[0].toFixed(3)} to ${interval[1].toFixed(3)})` : "";
  return `${name} at ${label}: ${value.toFixed(3)}${bounds}${mark ? `; ${mark}` : ""}`;
}

function seriesGroup(index, ...children) {
  const style = `color: var(--series-${index % COLOURS}); --dash: ${DASHES[index % DASHES.length]}`;
  return shape("g", { class: "series", style }, children);
}

function symbol(index) {
  return shape("path", { d: SYMBOLS[index % SYMBOLS.length] });
}

function legend(series) {
  const sample = (index) => seriesGroup(index, shape("polyline", { points: "-14,0 14,0" }), symbol(index));
  const key = (index) => shape("svg", { viewBox: "-14 -6 28 12", "aria-hidden": true }, sample(index));
  return el(
    "ul.legend",
    {},
    series.map(({ name }, index) => el("li", {}, key(index), el("bdi", {}, name))),
  );
}
