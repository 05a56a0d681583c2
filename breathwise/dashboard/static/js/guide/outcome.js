// What came of a protocol: an exercise's figures, the findings of a check, or what a recording changed.

import { link } from "../address.js";
import { say } from "../answer.js";
import { changeRow } from "../changes.js";
import { byId, html, setText, update } from "../dom.js";
import { decimals, percent, sentence } from "../words.js";

// `navigator.clipboard` is missing from a page that comes over plain HTTP.
byId("report-copy").addEventListener("click", () => {
  getSelection().selectAllChildren(byId("report-text"));
  if (document.execCommand("copy")) say("Copied the report.", "good");
  else say("The browser would not copy. The report is selected, for you to copy.", "bad");
});

export function showOutcome({ health }, { kind, phase, exercise, set_up, change }) {
  update(byId("guide-figures"), exercise && kind !== "check" && figures(exercise));
  update(byId("guide-findings"), set_up?.findings.map(finding));
  byId("report").hidden = !set_up;
  setText(byId("report-text"), set_up?.report ?? "");
  const journalled = change && health?.changes.find(({ id }) => id === change.id);
  update(byId("guide-change"), journalled && changeRow(journalled));
  const canTrain = kind === "recording" && phase === "finished" && health?.retrainer === "idle" && !journalled?.is_undone;
  update(byId("guide-next"), canTrain && html("a", link({ view: "models" }), "Train on it under “Models”"));
}

function figures({ followed, pace_bpm, rate_bpm, rate_before_bpm, rate_after_bpm, level_before, level_after }) {
  const figure = (name, value, note) => html("div", {}, html("dt", {}, name), html("dd", { class: "value" }, value), html("dd", { class: "quiet" }, note));
  const comparison = (name, before, after, digits) =>
    before !== null && after !== null && figure(name, `${decimals(before, digits)} → ${decimals(after, digits)}`, "before and after");
  return [
    followed !== null && figure("Followed", percent(followed), "of the paced time"),
    rate_bpm !== null && figure("Rate while paced", decimals(rate_bpm, 1), `the pace was ${pace_bpm}`),
    comparison("Rate", rate_before_bpm, rate_after_bpm, 1),
    comparison("Level", level_before, level_after, 0),
  ];
}

const finding = ({ passed, text }) =>
  html("li", { "data-tone": passed ? "good" : "bad" }, html("strong", {}, passed ? "Passed" : "Failed"), html("span", {}, sentence(text)));
