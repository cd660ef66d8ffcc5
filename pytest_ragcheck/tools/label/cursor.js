// The current passage and the words selected in it, by key or by mouse. Offsets count code points, as the server does.

import { byId, drawCursor } from "./drawing.js";

export let cursor = 0;
// The sentences at which a selection by key began and ends.
let anchor = null;
let reach = null;

const cards = () => [...byId("cards").children];
const sentenceRange = () => (anchor === null ? null : [Math.min(anchor, reach), Math.max(anchor, reach)]);

export const isTyping = () => document.activeElement instanceof HTMLInputElement;
export const hasMouseSelection = () => !getSelection().isCollapsed;
export const hasSelection = () => anchor !== null || hasMouseSelection();

export function redrawCursor(scroll = false) {
  drawCursor(cursor, sentenceRange(), scroll);
}

// Makes a passage the current one, with nothing selected. Under the mouse, the list and its selection are left alone.
export function moveTo(place, byKey = true) {
  cursor = Math.max(0, Math.min(place, cards().length - 1));
  anchor = null;
  if (byKey && !isTyping()) getSelection().removeAllRanges();
  redrawCursor(byKey);
}

export function clearSelection() {
  anchor = null;
  if (!isTyping()) getSelection().removeAllRanges();
  redrawCursor();
}

export function selectSentence(step, extend) {
  const count = cards()[cursor]?.querySelectorAll(".sentence").length;
  if (!count) return;
  if (anchor === null) reach = step > 0 ? 0 : count - 1;
  else reach = Math.max(0, Math.min(reach + step, count - 1));
  if (anchor === null || !extend) anchor = reach;
  getSelection().removeAllRanges();
  redrawCursor(true);
}

// The selected part of the page, or null.
function selectedRange() {
  if (hasMouseSelection()) return getSelection().getRangeAt(0);
  if (anchor === null) return null;
  const text = cards()[cursor].querySelector(".text");
  const [first, last] = sentenceRange();
  const range = new Range();
  range.setStart(text, first);
  range.setEnd(text, last + 1);
  return range;
}

// The part of a passage's text that a range covers.
function offsetsIn(card, range) {
  const offset = (node, place) => {
    const before = new Range();
    before.selectNodeContents(card.querySelector(".text"));
    const side = before.comparePoint(node, place);
    if (side < 0) return 0;
    if (side === 0) before.setEnd(node, place);
    return [...before.toString()].length;
  };
  return { start: offset(range.startContainer, range.startOffset), end: offset(range.endContainer, range.endOffset) };
}

// The `start` and `end` of the selection: neither if there is none, and null unless it is in the current passage alone.
export function selection() {
  const range = selectedRange();
  if (!range) return {};
  const parts = cards().map((card) => offsetsIn(card, range));
  const touched = parts.filter(({ start, end }) => start < end);
  return touched.length === 1 && touched[0] === parts[cursor] ? touched[0] : null;
}

// Whether the list shows all of the selection, or else of the current passage. Of a tall one, half a list's worth will do.
export function isOnScreen() {
  const box = (selectedRange() ?? cards()[cursor].querySelector(".text")).getBoundingClientRect();
  const list = byId("cards").getBoundingClientRect();
  const shown = Math.min(box.bottom, list.bottom) - Math.max(box.top, list.top);
  // Scrolling goes by whole pixels.
  return shown + 1 >= Math.min(box.height, list.height / 2);
}
