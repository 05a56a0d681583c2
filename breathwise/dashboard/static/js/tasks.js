// Each task's answer with its reason: the deciding rule, the assistant, or why there is none.

import { byId, html, rebuild } from "./dom.js";
import { decimals, entryOf, labelColour, percent, sentenceCase } from "./words.js";

const NO_MODEL = "No model is loaded, so this device measures breathing alone. Record some labels, then run “breathwise train”.";
const NO_READING = "There is no current reading";

export function showTasks({ reading, health, diagnostics }) {
  const predictions = reading?.predictions ?? health?.models ?? {};
  const tasks = Object.entries(predictions).map(([task, prediction]) => {
    const rule = entryOf(diagnostics?.rules, task);
    return {
      task,
      trainedOn: prediction.trained_on,
      prediction: reading ? prediction : { label: null, reason: NO_READING },
      conditions: rule && rule.rule_id === prediction.rule_id ? rule.conditions : [],
      colour: labelColour(prediction.label, entryOf(health?.models, task)),
    };
  });
  const note = reading || health ? NO_MODEL : `${NO_READING}.`;
  rebuild(byId("tasks"), [tasks, note], () => (tasks.length ? tasks.map(taskBlock) : [html("p", { class: "quiet" }, note)]));
}

function taskBlock({ task, trainedOn, prediction, conditions, colour }) {
  const { label, confidence } = prediction;
  const mark = { class: "tag", title: "Trained on simulated breathing. Its answers say nothing about real people." };
  return html(
    "article",
    { class: "task", "--tone": colour },
    html("div", { class: "card-top" }, html("h3", {}, task), trainedOn === "simulated" && html("span", mark, "Simulated model")),
    html(
      "p",
      { class: "verdict" },
      html("strong", {}, label ?? "Unknown"),
      label !== null && confidence !== null && html("span", { class: "quiet" }, `${percent(confidence)} confidence`),
    ),
    explanation(prediction, conditions),
  );
}

function explanation({ label, reason, decided_by, rule_id, rule }, conditions) {
  const decider = (text) => html("p", { class: "decider" }, text);
  if (label === null) return html("p", {}, `${sentenceCase(reason ?? "no reason was given").replaceAll("_", " ")}.`);
  if (decided_by === "assistant") {
    return [decider("The assistant decided"), html("p", {}, "The rules were unsure, so no rule explains this answer.")];
  }
  if (!conditions.length) return [decider(`Rule ${rule_id} decided`), html("p", {}, rule)];
  const conclusion = html("li", {}, joint("THEN"), html("span", {}, rule?.split(" THEN ").at(-1)));
  return [
    decider(`Rule ${rule_id} decided. How far each condition holds:`),
    html("ul", { class: "conditions" }, conditions.map(condition), conclusion),
  ];
}

const joint = (word) => html("span", { class: "joint" }, word);

function condition({ text, degree }, index) {
  return html(
    "li",
    {},
    joint(index ? "AND" : "IF"),
    html("span", {}, text),
    html("span", { class: "bar", "aria-hidden": "true", "--share": percent(degree) }),
    html("span", { class: "degree" }, decimals(degree, 2)),
  );
}
