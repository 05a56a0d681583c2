// A week or a month with its days one below the other, so that what recurs at a time of day lines up.

import { link } from "../address.js";
import { html } from "../dom.js";
import { scale } from "../plot.js";
import { MARKED_ACTIVITIES, activityColour, band, largest, legend, runsOf, totals } from "../timeline.js";
import { UNKNOWN, decimals, duration, entryOf, percent, sum } from "../words.js";
import { spell } from "./clock.js";

const HOURS = ["00:00", "06:00", "12:00", "18:00"];
const N_PHONE_COLUMNS = 2;
const COLUMNS = [
  ["level", "Level", (level) => decimals(level, 0)],
  ["stressed_share", "Stressed", percent],
  ["day_bpm", "Resting rate", (rate) => decimals(rate, 1)],
  ["night_bpm", "Night rate", (rate) => decimals(rate, 1)],
  ["asleep_s", "Asleep", duration],
  ["measuredS", "Measured", duration],
];
// These share a band with the labels, and no label can begin with a space.
const NO_STATE = " measured, no state";
const OTHER_TIMES = new Map([...MARKED_ACTIVITIES.map((activity) => [` ${activity}`, activityColour(activity)]), [NO_STATE, "var(--edge)"]]);

// There is room for one task: that with the most time in a state.
const mainTask = ({ total }) =>
  largest(Object.fromEntries(Object.entries(total.states).map(([task, seconds]) => [task, sum(Object.values(seconds))])));

// A model may give a state while someone talks; then the state is shown.
function secondsOf({ states, activities, statuses }, task) {
  const seconds = { ...entryOf(states, task) };
  const leftOf = (wholeS) => Math.max(0, wholeS - sum(Object.values(seconds)));
  for (const activity of MARKED_ACTIVITIES) seconds[` ${activity}`] = Math.min(activities[activity] ?? 0, leftOf(sum(Object.values(statuses))));
  return { ...seconds, [NO_STATE]: leftOf(statuses.breathing) };
}

const colourIn = ({ colourOf }, task) => (name) => OTHER_TIMES.get(name) ?? colourOf(task, name);

export function daysLegend(shown) {
  const task = mainTask(shown);
  return legend(totals(shown.slots.map((slot) => secondsOf(slot, task))).toReversed().map(([name]) => [name.trim(), colourIn(shown, task)(name)]));
}

// Each date's slots and figures.
export const daysOf = ({ slots, clock, summary, to }) =>
  runsOf(slots, ({ from }) => clock.date(from)).map(({ value: date, from, slots: own }) => ({
    ...summary.resting_by_date.find((day) => day.date === date),
    ...summary.trends.days.find((day) => day.date === date),
    from: clock.instantOf(`${date}T00:00`, from),
    to: Math.min(to, clock.instantOf(`${date}T23:59`, to) + 60),
    slots: own,
    measuredS: sum(own.map(({ statuses }) => statuses.breathing)) || null,
  }));

export function dayByDay(shown) {
  const [task, days] = [mainTask(shown), daysOf(shown)];
  // As in the summary, the rate by night stands in for sleep where none was told.
  const isShown = (key) => days.some((day) => day[key] !== null) && !(key === "night_bpm" && shown.words.sleep.length);
  const columns = COLUMNS.filter(([key]) => isShown(key));
  const kind = (index) => ({ class: index >= N_PHONE_COLUMNS && "wide" });
  const rows = days.map((day) =>
    html(
      "tr",
      { "data-key": day.date },
      html("th", { scope: "row" }, html("a", link({ period: "day", at: day.date }), spell(day.date, { weekday: "short", day: "numeric" }))),
      html("td", {}, band(day.slots, scale(day.from, day.to, 0, 100), (slot) => secondsOf(slot, task), colourIn(shown, task))),
      columns.map(([key, , inWords], index) => html("td", kind(index), day[key] === null ? UNKNOWN : inWords(day[key]))),
    ),
  );
  const heading = (attributes, ...content) => html("th", { scope: "col", ...attributes }, content);
  const header = html(
    "tr",
    {},
    heading({}, html("span", { class: "unseen" }, "Date")),
    heading({ "aria-label": "State by time of day" }, html("div", { class: "hours" }, HOURS.map((text) => html("span", {}, text)))),
    columns.map(([, title], index) => heading(kind(index), title)),
  );
  return [html("thead", {}, header), html("tbody", {}, rows)];
}
