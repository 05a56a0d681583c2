// For each person: which model runs, how good it is, what retraining last decided, and what to do next.

import { go, link } from "./address.js";
import { byId, html, setText, update } from "./dom.js";
import { DAY_S, instant, isoOf } from "./history/clock.js";
import { isGuided } from "./record/guide.js";
import { ask, onCommandDone, onSubmit, send } from "./sending.js";
import { legend, totals } from "./timeline.js";
import { entryOf, labelColour, moment, percent, sentence } from "./words.js";

const FIRST_PROTOCOL = "calm-stress";
// The device opens each session of this span to list its labels.
const RECENT_DAYS = 30;
const OUTCOMES = new Map([["better", "good"], ["not better", "idle"], ["too little data", "warning"]]);
const NOTES = {
  missing: "This device cannot train. Install the “train” extra on it, or train on another computer and use “breathwise deploy”.",
  running: "Training. Measuring goes on meanwhile, and the outcome appears below.",
  idle: "A new model replaces the running one only if it does clearly better on labels that neither was trained on.",
};
const FIRST_RELEASE = "This device runs release 0.1.0, which cannot retrain or keep a model for each person. Upgrade Breathwise on it for that.";

let view;
let stored = null;
let askedFor = null;

onCommandDone(() => (askedFor = null));
byId("train").addEventListener("click", () => send("retrain", {}));
onSubmit(byId("newcomer"), async () => {
  if (await send("person", { person: byId("newcomer-name").value })) byId("newcomer-name").value = "";
});

export function showModels(newest) {
  view = newest;
  const { health, is_first_release } = view;
  byId("models-body").hidden = !health;
  if (!health) return;
  setText(byId("models-note"), is_first_release ? FIRST_RELEASE : NOTES[health.retrainer]);
  byId("train").disabled = health.retrainer !== "idle";
  setText(byId("train"), health.retrainer === "running" ? "Training…" : "Train now");
  byId("train").hidden = byId("newcomer").hidden = is_first_release;
  if (!is_first_release) refreshLabels();
  const people = is_first_release ? [] : [...new Set([health.person ?? [], health.people, Object.keys(health.people_models)].flat())];
  update(byId("people-models"), [...people, null].map(personCard));
}

async function refreshLabels() {
  const { run, undo, redo, labels, retrainer } = view.health;
  const key = JSON.stringify([run, undo, redo, labels, retrainer, view.guide?.block, view.guide?.phase]);
  if (key === askedFor) return;
  askedFor = key;
  const now = view.reading?.time ? instant(view.reading.time) : Date.now() / 1000;
  const { result } = await ask("labels", { from_time: isoOf(now - RECENT_DAYS * DAY_S), to_time: isoOf(now + DAY_S) });
  if (key !== askedFor) return;
  stored = result?.is_whole ? result.labels : null;
  showModels(view);
}

function personCard(person) {
  const { health, is_first_release } = view;
  const general = is_first_release ? health.models : health.general_models;
  const own = person === null ? {} : (entryOf(health.people_models, person) ?? {});
  const notes = health.retraining.filter((note) => note.person === person);
  const tasks = new Set([...Object.keys({ ...general, ...own }), ...notes.map(({ task }) => task), ...(person === null ? [] : Object.keys(health.label_choices))]);
  const title = person ?? (is_first_release || !health.people.length ? "Everyone" : "Everyone else");
  const blocks = [...tasks].sort().map((task) => taskBlock(person, task, entryOf(own, task) ?? entryOf(general, task), notes.find((note) => note.task === task)));
  return html(
    "section",
    { class: "card person", "data-key": person ?? "", "aria-label": title },
    html("div", { class: "card-top" }, html("h2", {}, title), person === health.person && html("span", { class: "light quiet", "data-tone": "good" }, "Measured now")),
    blocks.length ? blocks : html("p", { class: "quiet" }, "No model runs, so breathing is measured without a state."),
  );
}

function taskBlock(person, task, model, note) {
  const fact = (name, ...content) => [html("dt", {}, name), html("dd", {}, content)];
  const spans = stored?.filter((span) => span.person === person && span.task === task) ?? [];
  const labelled = totals(spans.map(({ label, labelled_s }) => ({ [label]: labelled_s }))).map(([label, seconds]) => [label, labelColour(view, task, label), seconds]);
  const canRevert = model?.retrained && model.person === person;
  const revert = () => send("revert", { task, person });
  return html(
    "dl",
    { class: "story", "data-key": task },
    fact(`Model for ${task}`, html("strong", {}, modelName(model)), canRevert && html("button", { class: "small", onclick: revert }, "Go back to the one before")),
    model && fact("How good", quality(model)),
    (person !== null || labelled.length > 0) &&
      fact(`Labels, ${RECENT_DAYS} days`, labelled.length ? html("p", { class: "legend" }, legend(labelled)) : stored ? "None" : "Not known"),
    note && fact("Last training", html("p", { class: "light", "data-tone": OUTCOMES.get(note.outcome) }, decision(note, model)), html("p", {}, sentence(note.summary))),
    (person !== null || note?.advice) && fact("Next", html("p", {}, advice(note, spans)), person !== null && nextSteps(person)),
  );
}

// A better model is only offered to the device, which may not have taken it yet, or have gone back since.
function decision({ time, outcome, candidate }, model) {
  const fate = candidate === model?.id ? ", and it runs now" : ", but it is not the one that runs";
  return `${moment(time)}: ${outcome}${outcome === "better" ? fate : ""}`;
}

function modelName(model) {
  if (!model) return "None";
  if (model.person !== null) return `${model.person}'s own`;
  return model.trained_on === "simulated" ? "The general one, trained on simulated people" : "The general one";
}

function quality({ score, guess_score, verdict, trained_on }) {
  if (trained_on === "simulated") return "Not measured on this person. Its scores on simulated people would say nothing of that.";
  if (score === null) return verdict ? sentence(verdict) : "Its file gives no score.";
  const bar = (name, share, tone) =>
    share !== null && html("p", { class: "score", "data-tone": tone }, html("span", {}, name), html("span", { class: "bar", "--share": percent(share) }), percent(share));
  const basis = "Balanced accuracy on labels that were held out of its training.";
  return [bar("This model", score, "good"), bar("Guessing", guess_score, "idle"), html("p", { class: "quiet" }, verdict ? `${sentence(verdict)} ${basis}` : basis)];
}

function advice(note, spans) {
  const unseen = spans.filter(({ to_time }) => !note || !to_time || instant(to_time) > instant(note.time));
  const invitation = view.health.retrainer === "idle" ? "There are labels that no training has seen. Press “Train now”." : "";
  if (note) return `${sentence(note.advice ?? "Go on correcting wrong states; each correction is a label")} ${unseen.length ? invitation : ""}`;
  const hasTwoLabels = new Set(unseen.map(({ label }) => label)).size > 1;
  return (hasTwoLabels && invitation) || "Record a guided session, which labels each state for you. Then train on it.";
}

function nextSteps(person) {
  const { protocols, paused } = view.health;
  const protocol = protocols.includes(FIRST_PROTOCOL) ? FIRST_PROTOCOL : protocols[0];
  const record = async () => {
    if (!(await send("guide", { protocol, person }))) return;
    go({ view: null });
    scrollTo(0, 0);
  };
  return html(
    "p",
    { class: "corrections" },
    protocol && html("button", { class: "small", disabled: paused || isGuided(view), onclick: record }, `Record “${protocol}” as ${person}`),
    html("a", link({ view: "history", person, period: null, at: null }), "Label the past"),
  );
}
