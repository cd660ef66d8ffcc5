// Turns keys into requests, one at a time and in order.

import { byId, draw, drawCursor, showAlarm, showStatus } from "./drawing.js";

const GONE = "The server is gone, so nothing more can be saved. Earlier steps are safe: run rag-cases label again to go on.";
const NOT_OURS = "This page cannot save. Open the address that rag-cases label printed last.";

let view = null;
let cursor = 0;
// The sentences at which a selection began and ends.
let anchor = null;
let reach = null;
let stopped = false;
let queue = Promise.resolve();
let pending = 0;
// Keys that were pressed ahead are void once another query shows, or a step has failed.
let epoch = 0;
// The view whose query is being reworded.
let reworded = null;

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
  const request = { action, index: view?.index, version: view?.version, search: view?.search, ...more };
  const reply = (await post(request)) ?? { error: "the server did not answer" };
  clearTimeout(slow);
  if (reply.view) show(reply.view);
  if (reply.error) {
    epoch += 1;
    showStatus(`${["show", "retry"].includes(action) ? "Error" : "Not saved"}: ${reply.error}`, "bad");
  } else {
    showStatus(reply.saved ? `Saved: ${reply.saved}` : "", "good");
  }
}

function show(next) {
  const isSame = view?.index === next.index && view.search === next.search;
  const key = view?.cards[cursor]?.key;
  if (view?.index !== next.index) {
    epoch += 1;
    // Whoever is typing keeps the focus, or the rest of their letters would be steps on a query that they have not seen.
    if (!isTyping()) stopTyping();
  }
  view = next;
  draw(view);
  if (!isSame) byId("cards").scrollTop = 0;
  moveTo(isSame ? view.cards.findIndex((card) => card.key === key) : 0);
}

function sentenceRange() {
  return anchor === null ? null : [Math.min(anchor, reach), Math.max(anchor, reach)];
}

function moveTo(place, byKey = true) {
  cursor = Math.max(0, Math.min(place, view.cards.length - 1));
  anchor = null;
  if (byKey && !isTyping()) getSelection().removeAllRanges();
  drawCursor(cursor, null, byKey);
}

function selectSentence(step, extend) {
  const count = view.cards[cursor]?.sentences.length;
  if (!count) return;
  if (anchor === null) reach = step > 0 ? 0 : count - 1;
  else reach = Math.max(0, Math.min(reach + step, count - 1));
  if (anchor === null || !extend) anchor = reach;
  getSelection().removeAllRanges();
  drawCursor(cursor, sentenceRange());
}

// What is selected in the current passage, by key or by mouse. Offsets count code points, as the server does.
function selection() {
  const text = byId("cards").children[cursor].querySelector(".text");
  const offset = (node, place) => {
    const before = new Range();
    before.selectNodeContents(text);
    const side = before.comparePoint(node, place);
    if (side < 0) return 0;
    if (side === 0) before.setEnd(node, place);
    return [...before.toString()].length;
  };
  const sentences = sentenceRange();
  if (sentences) return { start: offset(text, sentences[0]), end: offset(text, sentences[1] + 1) };
  if (getSelection().isCollapsed) return {};
  const range = getSelection().getRangeAt(0);
  const start = offset(range.startContainer, range.startOffset);
  const end = offset(range.endContainer, range.endOffset);
  return start < end ? { start, end } : {};
}

async function mark(action, more = {}) {
  if (view.cards[cursor]) await send(action, { key: view.cards[cursor].key, ...selection(), ...more });
}

async function skip(step) {
  const index = (view.index + step + view.total) % view.total;
  await send("show", { index, search: "" });
}

async function escape() {
  if (anchor === null && view.search) await send("show", { search: "" });
  else moveTo(cursor);
}

async function stop() {
  if (!(await post({ action: "stop" }))) return;
  if (!byId("alarm").hidden) return;
  stopped = true;
  showAlarm(`Finished, with ${view.done} of ${view.total} done and saved. You can close this page.`, "good");
}

