// The one way in which a button changes something. What the page then says is the device's answer.

import { chosenDevice } from "./address.js";
import { byId, html, setText, update } from "./dom.js";
import { dateAndTime, sentence, spanOf } from "./words.js";

const ANSWER_SHOWN_MS = 20000;
// A `health` that comes this soon after an answer may still be from before the change.
const SETTLING_MS = 2000;
const PATIENCE_S = 20;
const DOUBLE_PRESS_MS = 500;
const FINGER_WIDTH_PX = 30;
// Someone who got no answer and presses again within this time means the same change.
const RETRY_WINDOW_MS = 60000;

let serverClockS;
let clearingTimer;
// The answer that is shown, if later news could make it untrue: { holds, sinceMs, health }.
let standing = null;
let newestHealth = null;
let press = null;
let hasPressSent = false;
// By what they ask for, the commands that are on their way or were never answered: { id, outcome }.
const unanswered = new Map();
const listeners = [];

// The second half of a double press lands on whatever the first put there: Resume after Pause, the next Undo,
// or a button that has scrolled under the finger. Only one that sends nothing, such as Earlier, may be repeated.
addEventListener(
  "click",
  (click) => {
    if (isSecondHalf(click) && (hasPressSent || click.target !== press.target)) {
      click.preventDefault();
      click.stopPropagation();
    } else [press, hasPressSent] = [click, false];
  },
  { capture: true },
);
byId("answer-close").addEventListener("click", () => say(""));

function isSecondHalf(click) {
  if (!press || !click.target.closest("button")) return false;
  // The system counts a mouse's clicks, by a time that its user may have lengthened.
  if (click.detail > 1) return true;
  if (click.timeStamp - press.timeStamp > DOUBLE_PRESS_MS) return false;
  const isByKeyboard = click.detail === 0;
  if (isByKeyboard) return click.target === press.target;
  return Math.hypot(click.clientX - press.clientX, click.clientY - press.clientY) < FINGER_WIDTH_PX;
}

// The clock was read before any later click, so a deadline counted from it passes before the page gives up.
export function noteServerClock({ clock_s }) {
  serverClockS = clock_s ?? serverClockS;
}

// An answer goes once it is no longer so, as when someone else resumes or undoes.
export function withdrawOutdatedAnswer({ health }) {
  newestHealth = health;
  if (!standing || !health) return;
  const isNews = health !== standing.health && performance.now() > standing.sinceMs + SETTLING_MS;
  if (isNews && !standing.holds(health)) say("");
}

export const onCommandDone = (listener) => listeners.push(listener);

// The page shows one answer at a time, and not for long: an old one would be taken for news.
export function say(text, tone = "idle") {
  clearTimeout(clearingTimer);
  standing = null;
  setText(byId("answer"), text);
  update(byId("answer-reversal"));
  byId("answer-bar").dataset.tone = tone;
  if (tone !== "idle") clearingTimer = setTimeout(() => say(""), ANSWER_SHOWN_MS);
}

// For a press that cannot be sent as it is.
export function refuse(reason) {
  say(`Not sent: ${reason}`, "bad");
  return null;
}

// Shows the device's answer, and gives the command's result, or null if it was not done.
// Until the device has answered, the same request keeps the same id, so the device carries it out once.
// `holds` tells from the device's health whether the answer is still true.
export function send(command, fields, { holds = () => true } = {}) {
  hasPressSent = true;
  const intent = JSON.stringify([chosenDevice(), command, fields]);
  const request = unanswered.get(intent) ?? { id: randomId() };
  unanswered.set(intent, request);
  clearTimeout(request.expiry);
  request.outcome ??= exchange(command, { ...fields, id: request.id }, holds).then(({ result = null, is_uncertain }) => {
    request.outcome = null;
    if (is_uncertain) request.expiry = setTimeout(() => unanswered.delete(intent), RETRY_WINDOW_MS);
    else unanswered.delete(intent);
    listeners.forEach((listener) => listener());
    return result;
  });
  return request.outcome;
}

async function exchange(command, fields, holds) {
  say("Waiting for the device…");
  const answer = await ask(command, fields);
  if (answer.error) say(sentence(answer.error), "bad");
  else sayWhatWasDone(answer.result, holds);
  return answer;
}

function sayWhatWasDone({ summary, change }, holds) {
  say(change ? `${sentence(summary)} (${spanOf(change) || dateAndTime(change.time)})` : sentence(summary), "good");
  update(byId("answer-reversal"), change && reversal(change));
  const isReversed = ({ changes }) => changes.some(({ id, is_undone }) => id === change?.id && is_undone !== change.is_undone);
  standing = { holds: (health) => holds(health) && !isReversed(health), sinceMs: performance.now(), health: newestHealth };
}

// The button that takes a change back, or makes it again. It names the change, so it can act on no other.
export function reversal({ id, text, is_undone }) {
  const [command, name] = is_undone ? ["redo", "Redo"] : ["undo", "Undo"];
  return html("button", { class: "small", "aria-label": `${name} ${text}`, onclick: () => send(command, { change: id }) }, name);
}

// For questions, which change nothing. Gives { result } or { error, is_uncertain }.
export async function ask(command, fields) {
  try {
    const response = await fetch("command", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ device: chosenDevice(), command, fields, deadline_s: serverClockS && serverClockS + PATIENCE_S }),
      signal: AbortSignal.timeout(1000 * PATIENCE_S),
    });
    return await response.json();
  } catch {
    return { error: "the dashboard's server did not answer", is_uncertain: true };
  }
}

// `crypto.randomUUID` is missing from a page that comes over plain HTTP.
const randomId = () => [...crypto.getRandomValues(new Uint32Array(4))].map((part) => part.toString(16)).join("-");

export function onSubmit(form, act) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    act();
  });
}
