// The level and the rate over time, with lanes for the activity, each task's state, its labels and the signal.
//
// A slot is { from, to, rate, low, high, statuses: {status: seconds}, states: {task: {label: seconds}} },
// and may have { level, levelLow, levelHigh, activities: {activity: seconds} }.

import { html, svg } from "./dom.js";
import { emptyNote, horizontalLine, labelBelow, labelLeft, pathThrough, scale, verticalLine } from "./plot.js";
import { TIME_KINDS, decimals, duration, entryOf, sum } from "./words.js";

const RATE_STEPS_BPM = [2, 5, 10, 20];
const MAX_RATE_INTERVALS = 5;
const MAX_SMALL_INTERVALS = 3;
const LEVEL_TICKS = [0, 25, 50, 75, 100];
const MIN_SHARE = 1e-6;

// Those in which there is no level.
export const MARKED_ACTIVITIES = ["talking", "asleep", "exercise"];

export const activityColour = (activity) => `var(--${activity}-time, var(--edge))`;

// `ticks` are { at, text, textAt, isMinor }; `labels` are { task, label, from, to, labelled_s }; `dayLevels` are { from, to, level }.
export function timeline({ from, to, now, slots, ticks, labels = [], isLong, hasLevels, usualLevel = null, dayLevels = [], colourOf, titleOf = (task) => task }) {
  const toX = (time) => Math.min(100, Math.max(0, scale(from, to, 0, 100)(time)));
  const tasks = [...new Set([...slots.flatMap(({ states }) => Object.keys(states)), ...labels.map(({ task }) => task)])].sort();
  const taskLanes = tasks.map((task) => {
    const colour = (label) => colourOf(task, label);
    const key = (records) => legend(totals(records).map(([label, seconds]) => [label, colour(label), seconds]));
    const secondsOf = (slot) => entryOf(slot.states, task) ?? {};
    const spans = labels.filter((span) => span.task === task);
    const labelled = spans.map(({ label, labelled_s }) => ({ [label]: labelled_s }));
    return [
      lane("state", titleOf(task), key(slots.map(secondsOf)), band(slots, toX, secondsOf, colour)),
      spans.length > 0 && lane("labels", tasks.length > 1 ? `your labels of ${task}` : "your labels", key(labelled), labelStrip(spans, toX, colour)),
    ];
  });
  const seconds = new Map(totals(slots.map(({ statuses }) => statuses)));
  const kinds = [...TIME_KINDS].filter(([status]) => seconds.has(status));
  const axes = () => [timeAxis(ticks, toX), from < now && now < to && verticalLine(toX(now), "marker")];
  const mainCurve = hasLevels ? levelCurve(slots, toX, usualLevel, dayLevels) : rateCurve(slots, toX, MAX_RATE_INTERVALS);
  const activitiesOf = (slot) => slot.activities ?? {};
  const activities = totals(slots.map(activitiesOf)).map(([activity, activityS]) => [activity, activityColour(activity), activityS]);
  return [
    html("figure", { class: "chart" }, shadedTimes(slots, toX, isLong, hasLevels), svg("svg", {}, axes(), mainCurve)),
    hasLevels && html("p", { class: "legend level-key" }, dayLevels.length > 0 && html("span", { class: "days-key" }, "each day's median"), usualLevel !== null && html("span", {}, `usual ${decimals(usualLevel, 0)}`)),
    activities.length > 0 && lane("activity", "activity", legend(activities), band(slots, toX, activitiesOf, activityColour)),
    taskLanes,
    hasLevels && lane("rates", "breaths a minute", ["median, and the middle 80%"], html("figure", { class: "chart" }, svg("svg", {}, axes(), rateCurve(slots, toX, MAX_SMALL_INTERVALS)))),
    lane(
      "signal",
      "signal",
      legend(kinds.map(([status, name]) => [name, statusColour(status), seconds.get(status)])),
      band(slots, toX, ({ statuses }) => statuses, statusColour),
    ),
  ];
}

