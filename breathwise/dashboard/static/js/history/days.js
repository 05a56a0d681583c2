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
const OTHER_TIMES = new Map([...MARKED_ACTIVITIES.map((activity) => [` ${activity}`, activityColour(activity)]), [" measured, no state", "var(--edge)"]]);

// There is room for one task: that with the most time in a state.
const mainTask = ({ total }) =>
  largest(Object.fromEntries(Object.entries(total.states).map(([task, seconds]) => [task, sum(Object.values(seconds))])));

// A state comes first, and the activities take of the measured time that is left.
function secondsOf({ states, activities, statuses }, task) {
  const seconds = { ...entryOf(states, task) };
  for (const name of OTHER_TIMES.keys()) {
    const leftS = Math.max(0, statuses.breathing - sum(Object.values(seconds)));
    seconds[name] = MARKED_ACTIVITIES.includes(name.trim()) ? Math.min(leftS, activities[name.trim()] ?? 0) : leftS;
  }
  return seconds;
}

const colourIn = ({ colourOf }, task) => (name) => OTHER_TIMES.get(name) ?? colourOf(task, name);

export function daysLegend(shown) {
  const task = mainTask(shown);
  return legend(totals([secondsOf(shown.total, task)]).toReversed().map(([name]) => [name.trim(), colourIn(shown, task)(name)]));
}

export function dayByDay(shown) {
  const { slots, clock, summary, to } = shown;
  const task = mainTask(shown);
  const days = runsOf(slots, ({ from }) => clock.date(from)).map(({ value: date, from, slots: own }) => ({
    ...summary.resting_by_date.find((day) => day.date === date),
    ...summary.trends.days.find((day) => day.date === date),
    measuredS: sum(own.map(({ statuses }) => statuses.breathing)) || null,
    band: band(own, scale(from, Math.min(to, clock.instantOf(`${date}T23:59`, to) + 60), 0, 100), (slot) => secondsOf(slot, task), colourIn(shown, task)),
  }));
  const columns = COLUMNS.filter(([key]) => days.some((day) => day[key] !== null));
  const kind = (index) => ({ class: index >= N_PHONE_COLUMNS && "wide" });
  const rows = days.map((day) =>
    html(
      "tr",
      { "data-key": day.date },
      html("th", { scope: "row" }, html("a", link({ period: "day", at: day.date }), spell(day.date, { weekday: "short", day: "numeric" }))),
      html("td", {}, day.band),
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
