// Whatever the device guides someone through: a recording, a breathing exercise or the check of the set-up.
// The device runs it, so this only shows its reports, and a reload loses nothing.

import { byId, html, setText, update } from "../dom.js";
import { dismiss, isDismissed } from "../notice.js";
import { send } from "../sending.js";
import { clock, describeStatus, duration, moment, sentence } from "../words.js";
import { showOutcome } from "./outcome.js";
import { hasPacer, showPacer } from "./pacer.js";

const MAX_BLOCKS = 100;
const TITLES = new Map([["exercise", "Breathing exercise"], ["check", "Check of the set-up"]]);

const panel = byId("guide");
let view;
let wasStartedHere = false;
let wakeLock = null;

byId("guide-stop").addEventListener("click", () => send("guide", { protocol: null }));
byId("guide-close").addEventListener("click", () => {
  dismiss(outcomeKey(view));
  showGuide(view);
});

export const isGuided = ({ guide }) => ["checking", "running"].includes(guide?.phase);

export const isCoached = (shown) => isGuided(shown) && hasPacer(shown.guide);

// The panel may stand a long way from the button that starts it, so it takes the focus once it shows.
export async function startGuide(starting) {
  wasStartedHere = Boolean(await starting);
  return wasStartedHere;
}

const outcomeKey = ({ name, guide_ended }) => `${name} guide ${guide_ended}`;

export function showGuide(newest) {
  view = newest;
  const isActive = isGuided(view);
  const guide = isActive || !isDismissed(outcomeKey(view)) ? view.guide : null;
  panel.hidden = !guide;
  showPacer(view, isCoached(view) ? guide : null);
  keepScreenOn(isActive);
  const [prompt, problem] = [guide ? promptOf(guide, isActive) : "", guide?.error ? sentence(guide.error) : ""];
  setText(byId("guide-announcement"), `${prompt} ${problem}`.trim());
  if (!guide) return;

  setText(byId("guide-title"), `${TITLES.get(guide.kind) ?? guide.protocol} · ${progressOf(view)}`);
  setText(byId("guide-prompt"), prompt);
  setText(byId("guide-problem"), problem);
  setText(byId("guide-kept"), isActive ? labelledSoFar(guide) : "");
  setText(byId("guide-countdown"), isActive && guide.block_left_s !== null ? clock(guide.block_left_s) : "");
  const { text, tone } = describeStatus(guide.status);
  setText(byId("guide-signal"), isActive ? `${text} · ${clock(guide.total_left_s)} left in all` : "", tone);
  update(byId("guide-answers"), isActive && guide.question?.answers.map(answerButton));
  update(byId("guide-blocks"), isActive && blocks(guide));
  byId("guide-stop").hidden = !isActive;
  byId("guide-close").hidden = isActive;
  panel.classList.toggle("over", !isActive);
  showOutcome(view, isActive ? {} : guide);

  if (wasStartedHere && isActive) {
    wasStartedHere = false;
    panel.focus({ preventScroll: true });
    panel.scrollIntoView({ block: "nearest" });
  }
}

function promptOf({ question, prompt, summary, set_up }, isActive) {
  if (isActive) return question?.text ?? prompt;
  // A check's summary repeats the findings that are listed below it.
  if (set_up) return set_up.passed ? "The set-up works." : "The set-up has not passed.";
  return sentence(summary ?? prompt);
}

const answerButton = (answer) => html("button", { "data-key": answer, onclick: () => send("answer", { answer }) }, answer);

function labelledSoFar({ kept_s }) {
  const kept = Object.values(kept_s).flatMap(Object.entries).map(([label, seconds]) => `${duration(seconds)} of “${label}”`);
  return kept.length ? `Labelled so far: ${kept.join(", ")}.` : "";
}

function progressOf({ guide: { phase, block, n_blocks }, guide_ended }) {
  if (phase === "running") return `step ${block} of ${n_blocks}`;
  return phase === "checking" ? "looking for your breathing" : `${phase} ${moment(guide_ended)}`;
}

function blocks({ block, n_blocks }) {
  const stateOf = (number) => (number < block ? "done" : number === block ? "current" : "");
  return Array.from({ length: Math.min(n_blocks, MAX_BLOCKS) }, (_, index) => html("span", { class: stateOf(index + 1) }));
}

// Nobody touches a phone while following its prompts. Browsers grant this over HTTPS and on localhost alone.
function keepScreenOn(isWanted) {
  if (isWanted) wakeLock ??= navigator.wakeLock?.request().catch(() => null);
  else {
    wakeLock?.then((lock) => lock?.release());
    wakeLock = null;
  }
}