const statusColour = (status) => (TIME_KINDS.has(status) ? `var(--${status.replace("_", "-")})` : "var(--edge)");

// [name, seconds] over all the records, by name, without those that are zero.
export function totals(records) {
  const added = new Map();
  for (const [name, seconds] of records.flatMap(Object.entries)) {
    if (seconds > 0) added.set(name, (added.get(name) ?? 0) + seconds);
  }
  // A total that would read "0 s" is rounding, not a stretch of time.
  return [...added].filter(([, seconds]) => Math.round(seconds) > 0).sort(([one], [other]) => one.localeCompare(other));
}

export const largest = (record) => Object.entries(record ?? {}).reduce((best, entry) => (entry[1] > best[1] ? entry : best), [undefined, 0])[0];

// Unbroken runs of slots with the same value. Slots whose value is undefined belong to none.
export function runsOf(slots, valueOf) {
  const runs = [];
  for (const slot of slots) {
    const [value, run] = [valueOf(slot), runs.at(-1)];
    if (value === undefined) continue;
    if (run?.value === value && run.to === slot.from) Object.assign(run, { to: slot.to }).slots.push(slot);
    else runs.push({ value, from: slot.from, to: slot.to, slots: [slot] });
  }
  return runs;
}

export const place = (left, right) => ({ "--left": `${left}%`, "--width": `${right - left}%` });

function timeAxis(ticks, toX) {
  return ticks.map(({ at, text, textAt = at, isMinor }) =>
    svg("g", { class: isMinor && "minor" }, verticalLine(toX(at), textAt === at ? "grid" : "divider"), labelBelow(toX(textAt), text)),
  );
}

// What stands in place of a curve. Over many days the same recurs, and naming the longest of each kind is enough.
function shadedTimes(slots, toX, isLong, marksActivities) {
  const kindOf = ({ rate, activities, statuses }) => {
    const activity = marksActivities ? largest(activities) : undefined;
    if (marksActivities && isLong) return activity === "asleep" ? activity : undefined;
    if (MARKED_ACTIVITIES.includes(activity)) return activity;
    // A pause between breaths has no rate, and is no gap.
    return rate === null && largest(statuses) !== "breathing" ? largest(statuses) : undefined;
  };
  const runs = runsOf(slots, kindOf);
  const longest = new Map(runs.toSorted((one, other) => one.to - one.from - (other.to - other.from)).map((run) => [run.value, run]));
  return runs.map((run) => {
    const isActivity = MARKED_ACTIVITIES.includes(run.value);
    const name = (!isLong || longest.get(run.value) === run) && html("span", {}, isActivity ? run.value : TIME_KINDS.get(run.value));
    const colour = isActivity ? activityColour(run.value) : marksActivities ? "var(--edge)" : statusColour(run.value);
    return html("div", { class: "gap", "--tone": colour, ...place(toX(run.from), toX(run.to)) }, name);
  });
}

function rateCurve(slots, toX, maxIntervals) {
  const values = slots.filter(({ rate }) => rate !== null).flatMap(({ low, high }) => [low, high]);
  if (!values.length) return [horizontalLine(100), !slots.length && emptyNote("Nothing to show")];
  return curve(slots, toX, rateTicks(Math.min(...values), Math.max(...values), maxIntervals), ["rate", "low", "high"]);
}

// Over many days the hours fade, and each day's median stands out.
function levelCurve(slots, toX, usual, dayLevels) {
  const days = dayLevels.map(({ from, to, level }) => svg("line", { class: "day-level", x1: `${toX(from)}%`, x2: `${toX(to)}%`, y1: `${100 - level}%`, y2: `${100 - level}%` }));
  const height = `${100 - usual}%`;
  const usualLine = usual !== null && svg("line", { class: "usual", x1: 0, x2: "100%", y1: height, y2: height });
  return [svg("g", { class: days.length > 0 && "faded" }, curve(slots, toX, LEVEL_TICKS, ["level", "levelLow", "levelHigh"])), usualLine, days];
}

