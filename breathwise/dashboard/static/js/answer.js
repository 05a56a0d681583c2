// The bar that shows what the device answered. It holds one answer, and not for long: an old one would be taken for news.

import { byId, setText, update } from "./dom.js";

const SHOWN_MS = 20000;
// A `health` that comes this soon after an answer may still be from before the change.
const SETTLING_MS = 2000;

let clearingTimer;
let newestHealth = null;
let shown = {};

byId("answer-close").addEventListener("click", () => say(""));

// `holds` tells from the device's health whether the answer is still true.
export function say(text, tone = "idle", { button, holds } = {}) {
  clearTimeout(clearingTimer);
  shown = { holds, health: newestHealth, sinceMs: performance.now() };
  setText(byId("answer"), text);
  update(byId("answer-reversal"), button);
  byId("answer-bar").dataset.tone = tone;
  if (tone !== "idle") clearingTimer = setTimeout(() => say(""), SHOWN_MS);
}

// An answer goes once it is no longer so, as when someone else resumes or undoes.
export function withdrawOutdatedAnswer({ health }) {
  newestHealth = health;
  if (!shown.holds || !health) return;
  const isNews = health !== shown.health && performance.now() > shown.sinceMs + SETTLING_MS;
  if (isNews && !shown.holds(health)) say("");
}
