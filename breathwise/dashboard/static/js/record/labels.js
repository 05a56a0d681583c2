// Labelling from now on or for the last five minutes, and every label that is running.

import { byId, html, options, update } from "../dom.js";
import { onSubmit, send } from "../sending.js";
import { entryOf, isSameName, labelColour, moment } from "../words.js";
import { isGuided } from "../guide/guide.js";
import { forTypedPerson } from "./person.js";

const LOOK_BACK_S = 300;

const taskChoice = byId("task");
let newestView;

taskChoice.addEventListener("change", () => showLabels(newestView));
onSubmit(byId("label-form"), async () => {
  if (await apply(byId("other-label").value.trim())) byId("other-label").value = "";
});

function apply(label) {
  const isPast = byId("label-when").querySelector(":checked").value === "past";
  return forTypedPerson("label", { task: taskChoice.value, label, ...(isPast && { last_s: LOOK_BACK_S }) });
}

export function showLabels(view) {
  newestView = view;
  const { health, label_choices } = view;
  if (label_choices) {
    update(taskChoice, options(Object.keys(label_choices).sort()));
    const running = entryOf(health?.labels, taskChoice.value);
    const button = (label) =>
      html("button", { type: "button", "data-key": label, "aria-pressed": String(isSameName(label, running)), onclick: () => apply(label) }, label);
    update(byId("label-choices"), (entryOf(label_choices, taskChoice.value) ?? []).map(button));
  }
  update(byId("labelling"), health && runningLabels(view));
}

function runningLabels(view) {
  const { labels, labels_since, label_choices } = view.health;
  if (isGuided(view)) return html("p", { class: "light", "data-tone": "good" }, "Left to the protocol");
  const rows = Object.entries(labels).map(([task, label]) => {
    const since = entryOf(labels_since, task);
    const text = `Labelling ${Object.keys(label_choices).length > 1 ? `${task} ` : ""}“${label}”${since ? ` since ${moment(since)}` : ""}`;
    const stop = () => send("label", { task, label: null });
    return html(
      "div",
      { class: "row", "data-key": task },
      html("p", { class: "light", "--tone": labelColour(view, task, label) }, text),
      html("button", { type: "button", class: "small", "aria-label": `Stop labelling ${task}`, onclick: stop }, "Stop"),
    );
  });
  return rows.length ? rows : html("p", { class: "light", "data-tone": "idle" }, "Not labelling");
}
