// For each person: which model runs, how it does on them, what retraining last decided, and what to do next.

import { link } from "./address.js";
import { byId, html, setText, update } from "./dom.js";
import { isGuided, startGuide } from "./guide/guide.js";
import { ask, onCommandDone, onSubmit, send } from "./sending.js";
import { legend, totals } from "./timeline.js";
import { TRAINING_ADVICE, entryOf, isSameName, labelColour, moment, percent, sentence } from "./words.js";

const FIRST_PROTOCOL = "calm-stress";
// The device opens each session of this span to list its labels.
const RECENT_DAYS = 30;
const DAY_MS = 24 * 3600 * 1000;
const OUTCOME_TONES = new Map([["better", "good"], ["too little data", "warning"]]);
const NOTES = {
  missing: "This device cannot train. Install the “train” extra on it, or train on another computer and use “breathwise deploy”.",
  running: "Training. Measuring goes on meanwhile, and the outcome appears below.",
  idle: "A new model takes over only if it is clearly better on labels that neither was trained on.",
};

let view;
let stored = null;
let askedFor = null;

onCommandDone(() => (askedFor = null));
byId("train").addEventListener("click", () => send("retrain", {}, { holds: ({ retrainer }) => retrainer === "running" }));
onSubmit(byId("newcomer"), async () => {
  if (await send("person", { person: byId("newcomer-name").value })) byId("newcomer-name").value = "";
});

export function showModels(newest) {
  view = newest;
  const { health } = view;
  byId("models-body").hidden = !health;
  if (!health) return;
  setText(byId("models-note"), NOTES[health.retrainer]);
  byId("train").disabled = health.retrainer !== "idle";
  setText(byId("train"), health.retrainer === "running" ? "Training…" : "Train now");
  refreshLabels();
  const people = new Set([health.person ?? [], health.people, Object.keys(health.people_models)].flat());
  update(byId("people-models"), [...people, null].map(personCard));
}

async function refreshLabels() {
  const { run, changes, labels, retrainer, time } = view.health;
  const key = JSON.stringify([run, changes, labels, retrainer, view.guide?.block, view.guide?.phase]);
  if (key === askedFor) return;
  askedFor = key;
  const nowMs = Date.parse(view.reading?.time ?? time) || Date.now();
  const { result } = await ask("labels", { from_time: new Date(nowMs - RECENT_DAYS * DAY_MS), to_time: new Date(nowMs + DAY_MS) });
  if (key !== askedFor) return;
  stored = result?.is_whole ? result.labels : null;
  showModels(view);
}

function personCard(person) {
  const { health } = view;
  const own = person === null ? {} : (entryOf(health.people_models, person) ?? {});
  const models = { ...health.general_models, ...own };
  const notes = health.retraining.filter((note) => isSameName(note.person, person));
  const tasks = new Set([...Object.keys(models), ...notes.map(({ task }) => task), ...(person === null ? [] : Object.keys(health.label_choices))]);
  const title = person ?? (health.people.length ? "Everyone else" : "Everyone");
  const blocks = [...tasks].sort().map((task) => taskBlock(person, task, entryOf(models, task), notes.find((note) => note.task === task)));
  return html(
    "section",
    { class: "card person", "data-key": person ?? "", "aria-label": title },
    html("div", { class: "card-top" }, html("h2", {}, title), person === health.person && html("span", { class: "light quiet", "data-tone": "good" }, health.paused ? "Chosen" : "Measured now")),
    blocks.length ? blocks : html("p", { class: "quiet" }, "No model runs, so breathing is measured without a state."),
  );
}

// An empty room under a label teaches nothing. Only a session of an earlier release does not say what was measured.
const measuredS = (span) => span.measured_s ?? span.labelled_s;

