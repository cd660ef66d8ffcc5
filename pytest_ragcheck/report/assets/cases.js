// The list of cases, with its filters, search and order. Only the first rows are drawn, which keeps 10,000 cases quick.

const ROWS = { first: 20, more: 100 };
// From the worst to the best. A case has its own status, and perhaps "fails" and its move against the baseline.
const STATUSES = ["fails", "lost", "error", "failed", "slipped", "stale", "missed", "won", "found", "unanswerable"];
const MOVES = ["lost", "slipped", "won"];
const MENUS = ["origin", "tag", "cause", "variant"];

const baselineMoves = data.moves.find(({ name }) => name === null);
const variantMoves = data.moves.filter(({ name }) => name !== null);
const casesById = new Map(data.cases.map((item) => [item.id, item]));

// Gives each case its values for every filter. That of a variant is as "lost:bm25".
function addFacets() {
  for (const item of data.cases) {
    const status = item.fails ? ["fails", item.status] : [item.status];
    item.facets = {
      status,
      origin: [item.origin],
      tag: item.tags,
      cause: item.why ? [item.why.cause] : [],
      variant: [],
    };
  }
  for (const move of MOVES) {
    for (const id of baselineMoves?.[move] ?? []) casesById.get(id)?.facets.status.push(move);
    for (const moves of variantMoves) {
      for (const id of moves[move]) casesById.get(id)?.facets.variant.push(`${move}:${moves.name}`);
    }
  }
  for (const item of data.cases) item.severity = Math.min(...item.facets.status.map((each) => STATUSES.indexOf(each)));
}
addFacets();

// How many of these cases have each value of a filter.
function tally(cases, key) {
  const counts = new Map();
  for (const item of cases) {
    for (const value of item.facets[key]) counts.set(value, (counts.get(value) ?? 0) + 1);
  }
  return counts;
}

const statusCounts = tally(data.cases, "status");
const valuesOf = (key) => [...tally(data.cases, key).keys()].sort();
// The values that each filter offers.
const FILTERS = {
  status: STATUSES.filter((status) => statusCounts.has(status) || (baselineMoves && MOVES.includes(status))),
  origin: valuesOf("origin"),
  tag: valuesOf("tag"),
  cause: valuesOf("cause"),
  variant: variantMoves.flatMap(({ name }) => [`lost:${name}`, `won:${name}`]),
};

function parseVariant(value) {
  const [move, ...name] = value.split(":");
  return { move, name: name.join(":") };
}

// The name of the variant whose ranks the rows show: the one that is filtered by, or else the first rival.
function shownVariant(state) {
  return state.variant ? parseVariant(state.variant).name : variantMoves.find(({ kind }) => kind === "rival")?.name;
}

const rankingOf = (item, variant) => item.variants.find(({ name }) => name === variant);
const MISSED_RANK = 1e9;
const depth = (ranking) => ranking.rank ?? MISSED_RANK;

// How far a case's first gold fell: in the variant that is filtered by, or else since the baseline.
function fallOf(item, state) {
  const [before, after] = state.variant ? [item.own, rankingOf(item, shownVariant(state))] : [item.baseline, item.own];
  return before && after ? 1 / depth(before) - 1 / depth(after) : 0;
}

const collator = new Intl.Collator(undefined, { numeric: true });
const lowestFirst = (key) => (a, b, state) => key(a, state) - key(b, state);
// Each order by its value in the address: its label, and how it compares two cases.
const SORTS = new Map([
  ["", ["Worst first", lowestFirst((item) => item.severity)]],
  ["fall", ["Largest fall", lowestFirst((item, state) => -fallOf(item, state))]],
  ["rise", ["Largest rise", lowestFirst(fallOf)]],
  ["rank", ["Best rank", lowestFirst((item) => depth(item.own))]],
  ["-rank", ["Worst rank", lowestFirst((item) => (item.gold.length > 0 ? -depth(item.own) : 0))]],
  ["query", ["Query, A to Z", (a, b) => collator.compare(a.query, b.query)]],
  ["id", ["Id, A to Z", (a, b) => collator.compare(a.id, b.id)]],
  ["file", ["As in the cases file", () => 0]],
]);

// The keys of the address that choose and order cases, each with a test of its values.
const CASE_KEYS = new Map([
  ...Object.entries(FILTERS).map(([key, values]) => [key, (value) => values.includes(value)]),
  ["search", (value) => value !== ""],
  ["sort", (value) => value !== "" && SORTS.has(value)],
  ["case", (value) => casesById.has(value)],
]);

