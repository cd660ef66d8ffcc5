// An open case: what went wrong, where each system has its gold, and the hits of two systems side by side.

const FIRST_HITS = 10;

function rankInWords(ranking, rank, prefix = "") {
  if (ranking.error) return "error";
  return Number.isInteger(rank) ? prefix + rank : (rank ?? "not found");
}

// A line of small print, which follows the direction of the text above it.
function facts(dir, ...texts) {
  const items = texts
    .flat()
    .filter(Boolean)
    .map((text, index) => [index > 0 && " · ", el("bdi", {}, text)]);
  return el("span.facts", { dir }, items);
}

// `variant` is the name of the variant to set beside this run at first, if the case has its hits.
function caseDetail(item, variant) {
  const words = tellingWords(item.query);
  const others = item.variants.filter(({ hits }) => hits);
  // A sweep may have a hundred points, so only the one that was asked for has its ranks shown.
  const ranked = item.variants.filter(({ name, hits }) => hits || name === variant);
  const systems = [
    item.baseline && { name: "baseline", ...item.baseline },
    { name: "this run", ...item.own },
    ...ranked,
  ];
  const gold = item.gold.map((entry, index) => goldCard(entry, index, systems.filter(Boolean), words));
  return el(
    "div.detail",
    {},
    item.problem && el("pre.problem", {}, item.problem),
    item.why &&
      el("div.why", {}, el("b", {}, `Cause: ${item.why.cause}. `), item.why.message, el("pre", {}, item.why.trail)),
    el(
      others.length > 0 ? "div.sides.compared" : "div.sides",
      {},
      el("div.wanted", {}, el("h3", {}, "Gold"), gold.length > 0 ? gold : note("None: the case is unanswerable.")),
      el("div.ranking", {}, el("h3", {}, "Hits of this run"), hitList(item.own, words)),
      others.length > 0 && otherRanking(others, variant, words),
    ),
  );
}

function goldCard(entry, index, systems, words) {
  const ranks = systems.map((system) =>
    el("div", {}, el("dt", {}, system.name), el("dd", {}, rankInWords(system, system.goldRanks[index], "rank "))),
  );
  const passage = entry.passage === null ? null : passageAt(entry.passage);
  // A quote that cannot be marked, as when it is cut between two hits, stands above the passage.
  const quotes = entry.quotesMet.length > 0 ? entry.quotesMet : entry.quotes;
  const unmarked = quotes.filter((quote) => !spanOfQuote(passage?.text ?? "", quote));
  return el(
    "div.gold-entry",
    {},
    el("dl.ranks", {}, ranks),
    el(
      "div.passage",
      {},
      entry.name !== passage?.id && el("p.entry", {}, entry.name),
      entry.isStale && note("The corpus does not have this gold."),
      unmarked.map((quote) => el("p.text", { dir: directionOf(quote) }, el("mark.quote", {}, quote))),
      passage && passageParts(passage, words, entry.quotesMet),
    ),
  );
}

function otherRanking(others, name, words) {
  const list = el("div");
  const show = (index) => refill(list, hitList(others[index], words));
  const choice = el(
    "select",
    { "aria-label": "The variant whose hits are shown", change: () => show(choice.selectedIndex) },
    others.map((each) => el("option", {}, each.name)),
  );
  choice.selectedIndex = Math.max(
    0,
    others.findIndex((each) => each.name === name),
  );
  show(choice.selectedIndex);
  return el(
    "div.ranking",
    {},
    el("h3", {}, "Hits of ", others.length > 1 ? choice : el("bdi", {}, others[0].name)),
    list,
  );
}

function hitList(ranking, words) {
  if (ranking.hits.length === 0) return note(ranking.error ?? "No hits.");
  const hit = (position, index) => {
    const quotes = ranking.quotesByGoldRank[index + 1];
    const score = ranking.scores[index] && `score ${ranking.scores[index]}`;
    return el(
      quotes ? "li.hit.gold" : "li.hit",
      {},
      el("span.place", {}, index + 1, quotes && el("b", {}, "gold")),
      el("div.passage", {}, passageParts(passageAt(position), words, quotes ?? [], score)),
    );
  };
  const list = el("ol.hits", {}, ranking.hits.slice(0, FIRST_HITS).map(hit));
  const showAll = ({ target }) => {
    refill(list, ranking.hits.map(hit));
    fill(list.children[FIRST_HITS], { tabindex: -1 }).focus();
    target.remove();
  };
  return [
    list,
    ranking.hits.length > FIRST_HITS &&
      el("button", { click: showAll }, `Show all ${count(ranking.hits.length, "hit")}`),
  ];
}

function passageParts({ id, title, doc, page, collection, text }, words, quotes, score) {
  const heading = title ? markedText(title, marksIn(title, words, [])) : id;
  const dir = directionOf(title ?? text ?? id);
  return [
    el("h4", { dir }, el("bdi", { dir: directionOf(title ?? id) }, heading)),
    facts(dir, doc, page !== null && `page ${page}`, collection && `collection ${collection}`, title && id, score),
    text && passageText(text, marksIn(text, words, quotes)),
  ];
}

function passageText(text, marks) {
  const excerpt = excerptOf(text, marks);
  const body = el("span", {}, markedText(text, marks, excerpt));
  const paragraph = el("p.text", { dir: directionOf(text) }, body);
  if (excerpt.end - excerpt.start === text.length) return paragraph;
  const toggle = ({ target }) => {
    const isWhole = paragraph.classList.toggle("whole");
    refill(body, markedText(text, marks, isWhole ? undefined : excerpt));
    fill(refill(target, isWhole ? "less" : "more"), { "aria-expanded": String(isWhole) });
  };
  return fill(paragraph, {}, " ", el("button.expand", { "aria-expanded": "false", click: toggle }, "more"));
}
