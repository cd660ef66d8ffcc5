// The verdict of every check, the worst first. The checks that one fault fails are folded under it.

const VERDICTS = { failed: "failed", advisory: "advisory", passed: "passed", not_checked: "not checked" };

const checks = data.checks.map((check, index) => {
  const [headline, ...lines] = check.message.split("\n");
  return { ...check, id: `check-${index + 1}`, headline, lines };
});

const faults = data.faults.map((fault, index) => {
  const own = fault.keys.flatMap((key) => checks.filter((check) => check.key === key));
  const status = own.some((check) => check.status === "failed") ? "failed" : "advisory";
  return { ...fault, id: `fault-${index + 1}`, checks: own, status };
});

// The checks that no fault accounts for.
const looseChecks = checks.filter((check) => !faults.some((fault) => fault.checks.includes(check)));
const withStatus = (items, status) => items.filter((item) => item.status === status);

function icon(status) {
  return el(`span.icon.${status}`, { role: "img", "aria-label": VERDICTS[status] });
}

function checkLine({ status, name, headline }) {
  return [icon(status), el("span.words", {}, el("b", {}, name), " ", el("span.headline", {}, headline))];
}

function checkEntry(check) {
  if (check.lines.length === 0) return el("div.check", { id: check.id }, el("div.line", {}, checkLine(check)));
  return el(
    "details.check",
    { id: check.id },
    el("summary.line", {}, checkLine(check)),
    el("pre", {}, check.lines.join("\n")),
  );
}

function faultEntry({ id, status, title, checks: own }) {
  const line = checkLine({ status, name: `${count(own.length, "check")} with one fault`, headline: title });
  return el("details.check.group", { id }, el("summary.line", {}, line), own.map(checkEntry));
}

function quietChecks(status) {
  const some = withStatus(looseChecks, status);
  const line = checkLine({ status, name: `${some.length} ${VERDICTS[status]}` });
  // With no cases, the checks are all that there is to read.
  const attributes = { id: `checks-${status}`, open: !data.hasCases && "" };
  return some.length > 0 && el("details.check.group", attributes, el("summary.line", {}, line), some.map(checkEntry));
}

function checksSection() {
  const loud = (status) => [
    withStatus(faults, status).map(faultEntry),
    withStatus(looseChecks, status).map(checkEntry),
  ];
  const entries = [loud("failed"), loud("advisory"), quietChecks("passed"), quietChecks("not_checked")];
  return section("checks", "Checks", el("div.card.list", {}, entries));
}
