// The device's wall clock, which need not be the browser's. Instants are seconds since 1970.

export const HOUR_S = 3600;
export const DAY_S = 24 * HOUR_S;

// A label or an episode begins and ends at a sample, which may lie just before the minute that was meant.
export const SHOWN_AHEAD_S = 1;

export const instant = (iso) => Date.parse(iso) / 1000;

export const isoOf = (time) => new Date(Math.round(1000 * time)).toISOString();

// A wall time is handled as the UTC time that reads the same.
const wallOf = (iso) => instant(`${iso.slice(0, 19)}Z`);

export const addDays = (date, days) => isoOf(instant(date) + days * DAY_S).slice(0, 10);

export const spell = (date, parts) => new Date(date).toLocaleDateString("en-GB", { timeZone: "UTC", ...parts });

export class Clock {
  #changes = [];
  #skewS;
  #zone;
  #until;

  // Each of a history's times carries the offset that held then. Only other times need the zone's name.
  constructor({ since, until, rows, now, zone }) {
    [this.#zone, this.#until] = [zone, instant(until)];
    for (const iso of [since, ...rows.map(({ start }) => start)]) {
      const offsetS = wallOf(iso) - Math.floor(instant(iso));
      if (offsetS !== this.#changes.at(-1)?.offsetS) this.#changes.push({ from: instant(iso), offsetS });
    }
    this.#skewS = instant(now) - Date.now() / 1000;
  }

  now() {
    return Date.now() / 1000 + this.#skewS;
  }

  offsetS(time) {
    const isOutside = time < this.#changes[0].from || time > this.#until;
    const byZone = isOutside ? zoneOffsetS(this.#zone, time) : null;
    return byZone ?? (this.#changes.findLast(({ from }) => from <= time) ?? this.#changes[0]).offsetS;
  }

  // As `2027-01-09T18:03`.
  wall(time) {
    return isoOf(time + this.offsetS(time)).slice(0, 16);
  }

  date(time) {
    return this.wall(time).slice(0, 10);
  }

  time(time) {
    return this.wall(time).slice(11);
  }

  // Where clocks go back a wall time comes twice; this is the one nearest to `near`.
  instantOf(wall, near) {
    const asUtc = instant(`${wall}Z`);
    if (Number.isNaN(asUtc)) return NaN;
    const offsetsS = [...this.#changes.map(({ offsetS }) => offsetS), this.offsetS(asUtc - DAY_S), this.offsetS(asUtc + DAY_S)];
    const candidates = offsetsS.map((offsetS) => asUtc - offsetS);
    const fitting = candidates.filter((time) => this.wall(time) === wall);
    return (fitting.length ? fitting : candidates).sort((one, other) => Math.abs(one - near) - Math.abs(other - near))[0];
  }

  span(from, to, withDate) {
    const [start, end] = [from + SHOWN_AHEAD_S, to + SHOWN_AHEAD_S];
    const day = (time) => `${spell(this.date(time), { weekday: "short", day: "numeric" })}, `;
    const endsAnotherDay = this.date(start) !== this.date(end);
    return `${withDate ? day(start) : ""}${this.time(start)}–${withDate && endsAnotherDay ? day(end) : ""}${this.time(end)}`;
  }
}

// Null if the zone has no name, or one that this browser does not know.
function zoneOffsetS(timeZone, time) {
  try {
    const [, sign, hours = 0, minutes = 0] = new Date(1000 * time).toLocaleString("en-GB", { timeZone, timeZoneName: "longOffset" }).match(/GMT(?:([+-])(\d+):(\d+))?/);
    return (sign === "-" ? -60 : 60) * (60 * hours + Number(minutes));
  } catch {
    return null;
  }
}
