// The page of rag-cases decide: one passage at a time, and then the verdict.

import { connect, post, stopServer } from "./connection.js";
import { byId, count, directed, make, showAlarm, showKey, showStatus, withRuns } from "./drawing.js";
import { enqueue, isTooSoon, pageChanged } from "./turns.js";

const SAVED = { yes: "Saved: it answers", no: "Saved: it does not answer", undo: "Undone: label this passage again" };
const buttons = [...document.querySelectorAll("button")];

let view = null;

function draw() {
  const { verdict } = view;
  byId("position").textContent = count(view.labels, "label");
  byId("tally").textContent = verdict ? "" : `${Math.floor(100 * view.nearness)}% of the evidence for a decision`;
  byId("progress").value = verdict ? 1 : view.nearness;
  byId("file").textContent = view.file;
  byId("query").textContent = verdict ? verdict[0] : view.query;
  directed(byId("query"));
  byId("facts").textContent = view.facts?.join(" · ") ?? "";
  byId("about").hidden = byId("passage").hidden = Boolean(verdict);
  byId("verdict").replaceChildren(...(verdict?.slice(1) ?? []).map((line) => make("p", "", line)));
  for (const part of ["title", "text"]) {
    byId(part).replaceChildren();
    directed(withRuns(byId(part), view[part] ?? []));
  }
  const applies = { yes: !verdict, no: !verdict, undo: view.canUndo, stop: true };
  for (const button of buttons) button.disabled = !applies[button.dataset.action];
  byId("list").scrollTop = 0;
}

async function send(action) {
  const reply = await post({ action, version: view?.version });
  if (reply.view) {
    view = reply.view;
    draw();
  }
  pageChanged();
  if (reply.error) showStatus(`Not saved: ${reply.error}`, "bad");
  else showStatus(SAVED[action] ?? "", "good");
}

async function finish() {
  if (!(await stopServer())) return;
  const state = view.verdict ?? [`${count(view.labels, "label")} saved. To go on, start the same command again.`];
  showAlarm(["Finished", ...state, "You can close this page."].join("\n"), "good");
}

function press(button, time) {
  if (!button || button.disabled || !view) return;
  const { action } = button.dataset;
  if (action === "stop") enqueue(Infinity, finish);
  else if (isTooSoon(time)) byId("ignored").hidden = false;
  else enqueue(time, () => send(action));
}

buttons.forEach(showKey);
addEventListener("click", (event) => press(event.target.closest("button"), event.timeStamp));
addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  press(
    buttons.find((button) => button.ariaKeyShortcuts === event.key.toLowerCase()),
    event.timeStamp,
  );
});
connect();
enqueue(Infinity, () => send("show"));
