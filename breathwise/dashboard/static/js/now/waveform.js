// The scrolling waveform.

import { byId, setText } from "../dom.js";
import { drawTrace, labelBelow, scale, verticalLine } from "../plot.js";
import { sentence } from "../words.js";
import { Playback, animation, clockS, reducedMotion } from "./playback.js";

const WINDOW_S = 30;
const TICKS_S = [30, 20, 10, 0];

const toY = scale(-1, 1, 96, 4);
const playback = new Playback();

for (const agoS of TICKS_S) {
  const x = 100 - (100 * agoS) / WINDOW_S;
  byId("waveform-axes").append(verticalLine(x), labelBelow(x, agoS ? `${agoS} s ago` : "now"));
}

const draw = animation((nowS) => {
  const trace = playback.trace(WINDOW_S, nowS);
  const endS = trace.at(-1)?.[0];
  const toX = scale(endS - WINDOW_S, endS, 0, 100);
  drawTrace(byId("waveform"), byId("waveform-tip"), trace.map(([timeS, value]) => [toX(timeS), toY(value)]));
  return trace.length > 0 && !reducedMotion.matches && !byId("now-tab").hidden;
});

export function showWaveform(view) {
  setText(byId("waveform-note"), play(playback, view));
  draw();
}

// Hands the device's waveform to a playback. Returns why there is nothing to draw, or "".
export function play(target, { diagnostics, diagnostics_error, device }) {
  const isMeasuring = ["live", "waiting"].includes(device?.condition) && !["sensor_lost", "paused"].includes(device.status);
  target.receive(isMeasuring ? diagnostics : null, clockS());
  if (target.isPlaying(clockS())) return "";
  if (!isMeasuring) return "No waveform";
  return diagnostics_error ? sentence(`the waveform must be asked for, and ${diagnostics_error}`) : "Waiting for samples";
}
