"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const PAGE = 100;

// Children are appended as nodes or as text. Nothing here parses markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter((child) => child !== null && child !== false));
  return node;
}
const el = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const shape = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const colour = (number) => `var(--s${number % 6})`;
const faint = (text) => el("p", { class: "faint" }, text);

function table([header, ...rows]) {
  const row = (cells, tag) => el("tr", {}, header.map((_, column) => el(tag, {}, cells[column] ?? "")));
  return el("table", {}, row(header, "th"), rows.map((cells) => row(cells, "td")));
}

// Each series has a name, a value for each label (or null), and perhaps a band around each.
function plot([title, labels, series, zoom]) {
  const values = series.flatMap(([, values]) => values).filter((value) => value !== null);
  const low = zoom ? Math.max(0, Math.floor(Math.min(...values) * 10 - 0.2) / 10) : 0;
  const high = zoom ? Math.min(1, Math.ceil(Math.max(...values) * 10 + 0.2) / 10) : 1;
  const x = (index) => 48 + (labels.length > 1 ? (index * 325) / (labels.length - 1) : 162);
  const y = (value) => 180 - ((value - low) / (high - low)) * 170;
  const svg = shape("svg", { viewBox: "0 0 400 218", role: "img", "aria-label": title });
  for (let step = 0; step <= 4; step++) {
    const value = low + ((high - low) * step) / 4;
    svg.append(shape("line", { x1: 38, x2: 392, y1: y(value), y2: y(value) }));
    svg.append(shape("text", { x: 33, y: y(value) + 4, "text-anchor": "end" }, value.toFixed(2)));
  }
  labels.forEach((label, index) => {
    if (index % Math.ceil(labels.length / 12)) return;
    svg.append(shape("text", { x: x(index), y: 196, "text-anchor": "middle" }, label));
  });
  svg.append(shape("text", { x: 210, y: 213, "text-anchor": "middle" }, title));
  series.forEach(([name, values, bands], number) => {
    const paint = colour(number);
    if (bands?.every(Boolean)) {
      const edge = (side) => bands.map((band, index) => `${x(index)},${y(band[side])}`);
      const points = [...edge(0), ...edge(1).reverse()].join(" ");
      svg.append(shape("polygon", { points, style: `fill:${paint};opacity:.15` }));
    }
    const known = [...values.entries()].filter(([, value]) => value !== null);
    const points = known.map(([index, value]) => `${x(index)},${y(value)}`).join(" ");
    svg.append(shape("polyline", { points, style: `fill:none;stroke:${paint};stroke-width:2` }));
    for (const [index, value] of known) {
      const tip = shape("title", {}, `${name}, ${labels[index]}: ${value.toFixed(3)}`);
      svg.append(shape("circle", { cx: x(index), cy: y(value), r: 3, style: `fill:${paint}` }, tip));
    }
  });
  const legend = series.map(([name], number) => el("span", { style: `color:${colour(number)}` }, `● ${name}`));
  return el("div", {}, svg, el("div", { class: "legend" }, legend));
}

function verdicts() {
  const card = ({ kind, name, status, message }) =>
    el("div", { class: `verdict ${status}` },
      el("b", {}, `${status.replace("_", " ")} `), el("b", { class: "name" }, `${kind} ${name}`), el("pre", {}, message));
  const loud = data.checks.filter((check) => ["failed", "advisory"].includes(check.status));
  const folded = ["passed", "not_checked"].map((status) => {
    const checks = data.checks.filter((check) => check.status === status);
    const title = el("summary", { class: status }, `${checks.length} ${status.replace("_", " ")}`);
    // With no cases, the checks are all that there is to read.
    return checks.length > 0 && el("details", data.hasCases ? {} : { open: "" }, title, checks.map(card));
  });
  const failures = data.failures.map((message) => card({ kind: "the", name: "run", status: "failed", message }));
  return el("section", { id: "verdicts" }, el("h2", {}, "Verdicts"), failures, loud.map(card), folded, data.remarks.map(faint));
}

function recall() {
  const figure = [plot(data.recallPlot), el("div", {}, table(data.cohortTable))];
  return el("section", { id: "recall" }, el("h2", {}, "Recall by origin"), el("div", { class: "figure" }, figure));
}

// A panel with no title of its own takes that of its one table.
function panel({ id, title, tables, plots }) {
  const figure = (children) => el("div", { class: "figure" }, children);
  if (title === null) {
    const [[heading, rows, notes]] = tables;
    const capitalised = heading.charAt(0).toUpperCase() + heading.slice(1);
    return el("section", { id }, el("h2", {}, capitalised), plots.length > 0 && figure(plots.map(plot)), table(rows), notes.map(faint));
  }
  const drawn = tables.flatMap(([heading, rows, notes]) => [
    el("h3", {}, heading), figure(el("div", {}, table(rows))), ...notes.map(faint),
  ]);
  return el("section", { id }, el("h2", {}, title), figure(plots.map(plot)), drawn);
}

// A passage with its quote marked. A quote that is spelt otherwise there, or is cut, stands above it.
function withQuote(text, quote) {
  if (!quote) return [text];
  const start = text.indexOf(quote);
  if (start < 0) return [el("mark", {}, quote), "\n", text];
  return [text.slice(0, start), el("mark", {}, quote), text.slice(start + quote.length)];
}

