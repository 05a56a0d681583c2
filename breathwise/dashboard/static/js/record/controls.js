// Pause and baseline. What they show comes from the device, never from what was clicked.

import { byId, setText } from "../dom.js";
import { send } from "../sending.js";
import { isGuided } from "../guide/guide.js";
import { duration } from "../words.js";
import { isPersonSettled } from "./person.js";

const BASELINE_S = 120;
const LOGGING_PROBLEMS = {
  off: "Logging is switched off on this device, so it keeps no labels.",
  full: "Labelled sessions fill the size cap, so nothing more is logged.",
  failing: "The device's disk refuses writes, so nothing is logged.",
};

let isPaused = false;

byId("pause").addEventListener("click", () => {
  const willPause = !isPaused;
  send(willPause ? "pause" : "resume", {}, { holds: ({ paused }) => paused === willPause });
});

byId("baseline").addEventListener("click", () => {
  if (isPersonSettled()) send("baseline", { last_s: BASELINE_S });
});

export function showControls(view) {
  const { health, reading } = view;
  byId("controls").disabled = byId("pause").disabled = !health;
  isPaused = health?.paused ?? false;
  setText(byId("pause"), isPaused ? "Resume" : "Pause");
  byId("pause").classList.toggle("primary", isPaused);
  setText(byId("logging-problem"), LOGGING_PROBLEMS[health?.logging] ?? "");

  const isReady = reading?.baseline === "ready";
  const left = reading?.learning_left_s ? `, about ${duration(reading.learning_left_s)} left` : "";
  const state = reading ? (isReady ? "Ready" : `Learning${left}`) : "";
  byId("baseline").disabled = isGuided(view);
  setText(byId("baseline-state"), isGuided(view) ? "Left to the protocol" : state, isReady ? "good" : "idle");
}
