// The buttons that correct a state, and those that take a change of labels back.

import { html } from "../dom.js";
import { send } from "../sending.js";
import { entryOf, sentenceCase } from "../words.js";

const canMend = ({ health, is_first_release }) => Boolean(health) && !is_first_release;

// One press says both that `label` was wrong and what was true.
export function corrections(view, task, label, correct) {
  if (!canMend(view)) return [];
  const known = entryOf(view.health.models, task)?.classes ?? entryOf(view.label_choices, task) ?? [];
  const others = known.filter((other) => other !== label);
  const button = (truth, text) =>
    html("button", { type: "button", class: "small", "data-key": truth, title: `Label it “${truth}”`, onclick: () => correct(truth) }, text);
  if (others.length < 2) return others.map((truth) => button(truth, "That was wrong"));
  return [html("span", { class: "quiet" }, "Wrong? It was"), others.map((truth) => button(truth, truth))];
}

export function undoAndRedo(view) {
  // Release 0.1.0 can undo, but does not say what.
  const undo = view.health && view.is_first_release ? "the newest label" : view.health?.undo;
  const row = (command, name, what) =>
    what &&
    html(
      "div",
      { class: "row" },
      html("p", { class: "quiet" }, sentenceCase(what)),
      html("button", { type: "button", class: "small", "aria-label": `${name} ${what}`, onclick: () => send(command, {}) }, name),
    );
  return [row("undo", "Undo", undo), row("redo", "Redo", view.health?.redo)];
}