function caseDetail(item) {
  const gold = item.gold.map(([name, place, text, quote]) =>
    el("div", { class: "passage" },
      el("b", {}, name), el("span", { class: "faint" }, `  ${place}\n`), withQuote(data.texts[text], quote)));
  const hits = item.hits.map(([id, score, text, collection, isGold]) =>
    el("li", isGold ? { class: "gold" } : {},
      el("b", {}, isGold ? `★ gold  ${id}` : id),
      el("span", { class: "faint" }, `  ${[score, collection].filter(Boolean).join(" · ")}\n`), data.texts[text]));
  const problem = item.fails && el("pre", { class: "error" }, item.fails);
  const why = item.why &&
    el("div", { class: "why" }, el("b", {}, `${item.why.cause}: `), item.why.message, el("pre", {}, item.why.trail));
  const sides = [
    el("div", { class: "wanted" }, el("h3", {}, "Gold"), gold.length ? gold : faint("None: the case is unanswerable.")),
    el("div", {}, el("h3", {}, "Hits"), hits.length ? el("ol", {}, hits) : faint("No hits.")),
  ];
  return el("div", {}, problem, why, el("div", { class: "sides" }, sides));
}

function caseRow(item) {
  const status = item.lost ? "lost" : item.status;
  const cells = [item.id, item.query, item.origin].map((text) => el("bdi", {}, text));
  const outcome = [el("span", { class: status }, status), el("bdi", {}, item.why?.cause ?? ""), el("span", {}, item.rank ?? "–")];
  const row = el("details", { class: "case" }, el("summary", { class: "row" }, cells, outcome));
  row.addEventListener("toggle", () => row.append(caseDetail(item)), { once: true });
  return row;
}

// Only a page of rows is in the document at a time, which keeps ten thousand cases quick.
function cases() {
  const filters = {
    "all cases": () => true,
    lost: (item) => item.lost,
    missed: (item) => ["missed", "stale"].includes(item.status),
    failed: (item) => item.fails,
  };
  const choice = (id, names) => el("select", { id, "aria-label": id }, names.map((name) => el("option", {}, name)));
  const search = el("input", { id: "search", type: "search", placeholder: "Search ids, queries and gold" });
  const [status, origin] = [choice("status", Object.keys(filters)), choice("origin", ["all origins", ...data.origins])];
  const known = [...new Set(data.cases.filter((item) => item.why).map((item) => item.why.cause))].sort();
  const cause = choice("cause", ["all causes", ...known]);
  const [tally, list] = [el("span", { id: "tally", class: "faint" }), el("div", {})];
  const more = el("button", { id: "more" }, "Show more");
  const folded = (text) => text.normalize("NFKC").toLowerCase();
  const words = data.cases.map((item) => folded([item.id, item.query, ...item.gold.map(([name]) => name)].join("\n")));
  let matching = [];
  const extend = () => {
    list.append(...matching.slice(list.childElementCount, list.childElementCount + PAGE).map(caseRow));
    more.hidden = list.childElementCount >= matching.length;
  };
  const update = () => {
    const wanted = folded(search.value.trim());
    const inOrigin = (item) => origin.selectedIndex === 0 || item.origin === origin.value;
    const hasCause = (item) => cause.selectedIndex === 0 || item.why?.cause === known[cause.selectedIndex - 1];
    const isChosen = (item) => filters[status.value](item) && inOrigin(item) && hasCause(item);
    matching = data.cases.filter((item, n) => isChosen(item) && words[n].includes(wanted));
    tally.textContent = `${matching.length} of ${data.cases.length}`;
    list.replaceChildren();
    extend();
  };
  search.addEventListener("input", update);
  for (const control of [status, origin, cause]) control.addEventListener("change", update);
  more.addEventListener("click", extend);
  update();
  const header = el("div", { class: "row" }, ["case", "query", "origin", "status", "cause", "rank"].map((name) => el("b", {}, name)));
  const controls = el("div", { class: "controls" }, search, status, origin, known.length > 0 && cause, tally);
  return el("section", { id: "cases" }, el("h2", {}, "Cases"), controls, header, list, more);
}

const failedChecks = data.checks.filter((check) => check.status === "failed").length;
const failedCases = data.cases.filter((item) => item.fails).length;
const ofCases = data.hasCases ? `, ${failedCases} of ${data.cases.length} cases.` : ". This report holds no cases.";
let outcome = "failed";
if (data.passed) outcome = data.partial ? "advisory" : "passed";
fill(document.querySelector("main"), {}, [
  el("h1", {}, "Retrieval ", el("span", { class: outcome }, outcome === "advisory" ? "ran in part" : outcome)),
  faint(`${data.retriever}, k=${data.k}. Failed: ${failedChecks} of ${data.checks.length} checks` +
    `${ofCases}${data.partial ? " This is a partial run." : ""}`),
  verdicts(),
  data.recallPlot && recall(),
  ...data.panels.map(panel),
  data.collectionTable &&
    el("section", {}, el("h2", {}, "Collections"), table(data.collectionTable[0]), faint(data.collectionTable[1])),
  ...data.lastPanels.map(panel),
  data.hasCases && cases(),
]);
