// The rate over time, and beneath it a lane of states for each task.

import { byId, html, rebuild, svg } from "./dom.js";
import { curves, emptyNote, horizontalLine, labelBelow, labelLeft, scale } from "./plot.js";
import { decimals, describeStatus, duration, entryOf, labelColour, percent } from "./words.js";

const RATE_TICK_BPM = 5;
const MAX_RATE_INTERVALS = 4;
const STATUS_COLOURS = { good: "var(--accent)", idle: "var(--edge)", warning: "var(--warning)", bad: "var(--danger)" };

let newestView;
// Kept while a device is offline, so that its past keeps its colours.
let models = {};

byId("history-span").addEventListener("change", () => showHistory(newestView));

export function showHistory(view) {
  newestView = view;
  models = view.health?.models ?? models;
  const spanS = Number(byId("history-span").querySelector(":checked").value);
  const endS = (view.history.at(-1)?.to_s ?? 0) + (view.silent_s ?? 0);
  const points = view.history.filter(({ to_s }) => to_s > endS - spanS);
  const toX = (timeS) => Math.max(0, scale(endS - spanS, endS, 0, 100)(timeS));
  const source = [endS, spanS, points.length, models];
  rebuild(byId("history"), source, () => drawRates(points, toX, spanS));
  rebuild(byId("lanes"), source, () => lanes(points, toX));
}

function drawRates(points, toX, spanS) {
  const rates = points.map(({ rate_bpm }) => rate_bpm).filter((rate) => rate !== null);
  const [lowest, highest] = [Math.min(...rates), Math.max(...rates)];
  const range = rates.length ? `from ${decimals(lowest, 1)} to ${decimals(highest, 1)} a minute` : "none";
  byId("history").setAttribute("aria-label", `Breathing rate in the last ${duration(spanS)}: ${range}`);
  const timeAxis = [labelBelow(0, `${duration(spanS)} ago`), labelBelow(50, duration(spanS / 2)), labelBelow(100, "now")];
  if (!rates.length) return [timeAxis, horizontalLine(100), emptyNote("No rates to show")];

  const ticks = rateTicks(lowest, highest);
  const toY = scale(ticks[0], ticks.at(-1), 100, 0);
  const runs = stretches(points, ({ rate_bpm }) => rate_bpm !== null || undefined).map((run) => [
    [toX(run.points[0].from_s), toY(run.points[0].rate_bpm)],
    ...run.points.map(({ to_s, rate_bpm }) => [toX(to_s), toY(rate_bpm)]),
  ]);
  return [timeAxis, ticks.flatMap((tick) => [horizontalLine(toY(tick)), labelLeft(toY(tick), String(tick))]), curves(runs)];
}

function rateTicks(lowest, highest) {
  const step = RATE_TICK_BPM * Math.max(1, Math.ceil((highest - lowest) / RATE_TICK_BPM / MAX_RATE_INTERVALS));
  const [first, last] = [Math.ceil(lowest / step) - 1, Math.floor(highest / step) + 1];
  return Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
}

// Unbroken runs of points with the same value. Points whose value is undefined belong to none.
function stretches(points, valueOf) {
  const runs = [];
  for (const point of points) {
    const [value, run] = [valueOf(point), runs.at(-1)];
    if (value === undefined) continue;
    if (run?.value === value && run.points.at(-1).to_s === point.from_s) run.points.push(point);
    else runs.push({ value, points: [point] });
  }
  return runs;
}

function lanes(points, toX) {
  const tasks = new Set([...Object.keys(models), ...points.flatMap(({ labels }) => Object.keys(labels))]);
  const taskLanes = [...tasks].map((task) => {
    const model = entryOf(models, task);
    const title = model?.trained_on === "simulated" ? `${task} (simulated model)` : task;
    const runs = stretches(points, ({ labels }) => entryOf(labels, task));
    return lane(title, runs, (label) => [label, labelColour(label, model)], points.length, toX);
  });
  const statusLook = (status) => [describeStatus(status).text.toLowerCase(), statusColour(status)];
  return [taskLanes, lane("signal", stretches(points, ({ status }) => status), statusLook, points.length, toX)];
}

const statusColour = (status) => (status === "no_signal" ? "var(--colour-2)" : STATUS_COLOURS[describeStatus(status).tone]);

function lane(title, runs, lookOf, nPoints, toX) {
  const counts = new Map();
  const blocks = runs.map(({ value, points }) => {
    counts.set(value, (counts.get(value) ?? 0) + points.length);
    const [left, right, [text, colour]] = [toX(points[0].from_s), toX(points.at(-1).to_s), lookOf(value)];
    const place = { x: `${left}%`, width: `${right - left}%`, height: "100%", "--tone": colour };
    return svg("rect", place, svg("title", {}, `${text}, ${duration(points.at(-1).to_s - points[0].from_s)}`));
  });
  const legend = [...counts.keys()].sort().map((value) => {
    const [text, colour] = lookOf(value);
    return html("span", { class: "light", "--tone": colour }, `${text} ${percent(counts.get(value) / nPoints)}`);
  });
  return html(
    "div",
    { class: "lane" },
    svg("svg", { "aria-hidden": "true" }, blocks),
    html("p", { class: "legend" }, html("strong", {}, title), legend.length ? legend : "unknown throughout"),
  );
}