// The median as a line, in an area from its low to its high.
function curve(slots, toX, ticks, [middle, low, high]) {
  const runs = runsOf(slots, (slot) => slot[middle] !== null || undefined);
  const toY = scale(ticks[0], ticks.at(-1), 100, 0);
  const trace = (run, key) => [
    [toX(run.from), toY(run.slots[0][key])],
    ...run.slots.map((slot) => [toX((slot.from + slot.to) / 2), toY(slot[key])]),
    [toX(run.to), toY(run.slots.at(-1)[key])],
  ];
  const spreads = runs.map((run) => `${pathThrough([...trace(run, high), ...trace(run, low).reverse()])}Z`);
  return [
    ticks.map((tick) => [horizontalLine(toY(tick)), labelLeft(toY(tick), String(tick))]),
    svg(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
      svg("path", { class: "area", d: spreads.join("") }),
      svg("path", { class: "line", d: runs.map((run) => pathThrough(trace(run, middle))).join("") }),
    ),
  ];
}

function rateTicks(lowest, highest, maxIntervals) {
  const ends = (step) => [Math.max(0, Math.ceil(lowest / step) - 1), Math.floor(highest / step) + 1];
  const step = RATE_STEPS_BPM.find((size) => ends(size)[1] - ends(size)[0] <= maxIntervals) ?? highest;
  const [first, last] = ends(step);
  return Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
}

// Each slot is divided by the shares of its time, so that nothing short is hidden. Their order is not known, so
// what the slot before had more of comes first. The empty name, which no label can have, is the time left over.
export function band(slots, toX, secondsOf, colourOf) {
  const shares = slots.map((slot) => {
    const [seconds, wholeS] = [totals([secondsOf(slot)]), sum(Object.values(slot.statuses))];
    const parts = seconds.map(([name, partS]) => [name, partS / wholeS]);
    return new Map([...parts, ["", 1 - sum(parts.map(([, share]) => share))]]);
  });
  const pieces = slots.flatMap(({ from, to }, index) => {
    const earliness = ([name]) => (shares[index - 1]?.get(name) ?? 0) - (shares[index + 1]?.get(name) ?? 0);
    const ordered = [...shares[index]].filter(([, share]) => share > MIN_SHARE).sort((one, other) => earliness(other) - earliness(one));
    let reached = from;
    return ordered.map(([name, share], order) => ({ name, from: reached, to: (reached = order === ordered.length - 1 ? to : reached + share * (to - from)) }));
  });
  const runs = runsOf(pieces, ({ name }) => name || undefined);
  const box = ({ from, to }) => `M${toX(from).toFixed(3)} 0H${toX(to).toFixed(3)}V1H${toX(from).toFixed(3)}Z`;
  const paths = [...new Set(runs.map(({ value }) => value))].sort().map((name) =>
    svg("path", { "--tone": colourOf(name), d: runs.filter(({ value }) => value === name).map(box).join("") }),
  );
  return svg("svg", { class: "band", viewBox: "0 0 100 1", preserveAspectRatio: "none" }, paths);
}

function labelStrip(spans, toX, colourOf) {
  const marks = spans.map(({ task, label, from, to }) =>
    html("div", { class: "mark", "data-task": task, "data-from": from, "--tone": colourOf(label), ...place(toX(from), toX(to)) }, html("span", {}, label)),
  );
  return html("div", { class: "marks" }, marks);
}

export function legend(entries) {
  return entries.map(([name, colour, seconds]) =>
    html("span", { class: "light", "--tone": colour }, `${name} `, seconds && html("data", { value: seconds }, duration(seconds))),
  );
}

function lane(kind, title, entries, strip) {
  const key = html("p", { class: "legend" }, html("strong", {}, title), entries.length ? entries : "unknown throughout");
  return html("div", { class: `lane ${kind}`, "data-key": `${kind} ${title}` }, strip, key);
}