function searchedText(item) {
  const passages = item.gold.filter(({ passage }) => passage !== null).map(({ passage }) => passageAt(passage));
  const gold = [
    item.gold.map(({ name, quotes }) => [name, quotes]),
    passages.map(({ title, doc, text }) => [title, doc, text]),
  ];
  return folded([item.id, item.query, gold].flat(Infinity).join("\n"));
}

// The cases that have every word of the search.
function searched(search = "") {
  const words = folded(search).split(/\s+/).filter(Boolean);
  return data.cases.filter((item) => words.every((word) => (item.searchedText ??= searchedText(item)).includes(word)));
}

// The cases that pass every filter of the state, but for any that is `ignored`.
function filtered(cases, state, ignored) {
  const keys = Object.keys(FILTERS).filter((key) => state[key] && key !== ignored);
  return cases.filter((item) => keys.every((key) => item.facets[key].includes(state[key])));
}

function badge(status) {
  return el(`span.badge.${status}`, {}, status === "fails" ? "fails the run" : status);
}

// Each control is a node, and an `update` that is given the state and the cases that the search found.

function statusChips() {
  const chips = ["", ...FILTERS.status].map((status) => {
    const total = el("span.total");
    const click = () => address.change({ status: address.state.status === status ? "" : status, case: "" });
    return {
      status,
      total,
      node: el("button.chip", { value: status, click }, status ? badge(status) : "all", " ", total),
    };
  });
  const update = (state, found) => {
    const cases = filtered(found, state, "status");
    const counts = tally(cases, "status").set("", cases.length);
    for (const { status, total, node } of chips) {
      total.textContent = number(counts.get(status) ?? 0);
      node.setAttribute("aria-pressed", status === (state.status ?? ""));
    }
  };
  return {
    node: el(
      "div.chips",
      { role: "group", "aria-label": "status" },
      chips.map(({ node }) => node),
    ),
    update,
  };
}

function filterMenu(key) {
  const options = FILTERS[key].map((value) => el("option", { value }));
  const change = () => address.change({ [key]: node.value, case: "" });
  const node = el(
    "select",
    { name: key, "aria-label": key, change },
    el("option", { value: "" }, `Any ${key}`),
    options,
  );
  const labelOf = (value) => (key === "variant" ? `${parseVariant(value).name} ${parseVariant(value).move}` : value);
  const update = (state, found) => {
    const counts = tally(filtered(found, state, key), key);
    for (const option of options)
      option.textContent = `${labelOf(option.value)} (${number(counts.get(option.value) ?? 0)})`;
    node.value = state[key] ?? "";
    node.classList.toggle("set", key in state);
  };
  return { node, update };
}

function sortMenu() {
  const options = [...SORTS].map(([value, [label]]) => el("option", { value }, label));
  const change = () => address.change({ sort: node.value, case: "" });
  const node = el("select", { name: "sort", "aria-label": "order", change }, options);
  return { node, update: (state) => (node.value = state.sort ?? "") };
}

function searchBox() {
  // A search is one step of the history, however many keys it took.
  const input = () => address.change({ search: node.value, case: "" }, { replace: "search" in address.state });
  const label = "Search queries, ids and gold";
  const node = el("input", {
    type: "search",
    name: "search",
    dir: "auto",
    placeholder: label,
    "aria-label": label,
    input,
  });
  const update = ({ search = "" }) => {
    if (node.value !== search) node.value = search;
  };
  return { node, update };
}

function rankCell(item, label, ranking) {
  if (!ranking || item.gold.length === 0) return el("span.rank");
  const ranks = ranking.goldRanks.filter(Number.isInteger).sort((a, b) => a - b);
  const found = ranks.length;
  const missing = ranking.goldRanks.filter((rank) => rank === null).length;
  return el(
    ranking.rank ? "span.rank" : "span.rank.none",
    {},
    el("span.label", {}, `${label} `),
    rankInWords(ranking, ranking.rank),
    found > 1 && el("small", {}, `, ${ranks.slice(1, 3).join(", ")}${found > 3 ? "…" : ""}`),
    found > 0 && missing > 0 && el("small", {}, ` (${found} of ${found + missing} gold)`),
  );
}

// The rankings that have a column, each as its heading and a function from a case to it.
function rankColumns(state) {
  const variant = shownVariant(state);
  return [
    data.cases.some((item) => item.baseline) && ["baseline", (item) => item.baseline],
    ["this run", (item) => item.own],
    data.cases.some((item) => rankingOf(item, variant)) && [variant, (item) => rankingOf(item, variant)],
  ].filter(Boolean);
}

