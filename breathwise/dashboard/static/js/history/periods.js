// Hour, day, week and month: what each asks the device for, how it steps, and how its axis reads.
//
// `at` names a period: an hour by its first instant, the others by a date in it. Null is the newest.

import { HOUR_S, addDays, instant, isoOf, spell } from "./clock.js";

const MINUTE_S = 60;
const DAY_AND_MONTH = { day: "numeric", month: "long" };

const hour = {
  by: "minute",
  csvBy: "minute",
  slotS: MINUTE_S,
  closer: null,
  around: (time, clock) => isoOf(time - ((time + clock.offsetS(time)) % HOUR_S)),
  bounds(at, clock) {
    const from = at ? instant(at) : MINUTE_S * Math.ceil(clock.now() / MINUTE_S) - HOUR_S;
    return { since: isoOf(from), until: isoOf(from + HOUR_S) };
  },
  step: (at, steps, clock) => isoOf(instant(at ?? hour.around(clock.now(), clock)) + steps * HOUR_S),
  isNewest: (at, clock) => instant(at) + HOUR_S > clock.now(),
  title: ({ from, to, clock }, at) => (at ? `${spell(clock.date(from), DAY_AND_MONTH)}, ${clock.span(from, to)}` : "The last hour"),
  ticks: (shown) => clockTicks(shown, MINUTE_S, (_, minutes) => [minutes % 10 === 0, minutes % 20 > 0]),
};

// A period of whole dates. `datesOf` gives its first and the one after its last.
function ofDates(datesOf, rest) {
  const today = (clock) => clock.date(clock.now());
  return {
    ...rest,
    around: (time, clock) => clock.date(time),
    bounds(at, clock) {
      const [since, until] = datesOf(at ?? today(clock));
      return { since, until };
    },
    isNewest: (at, clock) => datesOf(at)[1] > today(clock),
    step: (at, steps, clock) => rest.shift(at ?? today(clock), steps),
  };
}

const day = ofDates((date) => [date, addDays(date, 1)], {
  by: "5min",
  csvBy: "minute",
  slotS: 5 * MINUTE_S,
  closer: "hour",
  shift: addDays,
  title({ from, clock }) {
    const [date, today] = [clock.date(from), clock.date(clock.now())];
    const name = { [today]: "Today", [addDays(today, -1)]: "Yesterday" }[date] ?? spell(date, { weekday: "long" });
    return `${name}, ${spell(date, { ...DAY_AND_MONTH, year: date.slice(0, 4) === today.slice(0, 4) ? undefined : "numeric" })}`;
  },
  ticks: (shown) => clockTicks(shown, HOUR_S / 2, (hours, minutes) => [minutes === 0 && hours % 2 === 0, hours % 6 > 0]),
});

const week = ofDates((date) => [addDays(date, -6), addDays(date, 1)], {
  by: "30min",
  csvBy: "hour",
  slotS: 30 * MINUTE_S,
  closer: "day",
  shift: (date, steps) => addDays(date, 7 * steps),
  title: ({ from, to, clock }) => [from, to - HOUR_S - 1].map((time) => spell(clock.date(time), { day: "numeric", month: "short" })).join(" – "),
  ticks: (shown) => dateTicks(shown, (date) => [spell(date, { weekday: "short", day: "numeric" }), false]),
});

function shiftMonths(date, steps) {
  const [year, month] = date.split("-").map(Number);
  return isoOf(Date.UTC(year, month - 1 + steps) / 1000).slice(0, 10);
}

const month = ofDates((date) => [shiftMonths(date, 0), shiftMonths(date, 1)], {
  by: "hour",
  csvBy: "hour",
  slotS: HOUR_S,
  closer: "day",
  // It keeps the day of the month, for a switch to Day or Week.
  shift: (date, steps) => [addDays(shiftMonths(date, steps), date.slice(8) - 1), addDays(shiftMonths(date, steps + 1), -1)].sort()[0],
  title: ({ from, clock }) => spell(clock.date(from), { month: "long", year: "numeric" }),
  ticks: (shown) => dateTicks(shown, (date) => [spell(date, { day: "numeric" }), spell(date, { weekday: "short" }) !== "Mon"]),
});

export const PERIODS = new Map(Object.entries({ hour, day, week, month }));

const stepsThrough = ({ from, to }, stepS) => Array.from({ length: Math.ceil((to - from) / stepS) }, (_, index) => from + index * stepS);

// By walking through real time, so that an hour which comes twice, or not at all, does so on the axis.
function clockTicks(shown, stepS, judge) {
  return stepsThrough(shown, stepS).flatMap((at) => {
    const text = shown.clock.time(at);
    const [isTick, isMinor] = judge(...text.split(":").map(Number));
    return isTick ? [{ at, text, isMinor }] : [];
  });
}

function dateTicks(shown, nameOf) {
  const { clock, from, to } = shown;
  const starts = stepsThrough({ from, to: to - 2 * HOUR_S }, HOUR_S / 2).filter((at) => at === from || clock.date(at) !== clock.date(at - 1));
  return starts.map((at) => {
    const [text, isMinor] = nameOf(clock.date(at));
    return { at, text, isMinor, textAt: at + 12 * HOUR_S };
  });
}
