// Turns reports that arrive once or twice a second into pictures that can be drawn at any moment.

const USUAL_INTERVAL_S = 0.5;
// How far behind the newest sample to play, so that a late message does not stop the picture.
const DELAY_S = 0.7;
const CATCH_UP_S = 0.8;
// Samples come in lumps of up to this length, which must not be taken for a change of speed.
const LUMP_S = 1.5;
const SPEED_MEMORY_S = 4;
const STALL_S = 2.5;
// Each message is filtered and scaled afresh, so one fades into the next.
const FADE_S = 0.25;
const POINTS_PER_S = 10;
const MIN_FRAME_S = 1 / 40;

export const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

export const clockS = () => performance.now() / 1000;

// Follows the device's signal time. That may run faster than the wall clock, as in the demo, so its speed is measured.
export class SignalClock {
  #manner;
  #arrivals = [];
  #readAtS = 0;
  #headS = 0;

  // It aims to be `delayS` behind the reports within `catchUpS`, and gets no further than `maxLeadS` past the newest.
  constructor(manner) {
    this.#manner = manner;
  }

  // Returns whether this continues the reports so far. An earlier time, or one after a stall, starts afresh.
  tell(timeS, nowS) {
    const continues = this.ageS(nowS) < STALL_S && timeS > this.#arrivals.at(-1).timeS;
    const recent = continues ? this.#arrivals.filter(({ atS }) => atS > nowS - SPEED_MEMORY_S) : [];
    this.#arrivals = [...recent, { atS: nowS, timeS }];
    if (!continues) [this.#headS, this.#readAtS] = [timeS - this.#manner.delayS, nowS];
    return continues;
  }

  // Of the newest report.
  ageS(nowS) {
    return this.#arrivals.length ? nowS - this.#arrivals.at(-1).atS : Infinity;
  }

  // The signal time to show now. It runs smoothly forwards, and jumps only if it has lost the reports' time.
  advance(nowS) {
    const { delayS, catchUpS, maxLeadS } = this.#manner;
    const [last, speed, elapsedS] = [this.#arrivals.at(-1), this.#speed(), nowS - this.#readAtS];
    const coastedS = this.#headS + speed * elapsedS;
    const targetS = last.timeS + speed * (nowS - last.atS - delayS);
    const correctedS = coastedS + (targetS - coastedS) * Math.min(1, elapsedS / catchUpS);
    const isLost = Math.abs(targetS - coastedS) > speed * LUMP_S;
    this.#readAtS = nowS;
    this.#headS = Math.min(isLost ? targetS : Math.max(correctedS, this.#headS), last.timeS + maxLeadS);
    return this.#headS;
  }

  #speed() {
    const [first, last] = [this.#arrivals[0], this.#arrivals.at(-1)];
    const [signalS, wallS] = [last.timeS - first.timeS, last.atS - first.atS];
    return Math.abs(signalS - wallS) < LUMP_S ? 1 : signalS / Math.max(wallS, USUAL_INTERVAL_S);
  }
}

// The live waveform.
export class Playback {
  #clock = new SignalClock({ delayS: DELAY_S, catchUpS: CATCH_UP_S, maxLeadS: 0 });
  #newest = null;
  #previous = null;

  // Null ends the waveform.
  receive(diagnostics, nowS) {
    if (diagnostics?.end_s === this.#newest?.end_s) return;
    const continues = diagnostics && this.#clock.tell(diagnostics.end_s, nowS);
    [this.#previous, this.#newest] = [continues ? this.#newest : null, diagnostics];
  }

  isPlaying(nowS) {
    return Boolean(this.#newest) && this.#clock.ageS(nowS) < STALL_S;
  }

  // The last `lengthS` as [signal time, value from -1 to 1]. With reduced motion it steps with each message.
  trace(lengthS, nowS) {
    if (!this.isPlaying(nowS)) return [];
    const endS = reducedMotion.matches ? this.#newest.end_s : this.#clock.advance(nowS);
    const weight = reducedMotion.matches ? 1 : Math.min(1, this.#clock.ageS(nowS) / FADE_S);
    return timesBetween(endS - lengthS, endS).flatMap((timeS) => {
      const [fresh, old] = [interpolate(this.#newest, timeS), interpolate(this.#previous, timeS)];
      const value = fresh === null || old === null ? (fresh ?? old) : old + weight * (fresh - old);
      return value === null ? [] : [[timeS, Math.max(-1, Math.min(1, value))]];
    });
  }
}

// Null outside the waveform.
function interpolate(diagnostics, timeS) {
  if (!diagnostics) return null;
  const { waveform, waveform_hz, end_s } = diagnostics;
  const position = waveform.length - 1 - (end_s - timeS) * waveform_hz;
  const [before, after] = [waveform[Math.floor(position)], waveform[Math.ceil(position)]];
  return Number.isFinite(before) && Number.isFinite(after) ? before + (position % 1) * (after - before) : null;
}

// The points keep their places in signal time, or a line through them would shimmer as it scrolls.
export function timesBetween(fromS, toS) {
  const [first, last] = [Math.ceil(fromS * POINTS_PER_S), Math.floor(toS * POINTS_PER_S)];
  return [...Array.from({ length: last - first + 1 }, (_, index) => (first + index) / POINTS_PER_S), toS];
}

// Gives a function that draws at once, and then again at each frame for as long as `draw` returns true.
export function animation(draw) {
  let frame = 0;
  let drawnAtS = 0;
  function start() {
    cancelAnimationFrame(frame);
    drawnAtS = clockS();
    if (draw(drawnAtS)) frame = requestAnimationFrame(next);
  }
  function next() {
    if (clockS() - drawnAtS < MIN_FRAME_S) frame = requestAnimationFrame(next);
    else start();
  }
  return start;
}
