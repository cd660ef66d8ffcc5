// Draws a view, and which controls apply to it. Users' text reaches the page through textContent alone.

export const byId = (id) => document.getElementById(id);
export const cards = () => [...byId("cards").children];

const buttonFor = (action, within = document) => within.querySelector(`[data-action=${action}]`);
export const count = (number, one, many = `${one}s`) => `${number.toLocaleString("en")} ${number === 1 ? one : many}`;

const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;

// For each state of a query: its tag, and what to do next.
const STATES = {
  "no verdict": ["Open", "Which passage answers this query? Press “This answers” under it."],
  "to review": ["To review", "Is this marked right? Mark any other passage that answers, then press “Done, next”."],
  labelled: ["✓ Answered", "Mark any other passage that answers, then press “Done, next”."],
  unanswerable: ["✓ No answer", "No document answers this query. To change that, mark a passage."],
  dropped: ["Dropped", "This query is left out of the tests."],
  "changed on disk": ["Changed on disk", "Nothing can be saved for this query until the command is started again."],
};
const ALL_DONE = "Every query is done. You can still change a mark, or press “Finish”.";

export function make(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

// Most of the words decide. With dir="auto" the first would, which is often a product's Latin name.
function directionOf(text) {
  const words = text.match(/\p{L}[\p{L}\p{M}]*/gu) ?? [];
  return words.filter((word) => RIGHT_TO_LEFT.test(word)).length * 2 > words.length ? "rtl" : "ltr";
}

export const directed = (element) => Object.assign(element, { dir: directionOf(element.textContent) });

// Runs at odd places are words of the query.
export function withRuns(element, runs) {
  element.append(...runs.map((run, place) => (place % 2 ? make("mark", "", run) : run)));
  return element;
}

export function showKey(button) {
  const key = make("kbd", "", button.ariaKeyShortcuts.replace("Escape", "Esc"));
  key.ariaHidden = "true";
  button.append(key);
}

// The button that says that a passage gives one of the several answers that a case needs.
function numberButton(number) {
  const button = make("button", "saves yes", `Gives answer ${number}`);
  Object.assign(button.dataset, { action: "answers", number });
  if (number <= 9) button.ariaKeyShortcuts = number;
  return button;
}

function drawCard(card, view) {
  const item = byId("card").content.firstElementChild.cloneNode(true);
  const part = (name) => item.querySelector(`.${name}`);
  const inPart = card.sentences.some((sentence) => !sentence.quoted);
  for (const { quoted, runs } of card.sentences) {
    part("text").append(withRuns(make("span", quoted && inPart ? "sentence quoted" : "sentence"), runs));
  }
  part("heading").dir = directed(part("text")).dir;
  withRuns(part("title"), card.title);
  part("place").textContent = card.place;
  part("note").textContent = card.note;
  part("row").ariaLabel = card.name;
  item.classList.toggle("marked", card.answers.length > 0);
  if (view.answers.length > 1) part("yes").after(...view.answers.map((_, place) => numberButton(place + 1)));
  item.querySelectorAll("[aria-keyshortcuts]").forEach(showKey);
  return item;
}

function drawAnswers(view) {
  const boxes = view.answers.map((ways, place) => {
    const box = make("div", "answer");
    if (view.answers.length > 1) box.append(make("b", "", `Answer ${place + 1} of ${view.answers.length}, all needed`));
    for (const way of ways) {
      const row = make("div", "way");
      row.append(directed(make("div", "faint", way.place)), directed(make("div", "", way.quote)));
      box.append(row);
    }
    return box;
  });
  byId("answers").replaceChildren(...(boxes.length ? boxes : [make("div", "faint", "No passage is marked.")]));
}

function listing(view) {
  if (view.search && !view.searchable) return "There is no corpus to search.";
  if (view.search) return `${count(view.cards.length, "passage")} found`;
  if (view.searching) return "Searching for passages … You can skip this query meanwhile.";
  if (view.cards.length) return count(view.cards.length, "passage");
  return view.failure ? "" : "Nothing was found. Search in other words, or press “No answer”.";
}

// What is saved and what is left.
export function summary({ done, total, file }) {
  const saved = `Done and saved: ${done} of ${count(total, "query", "queries")}. Cases go to ${file}.`;
  if (done === total) return `${saved}\nNothing is left.`;
  return `${saved}\nLeft: ${count(total - done, "query", "queries")}. To go on later, start the same command again.`;
}

export function draw(view) {
  const [state, advice] = STATES[view.state];
  const texts = {
    position: `Query ${view.index + 1} of ${view.total}`,
    tally: `${view.done} done, ${view.total - view.done} left`,
    query: view.query,
    state,
    advice: view.done < view.total ? advice : ALL_DONE,
    facts: view.facts.join(" · "),
    "failure-text": view.failure ?? "",
    listing: listing(view),
    file: view.file,
    summary: summary(view),
  };
  for (const [id, text] of Object.entries(texts)) {
    // A screen reader would read out a live region again.
    if (byId(id).textContent !== text) byId(id).textContent = text;
  }
  directed(byId("query"));
  Object.assign(byId("progress"), { max: view.total, value: view.done });
  byId("state").classList.toggle("good", state.startsWith("✓"));
  byId("failure").hidden = !view.failure;
  byId("listing").classList.toggle("searching", view.searching && !view.search);
  byId("notes").replaceChildren(...view.notes.map((note) => make("p", "note", note)));
  byId("cards").replaceChildren(...view.cards.map((card) => drawCard(card, view)));
  byId("cards").classList.toggle("flowing", view.flowing);
  byId("cards").ariaBusy = view.searching;
  drawAnswers(view);
}

// `words` are those selected in this passage, or null.
function drawCardButtons(item, card, view, words, isLocked) {
  const isMarked = card.answers.length > 0;
  const narrows = words && card.spans.filter(([start, end]) => start <= words.start && words.end <= end).length === 1;
  const [yes, ...numbered] = item.querySelectorAll(".yes");
  const too = view.answers.length && (words || !isMarked) ? " too" : "";
  yes.firstChild.textContent = narrows ? "Narrow to the selection" : `${words ? "The selection" : "This"} answers${too}`;
  yes.hidden = numbered.length > 0 && !narrows;
  for (const button of [yes, ...numbered]) {
    const isGiven = !words && card.answers.includes(Number(button.dataset.number ?? 1));
    Object.assign(button, { ariaPressed: isGiven, disabled: isLocked || isGiven });
  }
  buttonFor("needed", item).disabled = isLocked || !view.answers.length || (isMarked && !words);
  buttonFor("unmark", item).disabled = isLocked || !isMarked;
  buttonFor("clearSelection", item).hidden = !words;
}

// Enables the controls that apply, and names each passage's buttons by what they would do.
export function drawControls(view, cursor, words, isRewording) {
  const isLocked = isRewording || view.state === "changed on disk";
  const applies = {
    back: !isRewording && view.total > 1,
    skip: !isRewording && view.total > 1,
    undo: !isRewording && view.undo,
    reword: !isLocked,
    drop: !isLocked && view.state !== "dropped",
    unanswerable: !isLocked && !view.searching && !view.failure && view.state !== "unanswerable",
    accept: !isLocked && view.state !== "no verdict",
    retry: !isRewording && view.retriable,
    search: view.searchable,
  };
  for (const [action, isOn] of Object.entries(applies)) buttonFor(action).disabled = !isOn;
  buttonFor("undo").title = view.undo ? `Undo: ${view.undo}` : "";
  buttonFor("leaveSearch").hidden = !view.search;
  byId("reading").hidden = isRewording;
  byId("rewording").hidden = byId("unsaved").hidden = !isRewording;
  cards().forEach((item, place) => drawCardButtons(item, view.cards[place], view, place === cursor ? words : null, isLocked));
}

export function showStatus(text, kind = "") {
  Object.assign(byId("status"), { textContent: text, className: kind });
}

// An empty text takes the alarm away.
export function showAlarm(text, kind = "") {
  if (byId("alarm").textContent === text) return;
  Object.assign(byId("alarm"), { textContent: text, hidden: !text, className: kind });
  document.body.classList.toggle("ended", Boolean(text));
}
