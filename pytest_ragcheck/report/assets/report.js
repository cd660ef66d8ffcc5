// Puts the report together: the navigation, the summary, the cases, the features' panels, the checks and the run.

// A panel with no title of its own takes that of its one table. Under plots, several tables are folded.
function panelSection({ id, title, tables, plots }) {
  const drawn = tables.map(([heading, rows, notes, isProse]) => {
    const body = [table(heading, rows), notes.map(note)];
    if (plots.length > 0 && tables.length > 1)
      return el("details.table", {}, el("summary", {}, capitalised(heading)), body);
    return el(isProse ? "div.table.prose" : "div.table", {}, title !== null && el("h3", {}, capitalised(heading)), body);
  });
  return section(
    id,
    title ?? capitalised(tables[0][0]),
    el(
      plots.length === 1 ? "div.card.panel.beside" : "div.card.panel",
      {},
      plots.length > 0 &&
        el(
          "div.plots",
          {},
          plots.map((each) => plot(each)),
        ),
      el("div.tables", {}, drawn),
    ),
  );
}

function runSection() {
  const { time, commit, version, passages, corpus } = data.run ?? {};
  const rows = [
    ["retriever", data.retriever],
    ["options", data.options.map(([key, value]) => el("div", {}, `${key}=${value}`))],
    ["started", time && timeInWords(time)],
    ["commit", commit],
    ["corpus", corpus && `${count(passages, "passage")}, fingerprint ${corpus.slice(0, 12)}`],
    ["pytest-ragcheck", version],
  ];
  const entries = rows.filter(([, value]) => value).map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]);
  const remarks =
    data.remarks.length > 0 &&
    el(
      "ul.remarks",
      {},
      data.remarks.map((text) => el("li", {}, text)),
    );
  return section("run", "The run", el("div.card.panel", {}, el("dl.settings", {}, entries), remarks));
}

function navigation([summary, ...others]) {
  const home = linkTo(summary.id, icon(outcome().status), "Summary");
  return el(
    "nav",
    { "aria-label": "Sections" },
    el(
      "div",
      {},
      home,
      others.map(({ id }) => linkTo(id, capitalised(id))),
    ),
  );
}

function drawReport() {
  const cases = data.cases.length > 0 ? casesSection() : null;
  const panels = data.panels.map(panelSection);
  const sections = [
    summarySection(),
    cases?.node,
    ...panels,
    checks.length > 0 && checksSection(),
    runSection(),
  ].filter(Boolean);
  document.body.append(navigation(sections), el("main", {}, sections));
  const accepts = new Map([...CASE_KEYS, ["at", (id) => document.getElementById(id)?.closest("main")]]);
  address.start(accepts, (state) => cases?.update(state));
}

drawReport();
