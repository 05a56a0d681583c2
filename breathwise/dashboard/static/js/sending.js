// The one way in which a button changes something. What the page then says is the device's answer.

import { chosenDevice } from "./address.js";
import { say } from "./answer.js";
import { html } from "./dom.js";
import { dateAndTime, sentence, spanOf } from "./words.js";

const PATIENCE_S = 20;
const DOUBLE_PRESS_MS = 500;
const FINGER_WIDTH_PX = 30;
// Someone who got no answer and presses again within this time means the same change.
const RETRY_WINDOW_MS = 60000;

let serverClockS;
let press = null;
let hasPressSent = false;
// The newest command, while it is on its way or was never answered: { intent, id, outcome, keptUntilMs }.
let unanswered = null;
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

export const onCommandDone = (listener) => listeners.push(listener);

// For a press that cannot be sent as it is.
export function refuse(reason) {
  say(`Not sent: ${reason}`, "bad");
  return null;
}

// Shows the device's answer, and gives the command's result, or null if it was not done.
// Until the device has answered, the same request keeps the same id, so the device carries it out once.
// A command that sets a state gives `holds`, which tells from the device's health whether that state stands.
// Doing such a one twice does no harm, whereas its old answer could be untrue, so its id is not kept.
export function send(command, fields, { holds } = {}) {
  hasPressSent = true;
  const intent = JSON.stringify([chosenDevice(), command, fields]);
  const isRepeat = unanswered?.intent === intent && performance.now() < unanswered.keptUntilMs;
  const request = (unanswered = isRepeat ? unanswered : { intent, id: randomId() });
  request.keptUntilMs = Infinity;
  request.outcome ??= exchange(command, { ...fields, id: request.id }, holds).then(({ result = null, is_uncertain }) => {
    request.outcome = null;
    request.keptUntilMs = is_uncertain && !holds ? performance.now() + RETRY_WINDOW_MS : 0;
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

function sayWhatWasDone({ summary, change }, holds = () => true) {
  if (!change) return say(sentence(summary), "good", { holds });
  const isReversed = ({ changes }) => changes.some(({ id, is_undone }) => id === change.id && is_undone !== change.is_undone);
  const text = `${sentence(summary)} (${spanOf(change) || dateAndTime(change.time)})`;
  say(text, "good", { button: reversal(change), holds: (health) => holds(health) && !isReversed(health) });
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
