// The first screen: the verdict and its reasons, what moved, and what was run. Each part links to its details.

// Lists are cut at these lengths, so that the cases start on the first screen.
const MOST = { findings: 5, variants: 3, origins: 4, options: 4 };

function outcome() {
  if (!data.passed) return { status: "failed", words: "Retrieval failed" };
  if (data.partial) return { status: "advisory", words: "Retrieval ran in part" };
  return { status: "passed", words: "Retrieval passed" };
}

// "2027-01-02T03:04:05Z" as "2027-01-02 03:04 UTC".
function timeInWords(time) {
  return time.replace(/T(\d\d:\d\d).*Z$/, " $1 UTC");
}

function summarySection() {
  const { status, words } = outcome();
  const heading = el(`h1.${status}`, {}, icon(status), checks.length > 0 ? linkTo("checks", words) : words);
  if (data.outage) return el("section", { id: "summary" }, heading, el("pre.problem", {}, data.failures[0]));
  const figures = [baselineMoves && baselineTiles(), variantRows(), recallBars()].filter(Boolean);
  return el(
    "section",
    { id: "summary" },
    el("div.title", {}, heading, runLinks()),
    el(
      "p.reasons",
      {},
      reasons().map((sentence) => [sentence, ". "]),
    ),
    el("div.overview", {}, findingsCard(), figures.length > 0 && el("div.card.figures", {}, figures)),
  );
}

// The verdict in short sentences. One that would count nothing is left out.
function reasons() {
  const ofCases = (status, one, many, total = data.cases.length) => {
    const n = statusCounts.get(status);
    return n && [linkToCases({ status }, `${number(n)} of ${count(total, "case")}`), ` ${n === 1 ? one : many}`];
  };
  const ofChecks = (status, one, many = one) => {
    const n = withStatus(checks, status).length;
    return n && [linkTo("checks", count(n, "check")), ` ${n === 1 ? one : many}`];
  };
  const answerable = data.cases.filter(({ gold }) => gold.length > 0).length;
  return [
    data.failures.length > 0 && "The run itself failed",
    data.partial && el("b", {}, "This is a partial run: some cases or checks did not run"),
    ofCases("lost", "was lost against the baseline", "were lost against the baseline"),
    ofCases("fails", "fails the run", "fail the run"),
    ofChecks("failed", "failed"),
    data.passed && ofChecks("passed", "passed"),
    ofChecks("advisory", "has advice", "have advice"),
    data.passed && ofCases("found", "found its gold", "found their gold", answerable),
    !data.hasCases && "This report holds no cases",
  ].filter(Boolean);
}

function runLinks() {
  const options = data.options.slice(0, MOST.options).map(([key, value]) => `${key}=${value}`);
  const left = data.options.length - options.length;
  const { time, commit } = data.run ?? {};
  const parts = [
    data.retriever,
    ...options,
    left > 0 && `${left} more`,
    time && timeInWords(time),
    commit && `commit ${commit.slice(0, 7)}`,
  ];
  return el(
    "p.run",
    {},
    parts.filter(Boolean).map((part) => linkTo("run", part)),
  );
}

// The first few rows, and a link to the section that has them all.
function firstRows(rows, most, id) {
  const left = rows.length - most;
  return left > 1 ? [rows.slice(0, most), el("p.rest", {}, linkTo(id, `and ${left} more`))] : rows;
}

// What failed, then what has advice and, if the run passed, the first of the checks that did.
function findingsCard() {
  const failure = (message) => el("div.finding.line", {}, icon("failed"), el("pre.words", {}, message));
  const check = (each) => fill(linkTo(each.id, checkLine(each)), { class: "finding line" });
  const faultsThat = (status) => withStatus(faults, status).map(diagnosis);
  const checksThat = (status) => withStatus(looseChecks, status).map(check);
  const findings = [
    faultsThat("failed"),
    failingCases(),
    checksThat("failed"),
    faultsThat("advisory"),
    checksThat("advisory"),
  ].flat();
  if (data.passed && data.hasCases) findings.push(...checksThat("passed"));
  if (findings.length + data.failures.length === 0) return null;
  // A diagnosis takes the room of two other findings.
  const most = Math.max(2, MOST.findings - faults.length);
  return el(
    "div.card.findings",
    {},
    el("h2", {}, data.passed ? "What was checked" : "Why it failed"),
    data.failures.map(failure),
    firstRows(findings, most, "checks"),
  );
}

function diagnosis({ id, status, title, lines, checks: own }) {
  return el(
    "div.finding.line.diagnosis",
    {},
    icon(status),
    el(
      "div.words",
      {},
      el("b", {}, capitalised(title)),
      lines.map((line) => el("p", {}, line)),
      linkTo(id, `Seen by ${count(own.length, "check")}`),
    ),
  );
}

function failingCases() {
  const failing = data.cases.filter((item) => item.fails);
  if (failing.length === 0) return [];
  const [{ query, problem }] = failing;
  const headline = [
    failing.length > 1 && "such as ",
    el("q", { dir: directionOf(query) }, query),
    `: ${problem.split("\n")[0]}`,
  ];
  const line = checkLine({ status: "failed", name: count(failing.length, "case"), headline });
  return [fill(linkToCases({ status: "fails" }, line), { class: "finding line" })];
}

function baselineTiles() {
  const meanings = {
    lost: "Gold left the top k, or an unanswerable case got hits",
    slipped: "Gold moved down",
    won: "Gold moved up",
  };
  const tile = (status) => {
    const n = baselineMoves[status].length;
    const link = linkToCases({ status }, el("b", {}, number(n)), " ", badge(status));
    return fill(link, { class: n > 0 ? `tile ${status}` : "tile none", title: meanings[status] });
  };
  const tiles = el("div.tiles", {}, MOVES.map(tile));
  return el("div", {}, el("h2", {}, "Against the baseline"), tiles, note(capitalised(baselineMoves.netEffect)));
}

function variantRows() {
  const row = (moves) => {
    const link = (move) => linkToCases({ variant: `${move}:${moves.name}` }, `${move} ${number(moves[move].length)}`);
    return el(
      "p.variant",
      {},
      el("span.name", {}, el("small", {}, `${moves.kind} `), el("bdi", {}, moves.name)),
      link("lost"),
      link("won"),
    );
  };
  const rows = ["rival", "ablation"].flatMap((kind) => variantMoves.filter((moves) => moves.kind === kind)).map(row);
  return (
    rows.length > 0 &&
    el("div", {}, el("h2", {}, "Others against this run"), firstRows(rows, MOST.variants, "variants"))
  );
}

function recallBars() {
  const { measure, means } = data.headline;
  const row = ([origin, mean]) => {
    const bar = el("span.bar", {}, el("span", { style: `width: ${mean * 100}%` }));
    return fill(linkTo("recall", el("bdi.name", {}, origin), bar, mean.toFixed(3)), { class: "mean" });
  };
  return (
    means.length > 0 &&
    el("div", {}, el("h2", {}, `${measure} by origin`), firstRows(means.map(row), MOST.origins, "recall"))
  );
}
