// Labelling: from now on or for the last five minutes, with stop and undo.

import { byId, html, rebuild, setText } from "./dom.js";
import { onSubmit, send } from "./sending.js";
import { entryOf } from "./words.js";

const LOOK_BACK_S = 300;

const [taskChoice, labelChoices, answer] = ["task", "label-choices", "label-answer"].map(byId);
let newestHealth = null;
let isGuided = false;

taskChoice.addEventListener("change", showTask);
byId("label-stop").addEventListener("click", () => send("label", { task: taskChoice.value, label: null }, answer, "Stopped labelling."));
byId("label-undo").addEventListener("click", () => send("undo", {}, answer, "Took back the last label."));
onSubmit(byId("label-form"), async () => {
  if (await apply(byId("other-label").value.trim())) byId("other-label").value = "";
});

function apply(label) {
  const fields = { task: taskChoice.value, label };
  return byId("label-when").querySelector(":checked").value === "now"
    ? send("label", fields, answer, `Started the label “${label}”.`)
    : send("label", { ...fields, last_s: LOOK_BACK_S }, answer, `Labelled the last 5 minutes “${label}”.`);
}

export function showLabels({ guide, health }) {
  newestHealth = health;
  isGuided = guide?.phase === "running";
  if (health) {
    const chosen = taskChoice.value;
    const tasks = new Set([health.models, health.labels, health.label_choices].flatMap(Object.keys));
    rebuild(taskChoice, [...tasks].sort(), (names) => names.map((name) => new Option(name, name, false, name === chosen)));
  }
  showTask();
}

function showTask() {
  const current = entryOf(newestHealth?.labels, taskChoice.value);
  if (newestHealth) {
    const choices = entryOf(newestHealth.label_choices, taskChoice.value) ?? [];
    rebuild(labelChoices, choices, (labels) => labels.map(labelButton));
  }
  for (const button of labelChoices.children) button.setAttribute("aria-pressed", button.textContent === current);
  const byHand = current ? `Labelling “${current}”` : "Not labelling";
  const state = isGuided ? "The protocol labels" : byHand;
  setText(byId("labelling"), newestHealth ? state : "", current || isGuided ? "good" : "idle");
}

function labelButton(label) {
  const button = html("button", { type: "button" }, label);
  button.addEventListener("click", () => apply(label));
  return button;
}
