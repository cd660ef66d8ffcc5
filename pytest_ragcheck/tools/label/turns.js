// Runs requests one at a time and in order, each only on the page that the person saw when they asked for it.
//
// Input that was made before the page changed never acts on it. Nor does a step that follows the change too soon for
// anyone to have read it, such as the second of two presses, or the rest of a word.

import { byId, showStatus } from "./drawing.js";

// The usual limit of a double click.
const SETTLING_MS = 500;

let queue = Promise.resolve();
let pending = 0;
let changedAt = 0;
let settling = null;

function drawBusy() {
  document.body.classList.toggle("busy", pending > 0 || settling !== null);
  document.body.classList.toggle("settling", settling !== null);
}

// Takes no step until there has been a pause.
export function settle() {
  clearTimeout(settling);
  settling = setTimeout(() => {
    settling = null;
    drawBusy();
  }, SETTLING_MS);
  drawBusy();
}

// The page shows something that the person has yet to see.
export function pageChanged() {
  changedAt = performance.now();
  settle();
}

// Whether input that began at this time comes too soon to be a step. If it does, the pause starts again.
export function isTooSoon(time) {
  if (time >= changedAt && settling === null) return false;
  settle();
  return true;
}

// Queues work that was asked for at this time, on the clock of `event.timeStamp`.
export function enqueue(time, work) {
  pending += 1;
  drawBusy();
  queue = queue.then(async () => {
    try {
      byId("ignored").hidden = time >= changedAt;
      if (time >= changedAt) await work();
    } catch (error) {
      showStatus(`Error: ${error.message}`, "bad");
      pageChanged();
    }
    pending -= 1;
    drawBusy();
  });
}
