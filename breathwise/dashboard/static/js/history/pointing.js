// Reading values off the history chart and selecting a span on it, by mouse, touch or keyboard.

import { byId, html, setText, update } from "../dom.js";
import { scale } from "../plot.js";
import { MARKED_ACTIVITIES, largest, place, runsOf, totals } from "../timeline.js";
import { TIME_KINDS, decimals, duration, entryOf } from "../words.js";

const DRAG_PX = 5;
const PAGE_SLOTS = 12;

const [chart, overlay, readout] = ["history-chart", "history-overlay", "history-readout"].map(byId);

export class Pointer {
  #onSelect;
  #onEnter;
  #shown = null;
  #selection = null;
  // Indexes of slots: the one pointed at, and where a drag or a run of Shift and arrows began.
  #cursor = null;
  #anchor = null;
  #pressedAtPx = null;

  // `onSelect` gets a span or null, and whether the user has finished choosing it.
  // Only Enter may lead on to the editor: scrolling to it would bring its buttons under a finger.
  constructor(onSelect, onEnter) {
    [this.#onSelect, this.#onEnter] = [onSelect, onEnter];
    // A tap's click goes to whatever is under the finger by then, or to a button near it.
    chart.addEventListener("touchend", (event) => event.cancelable && event.preventDefault());
    chart.addEventListener("pointerdown", (event) => this.#press(event));
    chart.addEventListener("pointermove", (event) => this.#move(event));
    chart.addEventListener("pointerup", (event) => this.#release(event));
    chart.addEventListener("pointercancel", () => this.#leave());
    chart.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.#leave());
    chart.addEventListener("blur", () => this.#leave());
    chart.addEventListener("keydown", (event) => this.#type(event));
  }

  show(shown, selection) {
    [this.#shown, this.#selection] = [shown, selection];
    this.#draw();
  }

  get #slots() {
    return this.#shown?.slots ?? [];
  }

  #within(index) {
    return Math.max(0, Math.min(this.#slots.length - 1, index));
  }

  #timeAt({ clientX }) {
    const { left, right } = chart.getBoundingClientRect();
    return scale(left, right, this.#shown.from, this.#shown.to)(clientX);
  }

  #indexAt(event) {
    const time = this.#timeAt(event);
    return this.#within(this.#slots.findLastIndex(({ from }) => from <= time));
  }

  #press(event) {
    if (!this.#slots.length || event.button !== 0) return;
    chart.setPointerCapture(event.pointerId);
    [this.#pressedAtPx, this.#anchor] = [event.clientX, this.#indexAt(event)];
    this.#move(event);
  }

  #isDragging({ clientX }) {
    return this.#pressedAtPx !== null && Math.abs(clientX - this.#pressedAtPx) >= DRAG_PX;
  }

  #move(event) {
    if (!this.#slots.length) return;
    this.#cursor = this.#indexAt(event);
    if (this.#isDragging(event)) this.#onSelect(this.#swept(), false);
    this.#draw();
  }

  #release(event) {
    if (this.#pressedAtPx === null) return;
    const mark = document.elementFromPoint(event.clientX, event.clientY)?.closest(".mark")?.dataset;
    const label = this.#shown.labels.find(({ task, from }) => task === mark?.task && from === Number(mark.from));
    this.#onSelect(this.#isDragging(event) ? this.#swept() : (label ?? this.#stretch()), true);
    this.#pressedAtPx = this.#anchor = null;
  }

  #leave() {
    this.#cursor = this.#pressedAtPx = this.#anchor = null;
    this.#draw();
  }

  #type(event) {
    const all = this.#slots.length;
    const steps = entryOf({ ArrowLeft: -1, ArrowRight: 1, PageUp: -PAGE_SLOTS, PageDown: PAGE_SLOTS, Home: -all, End: all }, event.key);
    if (!all || event.altKey || !(steps || ["Enter", " ", "Escape"].includes(event.key))) return;
    event.preventDefault();
    this.#cursor = this.#within(this.#cursor ?? all - 1);
    if (steps) {
      this.#anchor = event.shiftKey ? (this.#anchor ?? this.#cursor) : null;
      this.#cursor = this.#within(this.#cursor + steps);
      if (event.shiftKey) this.#onSelect(this.#swept(), false);
    } else if (event.key === "Escape") this.#onSelect(null, false);
    else {
      this.#onSelect(this.#anchor === null ? this.#stretch() : this.#swept(), true);
      this.#onEnter();
    }
    this.#draw();
  }

  #swept() {
    const ends = [this.#anchor, this.#cursor].map((index) => this.#within(index));
    return { from: this.#slots[Math.min(...ends)].from, to: this.#slots[Math.max(...ends)].to };
  }

  // The slots around the cursor that mostly look like it.
  #stretch() {
    const { from: time } = this.#slots[this.#within(this.#cursor)];
    const look = ({ rate, states, activities, statuses }) => (rate === null ? largest(statuses) : JSON.stringify([activities, ...Object.values(states)].map(largest)));
    const run = runsOf(this.#slots, look).find(({ from, to }) => from <= time && time < to);
    return run ? { from: run.from, to: run.to } : null;
  }

  #draw() {
    const slot = this.#cursor === null ? undefined : this.#slots[this.#cursor];
    const box = (kind, { from, to }) => {
      const toX = (time) => Math.max(0, Math.min(100, scale(this.#shown.from, this.#shown.to, 0, 100)(time)));
      return html("div", { class: kind, ...place(toX(from), toX(to)) });
    };
    update(overlay, this.#shown && this.#selection && box("selected", this.#selection), slot && box("cursor", slot));
    setText(readout, slot ? describe(slot, this.#shown) : "");
  }
}

function describe({ from, to, level, rate, low, high, activities, states, statuses }, { clock, isLong, labels }) {
  const timed = ([name, seconds]) => `${name} ${duration(seconds)}`;
  return [
    clock.span(from, to, isLong),
    level !== null && `level ${decimals(level, 0)}`,
    rate !== null && `${decimals(rate, 1)}/min (${decimals(low, 0)} to ${decimals(high, 0)})`,
    ...totals([activities]).filter(([activity]) => MARKED_ACTIVITIES.includes(activity)).map(timed),
    ...totals(Object.values(states)).map(timed),
    ...totals([statuses]).filter(([status]) => status !== "breathing").map(([status, seconds]) => timed([TIME_KINDS.get(status), seconds])),
    ...new Set(labels.filter((span) => span.from < to && span.to > from).map(({ label }) => `labelled “${label}”`)),
  ].filter(Boolean).join(" · ");
}
