// The History tab: which period and person, when to ask the device again, and what goes where.

import { address, chosenDevice, go, link } from "../address.js";
import { byId, changeDetector, html, setText, update } from "../dom.js";
import { onCommandDone } from "../sending.js";
import { timeline } from "../timeline.js";
import { labelColour, sentence, sentenceCase } from "../words.js";
import { instant } from "./clock.js";
import { dayByDay, daysLegend, daysOf } from "./days.js";
import { loadHistory, loadLabels, loadSurroundings } from "./loading.js";
import { showMending } from "./mending.js";
import { PERIODS } from "./periods.js";
import { cautions, figures, sleepGroups, stressByHour } from "./summary.js";

const RETRY_MS = 5000;
const NO_LABELS = { labels: [], logged: null, isWhole: true };

let view;
let shown = null;
let stored = NO_LABELS;
let problem = "";
// What was last asked for, and in which circumstances. A change in either means asking again.
const asked = { history: null, labels: null, againAtMs: 0 };
const hasChanged = changeDetector();

byId("history-person").addEventListener("change", ({ target }) => go({ person: target.value }));
byId("history-earlier").addEventListener("click", () => step(-1));
byId("history-later").addEventListener("click", () => step(1));
onCommandDone(() => (asked.labels = null));

const chosenPeriod = () => (PERIODS.has(address().period) ? address().period : "day");

function wanted() {
  const { at, person } = address();
  const period = PERIODS.get(chosenPeriod());
  const isValid = Number.isFinite(instant(at)) && (period === PERIODS.get("hour") || /^\d{4}-\d\d-\d\d$/.test(at));
  return { period, at: isValid ? at : null, person: person === "" ? null : person };
}

function step(steps) {
  const { period, at } = wanted();
  const next = period.step(at, steps, shown.clock);
  go({ at: steps > 0 && period.isNewest(next, shown.clock) ? null : next });
}

export function showHistory(newest) {
  view = newest;
  if (view.health) {
    refreshHistory();
    refreshLabels();
  } else asked.history = null;
  draw();
}

const isCurrent = () => shown?.key === keyOfWanted();
const keyOfWanted = () => JSON.stringify([chosenDevice(), chosenPeriod(), wanted().at, address().person]);

async function refreshHistory() {
  const [wantedKey, { run, person: current, changes }] = [keyOfWanted(), view.health];
  // A change can give a span to another person.
  const key = JSON.stringify([wantedKey, run, current, changes]);
  if (key === asked.history && performance.now() < asked.againAtMs) return;
  [asked.history, asked.againAtMs] = [key, Infinity];
  const surroundings = await loadSurroundings();
  if (key !== asked.history) return;
  if (!surroundings.error && address().person === undefined) {
    asked.history = null;
    // With the person in the address, the page stays theirs when the device's person changes.
    if (address().view === "history") go({ person: current ?? surroundings.people[0] ?? "" }, { replace: true });
    return;
  }
  const loaded = surroundings.error ? surroundings : await loadHistory(wanted(), surroundings.clock);
  if (key !== asked.history) return;
  problem = loaded.error ? `No history: ${loaded.error}` : "";
  if (loaded.shown) {
    if (!isCurrent()) stored = NO_LABELS;
    shown = { ...loaded.shown, key: wantedKey };
    asked.labels = null;
  }
  asked.againAtMs = performance.now() + (loaded.error ? RETRY_MS : shown.to > shown.clock.now() - 60 ? refreshMs(shown) : Infinity);
  showHistory(view);
}

// A long period is much work for the device, and changes slowly.
const refreshMs = ({ period }) => 1000 * Math.max(60, period.slotS / 5);

async function refreshLabels() {
  const circumstances = JSON.stringify([view.health.changes, view.health.labels]);
  if (!isCurrent() || asked.labels?.circumstances === circumstances) return;
  const [question, forPeriod] = [(asked.labels = { circumstances }), shown];
  const loaded = await loadLabels(shown);
  if (question !== asked.labels || forPeriod !== shown) return;
  stored = { ...NO_LABELS, ...loaded };
  draw();
}