function caseRow(item, columns) {
  // Beside a move, "found" or "missed" would read as its opposite, and the ranks say as much.
  const hasMoved = MOVES.some((move) => item.facets.status.includes(move));
  const isShown = (status) =>
    item.facets.status.includes(status) && !(hasMoved && ["found", "missed"].includes(status));
  const click = () => address.change({ case: address.state.case === item.id ? "" : item.id });
  const dir = directionOf(item.query);
  return el(
    "li.case",
    {},
    el(
      "button.row",
      { "aria-expanded": "false", click },
      el(
        "span.asked",
        {},
        el("span.query", { dir }, item.query),
        facts(dir, item.id, item.origin, item.tags, item.why && `cause: ${item.why.cause}`),
      ),
      el("span.badges", {}, STATUSES.filter(isShown).map(badge)),
      columns.map(([label, rankingFor]) => rankCell(item, label, rankingFor(item))),
    ),
  );
}

// The rows of the cases that the state chooses. To open a case leaves them as they are, and so the focus too.
function caseList() {
  const [shown, header, list] = [
    el("p.shown", { role: "status" }),
    el("div.row.heading", { "aria-hidden": true }),
    el("ol.cases"),
  ];
  const more = el("button.more", { click: () => extend(ROWS.more)[0].firstChild.focus() });
  let [cases, columns, drawnFor, open] = [[], [], null, null];

  function extend(n) {
    const rows = cases.slice(list.childElementCount, list.childElementCount + n).map((item) => caseRow(item, columns));
    fill(list, {}, rows);
    const left = cases.length - list.childElementCount;
    more.hidden = left === 0;
    more.textContent = left > ROWS.more ? `Show ${ROWS.more} more of ${number(left)}` : `Show ${left} more`;
    return rows;
  }

  function drawRows(state, found) {
    const [, compare] = SORTS.get(state.sort ?? "");
    cases = filtered(found, state).sort((a, b) => compare(a, b, state));
    columns = rankColumns(state);
    const isNarrowed = ["search", ...Object.keys(FILTERS)].some((key) => key in state);
    refill(
      shown,
      `${number(cases.length)} of ${count(data.cases.length, "case")}`,
      isNarrowed && linkToCases({}, "Clear filters"),
    );
    const ranks = columns.map(([label]) => el("span.rank", {}, el("small", {}, "rank in"), label));
    refill(header, el("span.asked", {}, "query"), el("span.badges", {}, "status"), ranks);
    refill(list);
    extend(ROWS.first);
  }

  function close() {
    open.removeAttribute("id");
    open.firstChild.setAttribute("aria-expanded", false);
    open.lastChild.remove();
    open = null;
  }

  function openCase(state) {
    const index = cases.indexOf(casesById.get(state.case));
    if (index >= list.childElementCount) extend(index + 1 - list.childElementCount);
    const row = list.children[index];
    if (row === open) return;
    // If a case above it closes, the row must not move from under the pointer.
    const top = row?.getBoundingClientRect().top;
    if (open) close();
    if (!row) return;
    scrollBy(0, row.getBoundingClientRect().top - top);
    row.firstChild.setAttribute("aria-expanded", true);
    open = fill(row, { id: "open-case" }, caseDetail(cases[index], shownVariant(state)));
  }

  const update = (state, found) => {
    const view = JSON.stringify([...CASE_KEYS.keys()].map((key) => key !== "case" && state[key]));
    if (view !== drawnFor) drawRows(state, found);
    drawnFor = view;
    openCase(state);
  };
  return { shown, node: el("div.card.list", {}, header, list, more), update };
}

// The section of the cases, and the function that brings it in line with a state.
function casesSection() {
  // Every case has an origin, so one origin is no choice.
  const menus = MENUS.filter((key) => FILTERS[key].length > (key === "origin" ? 1 : 0)).map(filterMenu);
  const [chips, list] = [statusChips(), caseList()];
  const controls = [searchBox(), ...menus, sortMenu()];
  const node = el(
    "section",
    { id: "cases" },
    el("div.title", {}, el("h2", {}, "Cases"), list.shown),
    chips.node,
    el(
      "div.controls",
      {},
      controls.map((control) => control.node),
    ),
    list.node,
  );
  const update = (state) => {
    const found = searched(state.search);
    for (const part of [chips, ...controls, list]) part.update(state, found);
  };
  return { node, update };
}
