// Labelling a selected span, the stored labels, and the episodes that can be called wrong.

import { link } from "../address.js";
import { byId, html, options, setText, update } from "../dom.js";
import { corrections } from "../record/corrections.js";
import { onSubmit, refuse, send } from "../sending.js";
import { duration, entryOf, isSameName, sum } from "../words.js";
import { SHOWN_AHEAD_S, instant, isoOf } from "./clock.js";
import { loadLabels, whose } from "./loading.js";
import { PERIODS } from "./periods.js";
import { Pointer } from "./pointing.js";

const N_LONGEST = 3;
const DEFAULT_SPAN_S = 300;
const ROUNDING_S = 0.001;

const [editor, fromField, toField, taskChoice] = ["mend", "mend-from", "mend-to", "mend-task"].map(byId);
const pointer = new Pointer(select, bringEditorIntoView);
// The states whose every episode is listed.
const unfolded = new Set();
let shown;
let view;
// An end is NaN while its field is empty. `logged` is the signal that is stored of it, once the device has said.
let selection = null;

for (const [field, end] of [[fromField, "from"], [toField, "to"]]) {
  field.addEventListener("input", () => {
    const time = field.value ? shown.clock.instantOf(field.value, selection[end] || shown.from) : NaN;
    selection = { from: selection.from, to: selection.to, [end]: time };
    askWhatIsLogged(selection);
    draw();
  });
}
taskChoice.addEventListener("change", draw);
onSubmit(editor, async () => {
  if (await labelSelection(byId("mend-other").value.trim())) byId("mend-other").value = "";
});
byId("mend-remove").addEventListener("click", () => labelSelection(null));
byId("mend-close").addEventListener("click", close);
editor.addEventListener("keydown", ({ key }) => key === "Escape" && close());
byId("mend-open").addEventListener("click", () => {
  const to = 60 * Math.floor(Math.min(shown.to, shown.clock.now()) / 60);
  if (!selection) select({ from: to - DEFAULT_SPAN_S, to }, true);
  bringEditorIntoView();
});

export function showMending(newShown, newView) {
  if (newShown.key !== shown?.key) {
    selection = null;
    unfolded.clear();
  }
  [shown, view] = [newShown, newView];
  draw();
}

function select(span, isFinal) {
  selection = span && { from: span.from, to: span.to };
  if (span) [fromField.value, toField.value] = [span.from, span.to].map((time) => shown.clock.wall(time + SHOWN_AHEAD_S));
  if (span?.task) taskChoice.value = span.task;
  if (span && isFinal) askWhatIsLogged(selection);
  draw();
}

// The fields can name any day, so the period's own list of stored signal would not do.
async function askWhatIsLogged(span) {
  if (!(span.to > span.from)) return;
  const { logged, isWhole } = await loadLabels({ ...span, person: shown.person });
  if (isWhole) span.logged = logged;
  draw();
}

function bringEditorIntoView() {
  editor.focus({ preventScroll: true });
  editor.scrollIntoView({ block: "nearest" });
}

function close() {
  select(null);
  byId("history-chart").focus();
}

function labelSelection(label) {
  const fault = faultOf(selection);
  return fault ? refuse(fault) : relabel(selection, { task: taskChoice.value, label });
}

function faultOf({ from, to }) {
  if (Number.isNaN(from + to)) return "fill in both From and To.";
  return to > from ? null : "the span must end after it starts.";
}

function relabel({ from, to }, fields) {
  if (!shown.isCurrent) return refuse("the page is still loading another period.");
  // The ends of a stored label come rounded, and its first and last sample must not be left behind.
  const margin = (time) => (shown.labels.some((stored) => [stored.from, stored.to].includes(time)) ? ROUNDING_S : 0);
  return send("relabel", { from_time: isoOf(from - margin(from)), to_time: isoOf(to + margin(to)), ...fields, ...whose(shown.person) });
}

const overlapS = (spans, { from, to }) => sum(spans.map((span) => Math.max(0, Math.min(to, span.to) - Math.max(from, span.from))));

function draw() {
  pointer.show(shown, selection && !faultOf(selection) && selection);
  editor.hidden = !selection;
  byId("mend-controls").disabled = byId("mend-open").disabled = !view.health;
  setText(byId("mend-open"), selection ? "Label the selection" : "Label a span");
  update(taskChoice, options([...new Set([...Object.keys(view.label_choices ?? {}), ...shown.labels.map(({ task }) => task)])].sort()));
  byId("mend-task-field").hidden = taskChoice.length < 2;
  if (selection) drawEditor();
  update(byId("episodes"), episodes());
  update(byId("stored-labels"), storedLabels());
}

