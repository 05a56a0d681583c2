// Asks the device for a period of one person's history, and puts it in the form that the page draws.

import { chosenDevice } from "../address.js";
import { ask } from "../sending.js";
import { TIME_KINDS } from "../words.js";
import { Clock, DAY_S, instant, isoOf } from "./clock.js";

// The device's date and people decide what to ask for, so the first question is a small one for those.
let surroundings = null;

export const whose = (person) => (person === null ? { unnamed: true } : { person });

async function askHistory(fields) {
  const device = chosenDevice();
  const { result, error } = await ask("history", fields);
  if (result) surroundings = { device, people: result.people, clock: new Clock({ ...result, since: result.now, until: result.now, rows: [] }) };
  return { result, error };
}

// Gives { clock, people } or { error }.
export async function loadSurroundings() {
  const { error } = surroundings?.device === chosenDevice() ? {} : await askHistory({ by: "day" });
  return error ? { error } : surroundings;
}

// `person` is null for nobody in particular. Gives { shown } or { error }.
export async function loadHistory({ period, at, person }, deviceClock) {
  const question = { ...period.bounds(at, deviceClock), ...whose(person) };
  const { result, error } = await askHistory({ ...question, by: period.by });
  if (error) return { error };
  const [from, to, clock] = [instant(result.since), instant(result.until), new Clock(result)];
  const { zone, summary, words, first, rows, people } = result;
  const slots = rows.map(slotOf).filter(({ statuses }) => Object.values(statuses).some(Boolean));
  const facts = { period, at, person: summary.total.person, question, from, to, clock, zone, summary, words, slots, people };
  return { shown: { ...facts, first: first && instant(first), total: slotOf(summary.total), isLong: to - from > 2 * DAY_S } };
}

// Gives { labels, logged, isWhole } or { error }.
export async function loadLabels({ from, to, person }) {
  const { result, error } = await ask("labels", { from_time: isoOf(from), to_time: isoOf(to), ...whose(person) });
  if (error) return { error };
  const placed = (span) => ({ ...span, from: instant(span.from_time), to: span.to_time ? instant(span.to_time) : surroundings.clock.now() });
  return { labels: result.labels.map(placed), logged: result.logged.map(placed), isWhole: result.is_whole };
}

function slotOf(row) {
  const statuses = [...TIME_KINDS.keys()].map((status) => [status, row[status === "breathing" ? "measured_s" : `${status}_s`]]);
  return {
    from: instant(row.start),
    to: instant(row.end),
    rate: row.rate_bpm,
    low: row.rate_low_bpm,
    high: row.rate_high_bpm,
    level: row.level,
    levelLow: row.level_low,
    levelHigh: row.level_high,
    activities: row.activities,
    statuses: Object.fromEntries(statuses),
    states: row.states,
  };
}