function taskBlock(person, task, model, note) {
  const fact = (name, ...content) => [html("dt", {}, name), html("dd", {}, content)];
  const spans = stored?.filter((span) => isSameName(span.person, person) && span.task === task && measuredS(span) > 0) ?? [];
  const spelling = (label) => spans.find((span) => isSameName(span.label, label)).label;
  const seconds = totals(spans.map((span) => ({ [spelling(span.label)]: measuredS(span) })));
  const labelled = legend(seconds.map(([label, totalS]) => [label, labelColour(view, task, label), totalS]));
  const canRevert = model?.retrained && isSameName(model.person, person);
  const revert = () => send("revert", { task, person });
  return html(
    "dl",
    { class: "story", "data-key": task },
    fact(`Model for ${task}`, html("strong", {}, modelName(model)), canRevert && html("button", { class: "small", onclick: revert }, "Go back to the one before")),
    model && fact("How good", quality(person, model, note)),
    (person !== null || labelled.length > 0) &&
      fact(`Labelled breathing, ${RECENT_DAYS} days`, labelled.length ? html("p", { class: "legend" }, labelled) : stored ? "None" : "Not known"),
    note && fact("Last training", html("p", { class: "light", "data-tone": OUTCOME_TONES.get(note.outcome) ?? "idle" }, decision(note, model)), html("p", {}, sentence(note.summary))),
    (person !== null || note?.advice) && fact("Next", html("p", {}, advice(note, spans)), person !== null && nextSteps(person)),
  );
}

// A better model is only offered to the device, which may not have taken it yet, or have gone back since.
function decision({ time, outcome, headline, candidate }, model) {
  const fate = candidate === model?.id ? ", and it runs now" : ", but it is not the one that runs";
  return `${headline}${outcome === "better" ? fate : ""} (${moment(time)})`;
}

function modelName(model) {
  if (!model) return "None";
  if (model.person !== null) return `${model.person}'s own`;
  return model.trained_on === "simulated" ? "The general one, trained on simulated people" : "The general one";
}

// A person's card shows only a score that was measured on that person.
function quality(person, model, note) {
  const whose = person === null ? "the labels that name nobody" : `${person}'s labels`;
  const noted = { [note?.current]: note?.current_score, [note?.candidate]: note?.candidate_score }[model.id] ?? null;
  if (noted !== null) return scores(noted, note.guess_score, `Balanced accuracy on ${whose}, in spans that it was not trained on.`);
  const isTheirs = isSameName(model.person, person) && model.trained_on !== "simulated";
  if (!isTheirs) return person === null ? "Not measured on anyone here." : "Not measured on this person.";
  if (model.score === null) return "Its file gives no score.";
  const caution = person === null ? " It may do far worse on anyone whose labels those were not." : "";
  return scores(model.score, model.guess_score, `Balanced accuracy on labels that were held out of its training.${caution}`);
}

function scores(score, guessScore, basis) {
  const bar = (name, share, tone) =>
    share !== null && html("p", { class: "score", "data-tone": tone }, html("span", {}, name), html("span", { class: "bar", "--share": percent(share) }), percent(share));
  return [bar("This model", score, "good"), bar("Guessing", guessScore, "idle"), html("p", { class: "quiet" }, basis)];
}

function advice(note, spans) {
  const hasUnseen = spans.some(({ to_time }) => !note || !to_time || Date.parse(to_time) > Date.parse(note.time));
  const next = note ? sentence(note.advice ?? "Go on correcting wrong states; each correction is a label") : TRAINING_ADVICE;
  return hasUnseen ? `${next} There are labels that no training has seen.` : next;
}

function nextSteps(person) {
  const { protocols, paused } = view.health;
  const protocol = protocols.includes(FIRST_PROTOCOL) ? FIRST_PROTOCOL : protocols[0];
  const record = () => startGuide(send("guide", { protocol, person }));
  return html(
    "p",
    { class: "corrections" },
    protocol && html("button", { class: "small", disabled: paused || isGuided(view), onclick: record }, `Record “${protocol}” as ${person}`),
    html("a", link({ view: "history", person, period: null, at: null }), "Label the past"),
  );
}