function drawEditor() {
  const { clock, period, isLong, person } = shown;
  const { from, to, logged } = selection;
  const isSpan = !faultOf(selection);
  const needsDate = isLong || from < shown.from || to > shown.to;
  setText(byId("mend-title"), isSpan ? `${person ?? "Nobody in particular"} · ${clock.span(from, to, needsDate)} · ${duration(to - from)}` : "No span");
  const loggedS = logged ? overlapS(logged, selection) : Infinity;
  const shortfall = loggedS > 0 ? `The signal of only ${duration(loggedS)} of this is stored.` : "The device stores no signal of this span, so it cannot be labelled.";
  setText(byId("mend-shortfall"), loggedS < 0.9 * (to - from) ? shortfall : "");
  const button = (label) => html("button", { type: "button", "data-key": label, onclick: () => labelSelection(label) }, label);
  update(byId("mend-choices"), (entryOf(view.label_choices, taskChoice.value) ?? []).map(button));
  const closer = isSpan && PERIODS.get(period.closer);
  update(byId("mend-closer"), closer && html("a", link({ period: period.closer, at: closer.around((from + to) / 2, clock) }), `Open this ${period.closer}`));
}

const nameOf = ({ task, label }) => (Object.keys(view.label_choices ?? {}).length > 1 ? `${task}: ${label}` : label);

function entry(span, note, ...actions) {
  const { task, label, from, to } = span;
  const when = shown.clock.span(from, to, shown.isLong);
  const onclick = () => {
    select(span, true);
    bringEditorIntoView();
  };
  return html(
    "li",
    { "data-key": `${task} ${from}` },
    html("span", { class: "light", "--tone": shown.colourOf(task, label) }, nameOf(span)),
    html("button", { class: "plain", "aria-label": `Select ${when}`, onclick }, when),
    html("span", { class: "quiet length" }, note),
    html("span", { class: "corrections", tabindex: -1 }, actions),
  );
}

const remark = (content, key) => html("li", { class: "quiet nothing", "data-key": key }, content);

// Each state's longest, or all of them in order of time. The states keep their order, with stressed before calm.
function episodes() {
  const { episodes: all, n_episodes_left_out: nLeftOut } = shown.summary;
  const states = Object.entries(shown.total.states).flatMap(([task, seconds]) => Object.keys(seconds).toSorted().toReversed().map((label) => ({ task, label })));
  const lists = states.map((state) => {
    const key = JSON.stringify(state);
    const own = all.filter(({ task, label }) => task === state.task && label === state.label);
    const listed = unfolded.has(key) ? own.toSorted((one, other) => instant(one.start) - instant(other.start)) : own.slice(0, N_LONGEST);
    const onclick = () => {
      if (!unfolded.delete(key)) unfolded.add(key);
      draw();
    };
    const text = unfolded.has(key) ? `Show only the longest “${nameOf(state)}”` : `Show all ${own.length} “${nameOf(state)}”`;
    return [listed.map(episode), own.length > N_LONGEST && remark(html("button", { class: "small", "aria-expanded": String(unfolded.has(key)), onclick }, text), key)];
  });
  if (!all.length) return remark("No state was known in this period.");
  return [lists, nLeftOut > 0 && remark(`The ${nLeftOut} shortest are left out; choose a shorter period to see them.`)];
}

function episode({ task, label, start, end, duration_s }) {
  const span = { task, label, from: instant(start), to: instant(end) };
  const others = shown.labels.filter((stored) => stored.task === task && !isSameName(stored.label, label));
  const isCorrected = overlapS(others, span) > (span.to - span.from) / 2;
  const isGone = shown.logged && shown.isWhole && overlapS(shown.logged, span) === 0;
  const why = isCorrected ? "corrected" : isGone && "signal not stored";
  const correct = (truth) => relabel(span, { task, label: truth, is_correction: true });
  return entry(span, duration(duration_s), why ? html("span", { class: "quiet" }, why) : shown.logged && corrections(view, task, label, correct));
}

function storedLabels() {
  if (shown.error) return remark(`The labels cannot be listed: ${shown.error}`);
  const entries = shown.labels.toReversed().map((span) => {
    const { task, label, from, to, labelled_s, measured_s } = span;
    const onclick = () => relabel(span, { task, label: null });
    const attributes = { class: "small", disabled: !view.health, "aria-label": `Remove “${label}” from ${shown.clock.span(from, to, shown.isLong)}`, onclick };
    const length = (measured_s ?? labelled_s) < 0.9 * labelled_s ? `${duration(measured_s)} measured` : duration(labelled_s);
    return entry(span, length, span.to_time ? html("button", attributes, "Remove") : html("span", { class: "quiet" }, "running"));
  });
  if (!shown.isWhole) entries.push(remark("Older ones are left out; choose a shorter period to see them."));
  return entries.length ? entries : shown.logged && remark("None in this period. Select a span on the chart to add one.");
}