function draw() {
  setText(byId("history-note"), note());
  byId("history-tab").setAttribute("aria-busy", Boolean(view.health) && !isCurrent() && !problem);
  // Another period's figures may stand while the next loads, but not in its place.
  byId("history-body").hidden = !shown || (!isCurrent() && Boolean(note()));
  showToolbar();
  if (!shown) return;
  const whole = { ...shown, ...stored, isCurrent: isCurrent(), colourOf: (task, label) => labelColour(view, task, label) };
  showMending(whole, view);
  if (hasChanged(shown, stored, view.label_choices)) drawPeriod(whole);
}

function note() {
  if (view.health) return problem && sentence(problem);
  if (!view.broker) return "";
  return isCurrent() ? "This is the history as it was when the device was last reached." : "The history is kept on the device, and shows as soon as that can be reached.";
}

// Another period opens on the same date. An hour is the last with breathing on it.
function placeIn(other) {
  const [{ period, at }, { clock, slots }, hour] = [wanted(), shown, PERIODS.get("hour")];
  if (other === period) return at;
  if (period === hour) return clock.date(instant(at));
  if (other !== hour) return at;
  const measured = slots.findLast(({ from, rate }) => rate !== null && clock.date(from) === at);
  return hour.around(measured?.from ?? Math.min(clock.instantOf(`${at}T12:00`, 0), clock.now()), clock);
}

function showToolbar() {
  const { period, at } = wanted();
  const periodLinks = [...PERIODS].map(([name, other]) => {
    const target = link({ period: name, at: shown && at ? placeIn(other) : at });
    return html("a", { ...target, "aria-current": other === period && "true" }, sentenceCase(name));
  });
  update(byId("history-periods"), periodLinks);
  update(byId("history-newest"), at && html("a", link({ at: null }), "Back to now"));
  byId("history-earlier").disabled = !shown || (isCurrent() && !(shown.first !== null && shown.first < shown.from));
  byId("history-later").disabled = !shown || !at || period.isNewest(at, shown.clock);
  byId("history-toolbar").hidden = !shown;
}

function drawPeriod(whole) {
  const { period, at, person, people, question, clock, from, total, words, isLong, colourOf } = whole;
  const { trends } = whole.summary;
  setText(byId("history-title"), period.title(whole, at));
  const choice = byId("history-person");
  update(choice, [...new Set([...people, person])].map((name) => html("option", { value: name ?? "", "data-key": name ?? "" }, name ?? "Nobody in particular")));
  choice.value = person ?? "";
  const csv = byId("history-csv");
  csv.href = `history.csv?${new URLSearchParams({ device: view.name, ...question, by: period.csvBy })}`;
  csv.download = `breathwise-${person ?? view.name}-${clock.date(from)}.csv`;

  setText(byId("history-headline"), words.headline);
  setText(byId("history-detail"), words.detail);
  update(byId("history-figures"), figures(words.figures, colourOf));
  setText(byId("history-cautions"), cautions(whole, view.health).join(" "));
  byId("sleep-card").hidden = !words.sleep.length;
  update(byId("sleep-card"), sleepGroups(whole));

  const hasLevels = total.level !== null;
  setText(byId("chart-name"), hasLevels ? "Level" : "Breaths a minute");
  setText(byId("chart-meaning"), hasLevels ? "how activated quiet breathing was, from 0 to 100" : "median, and the middle 80%");
  const levels = { hasLevels, usualLevel: trends.level.usual, dayLevels: isLong ? daysOf(whole).filter(({ level }) => level !== null) : [] };
  update(byId("history-timeline"), timeline({ ...whole, ...levels, now: clock.now(), ticks: period.ticks(whole) }));

  byId("hours-card").hidden = !(isLong && trends.stressed_share.value > 0);
  update(byId("stress-hours"), !byId("hours-card").hidden && stressByHour(trends.hours));
  byId("days-card").hidden = !isLong || !whole.slots.length;
  update(byId("days"), isLong && dayByDay(whole));
  update(byId("days-legend"), daysLegend(whole));
}
