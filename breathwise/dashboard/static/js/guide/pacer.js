// The pacer: a circle that fills and empties, beside the pace as a wave with the person's own breath drawn over it.

import { byId, setText } from "../dom.js";
import { Playback, SignalClock, animation, clockS, reducedMotion, timesBetween } from "../now/playback.js";
import { play } from "../now/waveform.js";
import { drawTrace, pathThrough, scale } from "../plot.js";
import { decimals } from "../words.js";

const PAST_S = 24;
const AHEAD_S = 8;
// Someone breathes by this clock, so it goes on through a late report and corrects itself gently.
export const STEADY = { delayS: 0, catchUpS: 8, maxLeadS: Infinity };

const toY = scale(0, 1, 94, 6);
const ownBreath = new Playback();
const clock = new SignalClock(STEADY);
let newest = null;
// The paced reports that are still in the picture, oldest first.
let paced = [];

export const hasPacer = (guide) => guide.kind !== "recording" || guide.pace !== null;

// `guide` is null unless a protocol runs that has a pacer.
export function showPacer(view, guide) {
  byId("coach").hidden = !guide;
  if (guide && guide.t_s !== newest?.t_s) clock.tell(guide.t_s, clockS());
  if (guide !== newest) {
    const isInPicture = ({ block, t_s }) => block === guide.block && t_s > guide.t_s - PAST_S - AHEAD_S && t_s < guide.t_s;
    paced = guide?.pace ? [...paced.filter(isInPicture), guide] : [];
  }
  newest = guide;
  if (!guide) return;
  setText(byId("coach-note"), play(ownBreath, view));
  setText(byId("coach-pace"), guide.pace ? describePace(guide.pace) : "");
  setText(byId("coach-rate"), view.reading?.rate_bpm ? `You: ${decimals(view.reading.rate_bpm, 1)} a minute` : "You");
  setText(byId("coach-kept"), ...describeKeeping(guide.pace));
  draw();
  if (reducedMotion.matches) drawWaves(Math.max(guide.t_s, view.diagnostics?.end_s ?? 0), clockS());
}

function describePace({ rate_bpm, target_bpm }) {
  const [now, target] = [rate_bpm, target_bpm].map((rate) => Number(rate.toFixed(1)));
  return now === target ? `Pace: ${target} a minute` : `Pace: ${decimals(now, 1)}, easing to ${target}`;
}

function describeKeeping(pace) {
  if (!pace) return ["", "idle"];
  if (pace.is_kept === null) return ["Finding your rhythm", "idle"];
  return pace.is_kept ? ["You are keeping the pace", "good"] : ["Not at the pace yet; there is no hurry", "idle"];
}

// Breaths since the block began, counted on from the last report before that time.
function breathsAt(timeS) {
  const { t_s, pace } = paced.findLast((report) => report.t_s <= timeS) ?? paced[0];
  return Math.max(0, pace.breaths + ((timeS - t_s) * pace.rate_bpm) / 60);
}

// `progress` runs from 0 to 1 through each inhale and each exhale; `fullness` is 1 between the two.
function breathAt(timeS) {
  const [phase, { inhale_share }] = [breathsAt(timeS) % 1, newest.pace];
  const isInhale = phase < inhale_share;
  const progress = isInhale ? phase / inhale_share : (phase - inhale_share) / (1 - inhale_share);
  const eased = (1 - Math.cos(Math.PI * progress)) / 2;
  return { isInhale, progress, fullness: isInhale ? eased : 1 - eased };
}

const draw = animation((nowS) => {
  if (!newest) return false;
  const timeS = clock.advance(nowS);
  drawCircle(timeS);
  if (!reducedMotion.matches) drawWaves(timeS, nowS);
  return true;
});

// With reduced motion the circle keeps its size, and a count tells how far each half of the breath has come.
function drawCircle(timeS) {
  const circle = byId("pacer");
  if (!newest.pace) {
    circle.dataset.phase = "free";
    setText(byId("pacer-word"), "");
    setText(byId("pacer-count"), "");
    return;
  }
  const { isInhale, progress, fullness } = breathAt(timeS);
  const { inhale_share, rate_bpm } = newest.pace;
  const counts = Math.max(1, Math.round(((isInhale ? inhale_share : 1 - inhale_share) * 60) / rate_bpm));
  circle.dataset.phase = isInhale ? "in" : "out";
  if (!reducedMotion.matches) circle.style.setProperty("--fullness", fullness.toFixed(3));
  setText(byId("pacer-word"), isInhale ? "Breathe in" : "Breathe out");
  setText(byId("pacer-count"), String(counts - Math.floor(progress * counts)));
}

function drawWaves(timeS, nowS) {
  const toX = scale(timeS - PAST_S, timeS + AHEAD_S, 0, 100);
  const pace = newest.pace ? timesBetween(timeS - PAST_S, timeS + AHEAD_S).map((each) => [toX(each), toY(breathAt(each).fullness)]) : [];
  byId("coach-wave").setAttribute("d", pace.length ? `${pathThrough(pace)}V100H0Z` : "");
  const own = ownBreath.trace(PAST_S, nowS).filter(([each]) => each >= timeS - PAST_S);
  drawTrace(byId("coach-breath"), byId("coach-tip"), own.map(([each, value]) => [toX(each), toY((value + 1) / 2)]));
}
