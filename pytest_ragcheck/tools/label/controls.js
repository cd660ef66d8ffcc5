// What a person can do. A button names its action, a key is looked up in KEYS, and both go through `perform`.

import { stopped } from "./connection.js";
import {
  cursor, draggedParts, followDrag, isOnScreen, isTyping, moveTo, reveal, stepSentence, toggleSentence, words,
} from "./cursor.js";
import { byId, cards, showKey, showStatus } from "./drawing.js";
import {
  fail, focusPassage, redrawControls, rewording, send, setWording, start, stop, view,
} from "./session.js";
import { enqueue, isTooSoon, settle } from "./turns.js";

const KEYS = {
  y: "answers", a: "needed", x: "unmark", enter: "accept", u: "unanswerable", d: "drop", z: "undo",
  arrowdown: "down", j: "down", arrowup: "up", k: "up", arrowright: "nextSentence", arrowleft: "previousSentence",
  pagedown: "pageDown", pageup: "pageUp", escape: "escape", n: "skip", p: "back", "/": "startSearch", e: "reword",
  r: "retry", q: "finish",
};
for (let number = 1; number <= 9; number += 1) KEYS[number] = "answers";

// In a text box, by its id. Any other key types.
const TYPING_KEYS = {
  search: { enter: "search", escape: "leaveSearch", arrowdown: "leaveBox" },
  wording: { enter: "saveWording", escape: "cancelWording" },
};

// These judge a query, so they act only on a page that the person has had time to see. Each returns the work to queue.
const STEPS = {
  answers: (input) => mark("answers", input),
  needed: (input) => mark("needed", input),
  unmark: (input) => mark("unmark", input),
  accept: () => () => send("accept"),
  unanswerable: () => () => send("unanswerable", { unseen: view.searching || Boolean(view.failure) }),
  drop: () => () => send("drop"),
  undo: () => () => send("undo"),
};

// These act at once.
const MOVES = {
  down: () => frame(cursor + 1),
  up: () => frame(cursor - 1),
  nextSentence: ({ shift }) => stepSentence(1, shift),
  previousSentence: ({ shift }) => stepSentence(-1, shift),
  pageDown: () => byId("list").scrollBy(0, byId("list").clientHeight * 0.8),
  pageUp: () => byId("list").scrollBy(0, byId("list").clientHeight * -0.8),
  clearSelection: () => moveTo(cursor),
  escape: () => (view.search && !words ? MOVES.leaveSearch() : MOVES.clearSelection()),
  skip: () => go(1),
  back: () => go(-1),
  retry: () => queue(() => send("retry")),
  startSearch: () => byId("search").select(),
  search: () => search(byId("search").value),
  leaveBox: focusPassage,
  leaveSearch() {
    byId("search").value = "";
    focusPassage();
    search("");
  },
  reword: () => setWording(view.query),
  saveWording,
  cancelWording: closeWording,
  finish: () => byId("finishing").showModal(),
  keepLabelling: () => byId("finishing").close(),
  stop: ({ repeat }) => repeat || queue(stop),
};

// Queues work that suits whichever query shows when its turn comes.
const queue = (work) => enqueue(Infinity, work);
const search = (text) => queue(() => send("show", { search: text }));
const go = (step) => queue(() => send("show", { index: (view.index + step + view.total) % view.total, search: "" }));

function frame(place) {
  moveTo(place);
  focusPassage();
  reveal();
}

// The work of a step on the framed passage as it is now, whatever is selected by the time that its turn comes.
function mark(action, { number, byButton }) {
  const refusal = (reason) => () => fail(`Not saved: ${reason}`);
  const card = view.cards[cursor];
  if (!card) return refusal("there is no passage to mark");
  if (draggedParts().length > 1) return refusal("the selection runs over several passages; select again in one");
  // A passage's own button leaves no doubt of which is meant.
  if (!byButton && !isOnScreen()) {
    return refusal(`the ${words ? "selection" : "framed passage"} is not all on screen; scroll to it, or use its button`);
  }
  const request = { key: card.key, number, ...words };
  // With nothing selected, a second x would remove the passage's other marks too.
  if (action !== "unmark") moveTo(cursor);
  return () => send(action, request);
}

function saveWording() {
  const [old, query] = [rewording, byId("wording").value];
  closeWording();
  if (query === old) return;
  queue(() => (view.query === old ? send("reword", { query }) : fail("Not saved: another query came up as you typed")));
}

function closeWording() {
  setWording(null);
  focusPassage();
  showStatus("");
  // The box may have hidden the arrival of another query.
  settle();
}

// `input` has the `time` at which the key or button went down, and whether it is a `repeat` of the one before.
function perform(action, input) {
  if (stopped || !view) return;
  followDrag();
  if (Object.hasOwn(MOVES, action)) {
    MOVES[action](input);
  } else if (isTooSoon(input.time)) {
    if (!input.repeat) byId("ignored").hidden = false;
  } else if (!input.repeat) {
    enqueue(input.time, STEPS[action](input));
  }
  redrawControls();
}

// The keys that apply where the focus is. The browser closes the dialog on Escape.
function keysAt(target) {
  if (byId("finishing").open) return { enter: "stop" };
  if (isTyping()) return TYPING_KEYS[target.id];
  return rewording === null ? KEYS : { ...TYPING_KEYS.wording, q: "finish" };
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  if (key === "enter" && event.target instanceof HTMLButtonElement) {
    // The browser clicks the button, and would again for as long as the key is held.
    if (event.repeat) event.preventDefault();
    return;
  }
  const action = keysAt(event.target)[key];
  if (!action) {
    // The rest of a word that was typed on the page keeps the pause going.
    isTooSoon(event.timeStamp);
    return;
  }
  event.preventDefault();
  // Or the next Enter would press the button that Tab had reached.
  if (event.target instanceof HTMLButtonElement) focusPassage();
  perform(action, { time: event.timeStamp, repeat: event.repeat, shift: event.shiftKey, number: Number(key) || undefined });
});

// Frames the passage that an event happened in.
function follow(event) {
  const place = cards().indexOf(event.target.closest(".card"));
  if (place >= 0 && place !== cursor) moveTo(place);
  redrawControls();
}

let mouseDownAt = 0;

document.addEventListener("mousedown", (event) => {
  mouseDownAt = event.timeStamp;
  if (!event.target.closest("button")) return follow(event);
  // A button that took the focus would take the next Enter too.
  event.preventDefault();
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button) {
    follow(event);
    const { action, number } = button.dataset;
    // A double click is one press. More clicks than two are meant, if they save nothing.
    if (event.detail === 2) return;
    const time = event.detail ? mouseDownAt : event.timeStamp;
    perform(action, { time, repeat: event.detail > 1, number: Number(number) || undefined, byButton: true });
    if (document.activeElement === byId("search") && action !== "search") focusPassage();
  } else if (event.target.closest(".sentence") && event.detail === 1 && getSelection().isCollapsed) {
    toggleSentence(event.target.closest(".sentence"));
    redrawControls();
  }
});

document.addEventListener("selectionchange", () => {
  followDrag();
  redrawControls();
});

byId("cards").addEventListener("focusin", follow);
document.querySelectorAll("button").forEach(showKey);
start();
