// Pause, person and baseline. What they show comes from the device, never from what was clicked.

import { byId, html, rebuild, setText } from "./dom.js";
import { onSubmit, send } from "./sending.js";

const BASELINE_S = 120;
const LOGGING_PROBLEMS = {
  off: "Logging is switched off on this device, so it keeps no labels.",
  full: "Labelled sessions fill the size cap, so nothing more is logged.",
  failing: "The device's disk refuses writes, so nothing is logged.",
};

let isPaused = false;
let shownPerson;

byId("pause").addEventListener("click", () =>
  send(isPaused ? "resume" : "pause", {}, byId("pause-answer"), isPaused ? "Resumed." : "Paused."),
);

byId("baseline").addEventListener("click", () =>
  send("baseline", { last_s: BASELINE_S }, byId("baseline-answer"), "The new baseline is in force."),
);

onSubmit(byId("person-form"), () => {
  const person = byId("person").value.trim() || null;
  send("person", { person }, byId("person-answer"), `Now measuring ${person ?? "nobody in particular"}.`);
});

export function showControls({ health, reading }) {
  byId("controls").disabled = byId("pause").disabled = !health;
  isPaused = health?.paused ?? false;
  setText(byId("pause"), isPaused ? "Resume" : "Pause");
  byId("pause").classList.toggle("primary", isPaused);

  const problem = LOGGING_PROBLEMS[health?.logging];
  byId("logging-problem").hidden = !problem;
  setText(byId("logging-problem"), problem ?? "");

  const isReady = reading?.baseline === "ready";
  setText(byId("baseline-state"), reading ? (isReady ? "Ready" : "Learning") : "", isReady ? "good" : "idle");
  if (health) showPerson(health);
}

function showPerson({ person, people }) {
  rebuild(byId("people"), people, (names) => names.map((value) => html("option", { value })));
  if (person !== shownPerson) byId("person").value = person ?? "";
  shownPerson = person;
}
