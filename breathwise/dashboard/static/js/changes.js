// The device's journal of changes to labels, baselines, models and the chosen person. Each can be taken back.

import { byId, html, update } from "./dom.js";
import { reversal } from "./sending.js";
import { dateAndTime, sentenceCase, spanOf } from "./words.js";

const N_ALWAYS_SHOWN = 3;

export function showChanges({ health }) {
  const rows = (health?.changes ?? []).toReversed().map(changeRow);
  byId("changes").hidden = !rows.length || !byId("coach").hidden;
  byId("changes-earlier").hidden = rows.length <= N_ALWAYS_SHOWN;
  update(byId("changes-newest"), rows.slice(0, N_ALWAYS_SHOWN));
  update(byId("changes-rest"), rows.slice(N_ALWAYS_SHOWN));
}

export function changeRow(change) {
  const { id, time, text, is_undone } = change;
  const facts = [is_undone && "Undone", `${is_undone ? "made" : "Made"} ${dateAndTime(time)}`, spanOf(change) && `covers ${spanOf(change)}`];
  return html(
    "li",
    { "data-key": id, class: is_undone && "undone" },
    html("div", {}, html("p", {}, sentenceCase(text)), html("p", { class: "quiet" }, facts.filter(Boolean).join(" · "))),
    reversal(change),
  );
}
