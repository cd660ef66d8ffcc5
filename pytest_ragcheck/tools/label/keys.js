// Turns keys and clicks into requests. A step names the passage and the words that were on screen when it was pressed.

import {
  clearSelection, cursor, hasMouseSelection, hasSelection, isOnScreen, isTyping, moveTo, redrawCursor, selection,
  selectSentence,
} from "./cursor.js";
import { byId, draw, drawYes, showAlarm, showStatus } from "./drawing.js";
import { enqueue, isTooSoon, pageChanged, settle } from "./turns.js";

const GONE = "The server is gone, so nothing more can be saved. Earlier steps are safe: run rag-cases label again to go on.";
const NOT_OURS = "This page cannot save. Open the address that rag-cases label printed last.";

// Undo goes by this name. It is stored only while the page reloads, since a duplicated tab gets a copy of the store.
const tab = sessionStorage.getItem("tab") ?? crypto.randomUUID();
addEventListener("pageshow", () => sessionStorage.removeItem("tab"));
addEventListener("pagehide", () => sessionStorage.setItem("tab", tab));

let view = null;
let stopped = false;
// When the rewording began, and the words that it began with.
let rewording = null;
let mouseDownAt = 0;

async function post(request) {
  let response;
  let reply;
  try {
    const headers = { "Content-Type": "application/json", "X-Token": location.hash.slice(1) };
    response = await fetch("api", { method: "POST", headers, body: JSON.stringify(request) });
    reply = await response.json();
  } catch {
    if (!stopped) showAlarm(GONE);
    return null;
  }
  if (!stopped) showAlarm(response.status === 403 ? NOT_OURS : "");
  return reply;
}

async function send(action, more = {}) {
  const slow = setTimeout(() => showStatus("Working …"), 300);
  const request = { action, tab, index: view?.index, version: view?.version, search: view?.search, ...more };
  const reply = (await post(request)) ?? { error: "the server did not answer" };
  clearTimeout(slow);
  if (reply.view) show(reply.view, Boolean(reply.saved));
  if (reply.error) fail(`${["show", "retry"].includes(action) ? "Error" : "Not saved"}: ${reply.error}`);
  else showStatus(reply.saved ? `Saved: ${reply.saved}` : "", "good");
}

// Keys that follow a failed step were meant for the page as it would have been.
function fail(message) {
  showStatus(message, "bad");
  pageChanged();
}

const layout = (shown) => JSON.stringify([shown.index, shown.query, shown.search, shown.cards.map((card) => card.key)]);

// Only the marks that this tab has just saved may change without a pause to read them.
function show(next, isOwnStep) {
  const last = view;
  const isSameList = last !== null && layout(last) === layout(next);
  // Drawing clears a selection that was made with the mouse.
  if (!isSameList || hasMouseSelection() || (last.version !== next.version && !isOwnStep)) pageChanged();
  view = next;
  draw(view);
  if (isSameList) {
    redrawCursor();
  } else if (last?.index === view.index && last.search === view.search) {
    moveTo(view.cards.findIndex((card) => card.key === last.cards[cursor]?.key));
  } else {
    byId("cards").scrollTop = 0;
    moveTo(0);
    // Whoever is typing keeps the focus, or the rest of their letters would be steps.
    if (!isTyping()) stopTyping();
    if (!view.search && byId("search").value.trim() === last?.search) byId("search").value = "";
  }
  nameYes();
}

function nameYes() {
  if (!view) return;
  const { start, end } = selection() ?? {};
  const around = view.cards[cursor]?.spans.filter((span) => span[0] <= start && end <= span[1]);
  drawYes(view, around?.length === 1);
}

// The work of a step on the current passage as it is now, whatever is selected by the time that its turn comes.
function mark(action, more = {}) {
  const refusal = (reason) => () => fail(`Not saved: ${reason}`);
  const card = view.cards[cursor];
  if (!card) return refusal("there is no passage to mark");
  const words = selection();
  if (!words) return refusal("the selection is not in the framed passage alone; select again, or press Esc");
  if (!isOnScreen()) {
    const target = hasSelection() ? "selection" : "framed passage";
    return refusal(`the ${target} is not all on screen; scroll to it, or click the passage that you mean`);
  }
  // With nothing selected, a second x would remove the passage's other marks too.
  if (action !== "unmark") clearSelection();
  return () => send(action, { key: card.key, ...words, ...more });
}

function skip(step, time) {
  enqueue(time, () => send("show", { index: (view.index + step + view.total) % view.total, search: "" }));
}

// A search suits whichever query shows when its turn comes.
function search(text) {
  enqueue(Infinity, () => send("show", { search: text }));
}

