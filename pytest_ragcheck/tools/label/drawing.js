// Draws a view. Users' text reaches the page through textContent alone.

export const byId = (id) => document.getElementById(id);

function make(tag, className, text = "") {
  const element = document.createElement(tag);
  element.className = className;
  element.textContent = text;
  return element;
}

// Runs at odd places are words of the query.
function withRuns(element, runs) {
  runs.forEach((run, place) => element.append(make(place % 2 ? "mark" : "span", "", run)));
  return element;
}

function drawCard(card, several) {
  const item = make("li", "card");
  item.classList.toggle("marked", card.answers.length > 0);
  const line = make("div", "line");
  line.append(withRuns(make("bdi", "title"), card.title.filter(Boolean).length ? card.title : []));
  line.append(make("span", "place faint", card.place));
  if (card.answers.length) {
    line.append(make("span", "tag good", several ? `✓ answer ${card.answers.join(", ")}` : "✓ answers"));
  }
  const text = make("div", "text");
  text.dir = "auto";
  const inPart = card.sentences.some((sentence) => !sentence.quoted);
  for (const sentence of card.sentences) {
    text.append(withRuns(make("span", sentence.quoted && inPart ? "sentence quoted" : "sentence"), sentence.runs));
  }
  item.append(line, text);
  if (card.note) item.append(make("p", "note", card.note));
  return item;
}

function drawAnswers(view) {
  const boxes = view.answers.map((ways, place) => {
    const box = make("div", "answer");
    if (view.answers.length > 1) box.append(make("b", "", `Answer ${place + 1} of ${view.answers.length}, all needed`));
    for (const way of ways) {
      const row = make("div", "way");
      row.append(make("div", "faint", way.place), make("div", "", way.quote && `“${way.quote}”`));
      box.append(row);
    }
    return box;
  });
  if (!boxes.length) {
    const words = {
      dropped: "Dropped: not a case.",
      "changed on disk": "Not known.",
      "no verdict": "None yet. Mark a passage that answers.",
    };
    boxes.push(make("div", "faint", words[view.state] ?? "Unanswerable: nothing should be found."));
  }
  byId("answers").replaceChildren(...boxes);
}

// Says what y will do. `narrows` is whether the selection lies inside a label.
export function drawYes(view, narrows) {
  const adding = view.answers.length ? "this answers too" : "this answers";
  byId("yes").textContent = narrows ? "narrow the label to this" : adding;
  byId("yes-key").textContent = view.answers.length > 1 && !narrows ? `1-${Math.min(view.answers.length, 9)}` : "y";
}

function listing(view) {
  const passages = `${view.cards.length} passage${view.cards.length === 1 ? "" : "s"}`;
  if (view.search && !view.searchable) return "There is no corpus to search. Esc goes back to the pool.";
  if (view.search) return `${passages} found. ↓ goes to them, and Esc back to the pool.`;
  if (view.cards.length) return passages;
  return view.failure ? "" : "Nothing was found. Search in other words, or say unanswerable.";
}

export function draw(view) {
  byId("position").textContent = `Query ${view.index + 1} of ${view.total}`;
  byId("state").textContent = view.state;
  byId("state").classList.toggle("good", ["labelled", "unanswerable"].includes(view.state));
  byId("facts").textContent = view.facts.join(" · ");
  byId("tally").textContent = `${view.done} done`;
  Object.assign(byId("progress"), { max: view.total, value: view.done });
  byId("query").textContent = view.query;
  byId("finished").hidden = view.done < view.total;
  byId("command").textContent = view.command;
  byId("failure").hidden = !view.failure;
  byId("failure-text").textContent = view.failure ?? "";
  if (document.activeElement !== byId("search")) byId("search").value = view.search;
  byId("listing").textContent = listing(view);
  byId("file").textContent = view.file;
  byId("notes").replaceChildren(...view.notes.map((note) => make("p", "note", note)));
  byId("cards").replaceChildren(...view.cards.map((card) => drawCard(card, view.answers.length > 1)));
  byId("cards").classList.toggle("flowing", view.flowing);
  drawAnswers(view);
}

// `range` is the first and the last of the selected sentences, or null.
export function drawCursor(cursor, range, scroll = true) {
  for (const element of document.querySelectorAll(".current, .chosen")) element.classList.remove("current", "chosen");
  const card = byId("cards").children[cursor];
  if (!card) return;
  card.classList.add("current");
  let target = card;
  if (range) {
    const chosen = [...card.querySelectorAll(".sentence")].slice(range[0], range[1] + 1);
    for (const sentence of chosen) sentence.classList.add("chosen");
    target = chosen.at(-1);
  }
  const isTall = target.offsetHeight > byId("cards").clientHeight - 96;
  if (scroll) target.scrollIntoView({ block: isTall ? "start" : "nearest" });
}

export function showStatus(text, kind = "") {
  byId("status").textContent = text;
  byId("status").className = kind;
}

// An empty text takes the alarm away.
export function showAlarm(text, kind = "") {
  Object.assign(byId("alarm"), { textContent: text, hidden: !text, className: kind });
  document.body.classList.toggle("ended", Boolean(text));
}
