// What every page has: its data, and the means to build elements. Nothing here or in any other script parses markup.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

// Sets attributes, and appends nodes and text. An attribute or a child that is false, null or undefined is left out.
function fill(node, attributes, ...children) {
  const isGiven = (value) => value !== false && value !== null && value !== undefined;
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (isGiven(value)) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity).filter(isGiven)) node.append(child);
  return node;
}

// el("p.note", { id: "a", click: handler }, "text") is a <p class="note" id="a"> that listens for clicks.
function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), { class: classes.join(" ") || null, ...attributes }, children);
}

function refill(node, ...children) {
  node.replaceChildren();
  return fill(node, {}, children);
}

const number = (value) => value.toLocaleString("en");
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const note = (text) => el("p.note", {}, text);

const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;

// The direction of most of a text's words. dir="auto" goes by the first letter, which may be that of "PDF".
function directionOf(text) {
  const words = text.match(/\p{L}[\p{L}\p{M}]*/gu) ?? [];
  return words.filter((word) => RIGHT_TO_LEFT.test(word)).length * 2 > words.length ? "rtl" : "ltr";
}

// A table that scrolls by itself, and by keyboard, where the page is too narrow for it.
function table(title, [header, ...rows]) {
  const head = el(
    "tr",
    {},
    header.map((cell) => el("th", { scope: "col" }, cell)),
  );
  const body = rows.map((cells) =>
    el(
      "tr",
      {},
      header.map((_, column) => el("td", {}, cells[column])),
    ),
  );
  const drawn = el("table", {}, el("thead", {}, head), el("tbody", {}, body));
  return el("div.scrolls", { tabindex: 0, role: "group", "aria-label": title }, drawn);
}

function section(id, title, ...children) {
  return el("section", { id }, el("h2", {}, title), children);
}
