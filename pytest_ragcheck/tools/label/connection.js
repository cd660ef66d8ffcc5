// Sends requests to the server that the command started, and says so when it is gone.

import { showAlarm } from "./drawing.js";

const GONE = "The server is gone, so nothing more can be saved. Earlier steps are safe: run the command again to go on.";
const NOT_OURS = "This page cannot save. Open the address that rag-cases printed last.";
export const PING_MS = 2000;

export const token = location.hash.slice(1);
export let stopped = false;

export async function post(request) {
  try {
    const headers = { "Content-Type": "application/json", "X-Token": token };
    const response = await fetch("api", { method: "POST", headers, body: JSON.stringify(request) });
    const reply = await response.json();
    if (!stopped) showAlarm(response.status === 403 ? NOT_OURS : "");
    return reply;
  } catch {
    if (!stopped) showAlarm(GONE);
    return { error: "the server did not answer" };
  }
}

// Ends the command, and returns whether that worked.
export async function stopServer() {
  if (!(await post({ action: "stop" })).error) stopped = true;
  return stopped;
}

export function connect() {
  // With --port, a restarted command has the same address but for its token.
  addEventListener("hashchange", () => location.reload());
  setInterval(() => stopped || post({ action: "ping" }), PING_MS);
}
