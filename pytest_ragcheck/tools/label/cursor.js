// The framed passage and the words selected in it, by key or by mouse. Offsets count code points, as the server does.

import { byId, cards } from "./drawing.js";

export let cursor = 0;
// The `start` and `end` of the selection, or null.
export let words = null;
// The sentences at which a selection of whole sentences began and ends, or null.
let span = null;

export const isTyping = () => document.activeElement instanceof HTMLInputElement;

const textOf = (card) => card.querySelector(".text");
const sentences = () => [...(cards()[cursor]?.querySelectorAll(".sentence") ?? [])];
const lengthOf = (text) => [...text].length;
const within = (place, length) => Math.max(0, Math.min(place, length - 1));

// The node and place in it at an offset of the framed passage's text.
function pointAt(offset) {
  const text = textOf(cards()[cursor]);
  const walker = document.createTreeWalker(text, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const letters = [...walker.currentNode.data];
    if (offset <= letters.length) return [walker.currentNode, letters.slice(0, offset).join("").length];
    offset -= letters.length;
  }
  return [text, text.childNodes.length];
}

function selectedRange() {
  const range = new Range();
  range.setStart(...pointAt(words.start));
  range.setEnd(...pointAt(words.end));
  return range;
}

export function drawCursor() {
  cards().forEach((card, place) => {
    card.classList.toggle("current", place === cursor);
    card.ariaCurrent = place === cursor;
  });
  CSS.highlights.set("selected", words ? new Highlight(selectedRange()) : new Highlight());
}

// Frames a passage, with these words selected or none.
export function moveTo(place, selected = null) {
  cursor = within(place, cards().length);
  words = selected;
  span = null;
  if (!isTyping()) getSelection().removeAllRanges();
  drawCursor();
}

export function reveal(element = cards()[cursor]) {
  const isTall = element?.offsetHeight > byId("list").clientHeight - 48;
  element?.scrollIntoView({ block: isTall ? "start" : "nearest" });
}

function selectSentences(anchor, reach) {
  const texts = sentences().map((sentence) => sentence.textContent);
  const offsetOf = (place) => lengthOf(texts.slice(0, place).join(""));
  moveTo(cursor, { start: offsetOf(Math.min(anchor, reach)), end: offsetOf(Math.max(anchor, reach) + 1) });
  span = { anchor, reach };
}

export function stepSentence(step, extend) {
  const all = sentences();
  if (!all.length) return;
  const first = step > 0 ? 0 : all.length - 1;
  const reach = span ? within(span.reach + step, all.length) : first;
  selectSentences(span && extend ? span.anchor : reach, reach);
  reveal(all[reach]);
}

export function toggleSentence(sentence) {
  const place = sentences().indexOf(sentence);
  if (span?.anchor === place && span.reach === place) moveTo(cursor);
  else selectSentences(place, place);
}

// For each passage that the browser's own selection touches: its `place`, and the `start` and `end` in its text.
export function draggedParts() {
  if (getSelection().isCollapsed) return [];
  const range = getSelection().getRangeAt(0);
  const parts = cards().map((card, place) => {
    const offsetOf = (node, offset) => {
      const before = new Range();
      before.selectNodeContents(textOf(card));
      const side = before.comparePoint(node, offset);
      if (side < 0) return 0;
      if (side === 0) before.setEnd(node, offset);
      return lengthOf(before.toString());
    };
    return { place, start: offsetOf(range.startContainer, range.startOffset), end: offsetOf(range.endContainer, range.endOffset) };
  });
  return parts.filter(({ start, end }) => start < end);
}

// Takes over words that were dragged over in one passage. They then outlast the browser's selection, which a tap clears.
export function followDrag() {
  const parts = draggedParts();
  if (!parts.length) return;
  const { place, start, end } = parts[0];
  [cursor, words, span] = parts.length === 1 ? [place, { start, end }, null] : [cursor, null, null];
  drawCursor();
}

// Whether the list shows all of the selection, or else of the framed passage. Of a tall one, a third of the list will do.
export function isOnScreen() {
  const box = (words ? selectedRange() : textOf(cards()[cursor])).getBoundingClientRect();
  const list = byId("list").getBoundingClientRect();
  const shown = Math.min(box.bottom, list.bottom) - Math.max(box.top, list.top);
  // Scrolling goes by whole pixels.
  return shown + 1 >= Math.min(box.height, list.height / 3);
}
