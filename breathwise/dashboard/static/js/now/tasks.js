// The level, each task's steady state, and the newest reading's reason: the deciding rule, the assistant, or why there is none.

import { byId, html, setText, update } from "../dom.js";
import { corrections } from "../record/corrections.js";
import { isPersonSettled } from "../record/person.js";
import { send } from "../sending.js";
import { UNKNOWN, decimals, entryOf, labelColour, percent, sentence, sentenceCase } from "../words.js";

const NO_MODEL = "No model is loaded, so this device measures breathing alone. “Models” tells how to get one.";
const NO_READING = "There is no current reading";

export function showTasks(view) {
  const { reading, health } = view;
  showLevel(reading?.level ?? null);
  const blocks = Object.entries(reading?.predictions ?? health?.models ?? {}).map(([task, prediction]) =>
    taskBlock(view, task, reading ? prediction : { trained_on: prediction.trained_on, steady: null, label: null, reason: NO_READING }),
  );
  update(byId("tasks"), blocks.length ? blocks : html("p", { class: "quiet" }, reading || health ? NO_MODEL : `${NO_READING}.`));
}

function showLevel(level) {
  setText(byId("level"), level === null ? UNKNOWN : String(level));
  byId("level-mark").hidden = level === null;
  byId("level-mark").style.setProperty("--left", `${level ?? 0}%`);
}

// What the person is doing, where that is why their breathing says nothing of stress.
export const occupation = (reading) => (reading?.activity && reading.activity !== "quiet" ? reading.activity : null);

function taskBlock(view, task, prediction) {
  const { steady, label, confidence, trained_on, rule_id } = prediction;
  const rule = entryOf(view.diagnostics?.rules, task);
  const mark = { class: "tag", title: "Trained on simulated people, not on you. “Models” tells how to get your own." };
  const sureness = label !== null && confidence !== null ? `${percent(confidence)} confidence` : "";
  const correct = (truth) => isPersonSettled() && send("wrong", { task, label: truth });
  const doing = occupation(view.reading);
  const aside = [label === steady && sureness, steady !== null && doing].filter(Boolean).join(" · ");
  return html(
    "article",
    { class: "task", "data-key": task, "--tone": steady === null ? undefined : labelColour(view, task, steady) },
    html("div", { class: "card-top" }, html("h3", {}, task), trained_on === "simulated" && html("span", mark, "Simulated model")),
    html("p", { class: "verdict" }, html("strong", {}, steady ?? doing ?? (isLearning(view.reading) ? "learning" : "unknown")), html("span", { class: "quiet" }, aside)),
    html(
      "div",
      { class: "why" },
      label !== steady && html("p", { class: "decider" }, disagreement(label, sureness)),
      explanation(prediction, doing, rule && rule.rule_id === rule_id ? rule.conditions : []),
    ),
    html("div", { class: "corrections" }, steady !== null && corrections(view, task, steady, correct)),
  );
}

const isLearning = (reading) => reading?.status === "breathing" && reading.baseline === "learning";

function disagreement(label, sureness) {
  if (label === null) return "Held from earlier readings. The newest has no answer:";
  return `The newest reading says “${label}”${sureness && ` (${sureness})`}. The state follows if that lasts.`;
}

function explanation({ label, reason, decided_by, rule_id, rule }, doing, conditions) {
  const decider = (text) => html("p", { class: "decider" }, text);
  if (label === null && doing) return html("p", {}, `${sentenceCase(reason ?? doing)}: this breathing says nothing of stress, so no state is given.`);
  if (label === null) return html("p", {}, sentence(reason?.replaceAll("_", " ") ?? "no reason was given"));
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
