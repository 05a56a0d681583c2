// The contract's values, as people say them.

export const UNKNOWN = "–";

// The server writes these into the page, so that they are spelt once.
const WORDING = JSON.parse(document.getElementById("wording").textContent);
export const TRAINING_ADVICE = WORDING.training_advice;
const STATUSES = new Map(Object.entries(WORDING.statuses));
const TONES = new Map([["breathing", "good"], ["moving", "warning"], ["no_signal", "warning"], ["sensor_lost", "bad"]]);
const N_COLOURS = 6;

// What a stretch of the past was.
export const TIME_KINDS = new Map([...[...STATUSES].map(([status, { words }]) => [status, words]), ["others", "someone else"], ["off", "device off"]]);

export function describeStatus(status) {
  const { words = "no measurement", advice = "" } = STATUSES.get(status) ?? {};
  return { text: sentenceCase(words), tone: TONES.get(status) ?? "idle", advice };
}

export const sentenceCase = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const percent = (share) => `${Math.round(100 * share)}%`;

export const decimals = (value, digits) => value?.toFixed(digits) ?? UNKNOWN;

export function clock(seconds) {
  const whole = Math.max(0, Math.ceil(seconds));
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

export function duration(seconds) {
  const [whole, minutes] = [Math.round(seconds), Math.round(seconds / 60)];
  const parts = (large, largeUnit, small, smallUnit) => `${large} ${largeUnit}${small ? ` ${small} ${smallUnit}` : ""}`;
  if (whole < 60) return `${whole} s`;
  if (whole < 600) return parts(Math.floor(whole / 60), "min", whole % 60, "s");
  if (minutes < 60) return `${minutes} min`;
  return minutes < 6000 ? parts(Math.floor(minutes / 60), "h", minutes % 60, "min") : `${Math.round(minutes / 60)} h`;
}

// On the browser's clock, with the date unless it is today.
export function moment(iso) {
  const time = new Date(iso);
  const date = time.toDateString() === new Date().toDateString() ? {} : { day: "numeric", month: "short" };
  return time.toLocaleString("en-GB", { ...date, hour: "2-digit", minute: "2-digit" });
}

const DATE_AND_TIME = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" });

export const dateAndTime = (iso) => DATE_AND_TIME.format(new Date(iso));

// The signal that a change concerns, or "".
export function spanOf({ from_time, to_time }) {
  if (!from_time) return "";
  return to_time ? DATE_AND_TIME.formatRange(new Date(from_time), new Date(to_time)) : `${dateAndTime(from_time)} onwards`;
}

// The device writes for terminals too, where a command stands in backticks.
export const withQuotes = (text) => text.replaceAll(/`([^`]*)`/g, "“$1”");

export const sentence = (text) => `${sentenceCase(withQuotes(text))}${/[.!?]$/.test(text) ? "" : "."}`;

// Every spelling of one label or person gives the same key, as it does on the device.
export const nameKey = (name) => name?.normalize("NFKC").toUpperCase().toLowerCase().trim().replaceAll(/\s+/g, " ");

export const isSameName = (one, other) => nameKey(one) === nameKey(other);

export const inWords = (items) => new Intl.ListFormat("en-GB").format(items);

export const sum = (values) => values.reduce((total, value) => total + value, 0);

// By the label's place among its task's choices, so that colours differ and stay put; any other label by its spelling.
export function labelColour({ label_choices }, task, label) {
  const known = (entryOf(label_choices, task) ?? []).map(nameKey);
  const key = nameKey(label);
  const spelling = sum([...key].map((character) => character.codePointAt(0)));
  const index = known.includes(key) ? known.indexOf(key) : known.length + (spelling % Math.max(1, N_COLOURS - known.length));
  return `var(--colour-${index % N_COLOURS})`;
}

// Tasks are named by users, and may be called `constructor`.
export const entryOf = (record, name) => (record && Object.hasOwn(record, name) ? record[name] : undefined);
