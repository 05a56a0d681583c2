// The contract's values, as people say them.

export const UNKNOWN = "–";

const STATUSES = new Map([
  ["breathing", { text: "Breathing", tone: "good" }],
  ["warming_up", { text: "Warming up", tone: "idle" }],
  ["moving", { text: "Moving", tone: "warning" }],
  ["no_signal", { text: "No signal", tone: "warning" }],
  ["sensor_lost", { text: "Radar lost", tone: "bad" }],
  ["paused", { text: "Paused", tone: "idle" }],
]);
const N_COLOURS = 6;

export const describeStatus = (status) => STATUSES.get(status) ?? { text: "No measurement", tone: "idle" };

export const sentenceCase = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const percent = (share) => `${Math.round(100 * share)}%`;

export const decimals = (value, digits) => value?.toFixed(digits) ?? UNKNOWN;

export function clock(seconds) {
  const whole = Math.max(0, Math.ceil(seconds));
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

export function duration(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
}

// By the label's place among its model's classes, so that a task's colours differ and stay put.
export function labelColour(label, model) {
  const index = model?.classes.indexOf(label) ?? -1;
  return index < 0 ? "var(--quiet)" : `var(--colour-${index % N_COLOURS})`;
}

// Tasks are named by users, and may be called `constructor`.
export const entryOf = (record, name) => (record && Object.hasOwn(record, name) ? record[name] : undefined);
