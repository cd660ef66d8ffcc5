// The page of rag-cases history: for each origin, a plot of each measure, and a table of the runs from the newest.

const WIDE_PLOT = 540;

function runsTable({ origin, rows: [header, ...rows], remarks }) {
  const cell = (text) => el(text.endsWith("▼") ? "span.fell" : "span", {}, text);
  const lines = (texts) => texts.map((text) => el("div", {}, text));
  const body = rows.map((row, index) => [...row.map(cell), lines(remarks[index])]);
  return table(`The runs of ${origin}`, [[...header, "what happened"], ...body.reverse()]);
}

function originSection(figures, index) {
  const { origin, plots, remarks, falls } = figures;
  const runs = count(remarks.length, "run");
  const width = Math.min(WIDE_PLOT, document.documentElement.clientWidth - 50);
  return section(
    `origin-${index}`,
    el("bdi", {}, origin),
    el("p.lead", {}, falls > 0 ? `A mean fell in ${number(falls)} of ${runs}.` : `No mean fell in ${runs}.`),
    el(
      "div.card",
      {},
      el(
        "div.plots",
        {},
        plots.map((each) => plot(each, width)),
      ),
      runsTable(figures),
    ),
  );
}

document.body.append(
  el(
    "main",
    {},
    el("h1", {}, document.title),
    note("A ring or ▼ marks a fall. A dashed line marks errors, or a change of the cases, corpus or settings."),
    data.notes.map((text) => note(capitalised(text))),
    data.origins.map(originSection),
  ),
);