async function stop() {
  if (!(await post({ action: "stop" }))) return;
  if (!byId("alarm").hidden) return;
  stopped = true;
  showAlarm(`Finished, with ${view.done} of ${view.total} done and saved. You can close this page.`, "good");
}

function startTyping(input, text) {
  Object.assign(input, { hidden: false, value: text });
  input.focus();
}

function stopTyping() {
  byId("cards").focus();
}

function startRewording(time) {
  byId("query").hidden = true;
  startTyping(byId("wording"), view.query);
  rewording = { time, text: byId("wording").value };
  showStatus("Enter saves the wording, and Esc cancels.");
}

// These save nothing, so they act at once.
const MOVES = {
  arrowdown: () => moveTo(cursor + 1),
  arrowup: () => moveTo(cursor - 1),
  j: () => moveTo(cursor + 1),
  k: () => moveTo(cursor - 1),
  arrowright: ({ shift }) => selectSentence(1, shift),
  arrowleft: ({ shift }) => selectSentence(-1, shift),
  pagedown: () => byId("cards").scrollBy(0, byId("cards").clientHeight * 0.8),
  pageup: () => byId("cards").scrollBy(0, byId("cards").clientHeight * -0.8),
  n: ({ time }) => skip(1, time),
  p: ({ time }) => skip(-1, time),
  escape: () => (view.search && !hasSelection() ? search("") : moveTo(cursor)),
  "/": () => startTyping(byId("search"), ""),
  e: ({ time }) => startRewording(time),
};

// Each returns the work to queue.
const STEPS = {
  y: () => mark("answers"),
  a: () => mark("needed"),
  x: () => mark("unmark"),
  enter: () => () => send("accept"),
  u: () => () => send("unanswerable"),
  d: () => () => send("drop"),
  z: () => () => send("undo"),
  r: () => () => send("retry"),
  q: () => stop,
};
for (let number = 1; number <= 9; number += 1) STEPS[number] = () => mark("answers", { number });

// Whether the key is one of ours. A key that is held down, or a double click, is one step.
function press(key, input) {
  if (stopped) return false;
  if (Object.hasOwn(MOVES, key)) {
    if (view || key === "/") MOVES[key](input);
    nameYes();
    return true;
  }
  const isEarly = isTooSoon(input.time) || !view;
  if (!Object.hasOwn(STEPS, key)) return false;
  if (input.repeat) return true;
  if (rewording) showStatus("Not saved: first press Enter to save the wording, or Esc to cancel it", "bad");
  else if (isEarly) byId("ignored").hidden = false;
  else enqueue(input.time, STEPS[key]());
  return true;
}

// Enter leaves the focus in the box, so that more letters go on with the search.
function pressInSearch(event) {
  if (event.key === "Enter") {
    search(event.target.value);
  } else if (event.key === "ArrowDown") {
    event.preventDefault();
    stopTyping();
  } else if (event.key === "Escape") {
    event.target.value = "";
    stopTyping();
    search("");
  }
}

function pressInWording(event) {
  if (!["Enter", "Escape"].includes(event.key)) return;
  const query = event.target.value;
  if (event.key === "Enter" && query !== rewording.text) enqueue(rewording.time, () => send("reword", { query }));
  stopTyping();
  stopRewording();
}

function stopRewording() {
  if (!rewording) return;
  rewording = null;
  byId("wording").hidden = true;
  byId("query").hidden = false;
  showStatus("");
  // The box may have hidden the arrival of another query.
  settle();
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  if (event.target === byId("search")) return pressInSearch(event);
  if (event.target === byId("wording")) return pressInWording(event);
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Enter" && event.target instanceof HTMLButtonElement && !event.repeat) return;
  const input = { time: event.timeStamp, shift: event.shiftKey, repeat: event.repeat };
  if (press(event.key.toLowerCase(), input)) event.preventDefault();
});

document.addEventListener("selectionchange", nameYes);

byId("wording").addEventListener("blur", () => document.hasFocus() && stopRewording());

byId("cards").addEventListener("mousedown", (event) => {
  const card = event.target.closest(".card");
  if (card) moveTo([...byId("cards").children].indexOf(card), false);
  nameYes();
});

for (const button of document.querySelectorAll("button")) {
  button.addEventListener("mousedown", (event) => {
    // The focus and any selected words stay where they are.
    event.preventDefault();
    mouseDownAt = event.timeStamp;
  });
  button.addEventListener("click", (event) => {
    const time = event.detail ? mouseDownAt : event.timeStamp;
    press(button.dataset.key.toLowerCase(), { time, repeat: event.detail > 1 });
  });
}

// With --port, a restarted command has the same address but for its token.
addEventListener("hashchange", () => location.reload());
setInterval(() => stopped || post({ action: "ping" }), 2000);
enqueue(performance.now(), () => send("show"));
