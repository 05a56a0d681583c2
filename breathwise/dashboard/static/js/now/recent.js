// The last minutes, reading by reading, of whoever is measured now.

import { link } from "../address.js";
import { byId, changeDetector, html, update } from "../dom.js";
import { timeline } from "../timeline.js";
import { duration, entryOf, labelColour } from "../words.js";
import { occupation } from "./tasks.js";

const SPAN_S = 600;

const hasChanged = changeDetector();

export function showRecent(view) {
  if (!hasChanged(view.recent, view.silent_s, view.health, view.label_choices, location.search)) return;
  const to = (view.recent.at(-1)?.to_s ?? 0) + (view.silent_s ?? 0);
  const person = view.health ? view.health.person : view.recent.at(-1)?.person;
  const drawing = timeline({
    from: to - SPAN_S,
    to,
    slots: view.recent.filter(({ to_s }) => to_s > to - SPAN_S).map((point) => slotOf(point, person)),
    ticks: [SPAN_S, SPAN_S / 2, 0].map((agoS) => ({ at: to - agoS, text: agoS ? `${duration(agoS)} ago` : "now" })),
    colourOf: (task, label) => labelColour(view, task, label),
    titleOf: (task) => (entryOf(view.health?.models, task)?.trained_on === "simulated" ? `${task} (simulated model)` : task),
  });
  update(byId("recent"), drawing);
  update(byId("recent-more"), html("a", link({ view: "history", period: null, at: null, person: null }), "See the whole day"));
}

function slotOf({ from_s: from, to_s: to, person, status, activity, rate_bpm, labels }, wantedPerson) {
  const isTheirs = person === wantedPerson;
  const rate = isTheirs ? rate_bpm : null;
  const states = Object.entries(isTheirs ? labels : {}).map(([task, label]) => [task, { [label]: to - from }]);
  const statuses = { [isTheirs ? status : "others"]: to - from };
  const activities = isTheirs && occupation({ activity }) ? { [activity]: to - from } : {};
  return { from, to, rate, low: rate, high: rate, statuses, activities, states: Object.fromEntries(states) };
}