const MOVES = {
  arrowdown: () => moveTo(cursor + 1),
  arrowup: () => moveTo(cursor - 1),
  j: () => moveTo(cursor + 1),
  k: () => moveTo(cursor - 1),
  arrowright: (shift) => selectSentence(1, shift),
  arrowleft: (shift) => selectSentence(-1, shift),
  pagedown: () => byId("cards").scrollBy(0, byId("cards").clientHeight * 0.8),
  pageup: () => byId("cards").scrollBy(0, byId("cards").clientHeight * -0.8),
  n: () => skip(1),
  p: () => skip(-1),
  escape,
};

// A key that is held down does these once.
const STEPS = {
  y: () => mark("answers"),
  a: () => mark("needed"),
  x: () => mark("unmark"),
  enter: () => send("accept"),
  u: () => send("unanswerable"),
  d: () => send("drop"),
  z: () => send("undo"),
  r: () => send("retry"),
  q: stop,
};
for (let number = 1; number <= 9; number += 1) STEPS[number] = () => mark("answers", { number });

function enqueue(work) {
  const pressedIn = epoch;
  pending += 1;
  document.body.ariaBusy = "true";
  queue = queue
    .then(() => pressedIn === epoch && work())
    .catch((error) => showStatus(`Error: ${error.message}`, "bad"))
    .finally(() => {
      pending -= 1;
      document.body.ariaBusy = String(pending > 0);
    });
}

const isTyping = () => document.activeElement instanceof HTMLInputElement;

function startTyping(input, text) {
  Object.assign(input, { hidden: false, value: text });
  input.focus();
}

function stopTyping() {
  byId("cards").focus();
}

// Whether the key is one of ours. The two that start typing act at once, or the letters after them would be steps.
function press(key, shift = false, repeat = false) {
  if (!view || stopped) return false;
  if (key === "/") {
    if (view.searchable) startTyping(byId("search"), "");
  } else if (key === "e") {
    reworded = view;
    byId("query").hidden = true;
    startTyping(byId("wording"), view.query);
    showStatus("Enter saves the wording, and Esc cancels.");
  } else if (Object.hasOwn(MOVES, key)) {
    enqueue(() => MOVES[key](shift));
  } else if (Object.hasOwn(STEPS, key)) {
    if (!repeat) enqueue(STEPS[key]);
  } else {
    return false;
  }
  return true;
}

function pressWhileTyping(event) {
  if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
  const text = event.target.value;
  stopTyping();
  if (event.key === "Escape") return;
  if (event.target === byId("search")) enqueue(() => send("show", { search: text }));
  else if (text !== reworded.query) reword(text);
}

function reword(query) {
  if (reworded.index === view.index) enqueue(() => send("reword", { query }));
  else showStatus("Not saved: the page went on while you typed. Press p to go back, and reword again.", "bad");
}

document.addEventListener("keydown", (event) => {
  if (isTyping()) return pressWhileTyping(event);
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Enter" && event.target instanceof HTMLButtonElement) return;
  if (press(event.key.toLowerCase(), event.shiftKey, event.repeat)) event.preventDefault();
});

byId("wording").addEventListener("blur", () => {
  if (!document.hasFocus()) return;
  byId("wording").hidden = true;
  byId("query").hidden = false;
  showStatus("");
});

byId("cards").addEventListener("mousedown", (event) => {
  const card = event.target.closest(".card");
  if (card) moveTo([...byId("cards").children].indexOf(card), false);
});

for (const button of document.querySelectorAll("button")) {
  // The focus and any selected words stay where they are.
  button.addEventListener("mousedown", (event) => event.preventDefault());
  button.addEventListener("click", () => press(button.dataset.key.toLowerCase()));
}

// With --port, a restarted command has the same address but for its token.
addEventListener("hashchange", () => location.reload());
setInterval(() => stopped || post({ action: "ping" }), 2000);
enqueue(() => send("show"));
