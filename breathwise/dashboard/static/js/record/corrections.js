// The buttons that correct a state.

import { html } from "../dom.js";
import { entryOf, isSameName } from "../words.js";

// One press says both that `label` was wrong and what was true.
export function corrections(view, task, label, correct) {
  if (!view.health) return [];
  const known = entryOf(view.health.models, task)?.classes ?? entryOf(view.label_choices, task) ?? [];
  const others = known.filter((other) => !isSameName(other, label));
  const button = (truth, text) =>
    html("button", { type: "button", class: "small", "data-key": truth, title: `Label it “${truth}”`, onclick: () => correct(truth) }, text);
  if (others.length < 2) return others.map((truth) => button(truth, "That was wrong"));
  return [html("span", { class: "quiet" }, "Wrong? It was"), others.map((truth) => button(truth, truth))];
}
