// Talks to the server, shows its replies, and keeps the person's place across a reload.

import { PING_MS, connect, post, stopServer, stopped, token } from "./connection.js";
import { cursor, drawCursor, isTyping, moveTo, reveal, words } from "./cursor.js";
import { byId, cards, draw, drawControls, showAlarm, showStatus, summary } from "./drawing.js";
import { enqueue, pageChanged } from "./turns.js";

const POLL_MS = 100;

// A place means nothing to a later start of the command, which has another token.
const storeKey = `place-${token.slice(0, 6)}`;
const before = JSON.parse(sessionStorage.getItem(storeKey)) ?? {};
// Undo goes by this name.
const tab = before.tab ?? crypto.randomUUID();

export let view = null;
// The query that is being reworded, or null.
export let rewording = null;

const ask = (action, more) => post({ action, tab, index: view?.index, version: view?.version, search: view?.search, ...more });

export async function send(action, more = {}) {
  const slow = setTimeout(() => showStatus("Working …"), 300);
  const reply = await ask(action, more);
  clearTimeout(slow);
  if (reply.view) show(reply.view, Boolean(reply.saved || reply.undone));
  if (reply.error) fail(`${{ show: "Error", retry: "Error", undo: "Not undone" }[action] ?? "Not saved"}: ${reply.error}`);
  else if (reply.undone) showStatus(`Undone: ${reply.undone}`);
  else showStatus(reply.saved ? `Saved: ${reply.saved}` : "", "good");
}

// Keys that follow a failed step were meant for the page as it would have been.
export function fail(message) {
  showStatus(message, "bad");
  pageChanged();
}

export async function stop() {
  byId("finishing").close();
  if (!(await stopServer())) return;
  const run = view.done ? `\nTo run the cases: ${view.command}` : "";
  showAlarm(`Finished\n${summary(view)}${run}\nYou can close this page.`, "good");
}

// Opens the box for a new wording with this text in it, or with null closes it.
export function setWording(text) {
  rewording = text === null ? null : view.query;
  byId("wording").value = text ?? "";
  redrawControls();
  if (text !== null) byId("wording").focus();
}

export function redrawControls() {
  if (view) drawControls(view, cursor, words, rewording !== null);
}

export function focusPassage() {
  document.activeElement?.blur();
  cards()[cursor]?.focus({ preventScroll: true });
}

const layout = (shown) => JSON.stringify([shown.index, shown.query, shown.search, shown.cards.map((card) => card.key)]);
const placeOf = (key) => view.cards.findIndex((card) => card.key === key);

// Only the marks that this tab has just saved may change without a pause to read them.
function show(next, isOwnStep) {
  const last = view;
  const isSameList = last !== null && layout(last) === layout(next);
  if (!isSameList || (last.version !== next.version && !isOwnStep)) pageChanged();
  view = next;
  draw(view);
  if (isSameList) {
    drawCursor();
  } else if (last?.index === view.index && last.search === view.search) {
    moveTo(placeOf(last.cards[cursor]?.key));
    if (cursor > 0) reveal();
  } else {
    byId("list").scrollTop = 0;
    moveTo(0);
    if (!isTyping()) byId("search").value = view.search;
  }
  redrawControls();
  // The focus may have been on a button that is gone or disabled now.
  if (document.activeElement.matches("body, :disabled")) focusPassage();
}

// Asks until the retriever has responded. No step waits for this, and a reply for an earlier view is thrown away.
async function watchRetriever() {
  const asked = view;
  const reply = asked?.searching ? await ask("show") : {};
  if (stopped) return;
  if (view === asked && reply.view?.searching === false) show(reply.view, false);
  if (view === asked && reply.error) showStatus(`Error: ${reply.error}`, "bad");
  setTimeout(watchRetriever, reply.error ? PING_MS : POLL_MS);
}

function place() {
  if (!view) return { ...before, tab };
  const typed = { search: byId("search").value, wording: rewording === null ? null : byId("wording").value };
  const { index, search, query } = view;
  return { tab, index, search, query, typed, key: view.cards[cursor]?.key, words, scroll: byId("list").scrollTop };
}

async function resume() {
  await send("show", { index: before.index, search: before.search });
  if (!view || view.query !== before.query) return;
  if (placeOf(before.key) >= 0) moveTo(placeOf(before.key), before.words);
  focusPassage();
  byId("search").value = before.typed.search;
  setWording(before.typed.wording);
  byId("list").scrollTop = before.scroll;
}

export function start() {
  // The place is stored only while the page reloads, since a duplicated tab gets a copy of the store.
  addEventListener("pageshow", () => sessionStorage.removeItem(storeKey));
  addEventListener("pagehide", () => sessionStorage.setItem(storeKey, JSON.stringify(place())));
  connect();
  enqueue(Infinity, resume);
  watchRetriever();
}
