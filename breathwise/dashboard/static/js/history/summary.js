// The summary's cards. The device words them, so that `breathwise history` says the same.

import { html, svg } from "../dom.js";
import { horizontalLine, labelBelow, labelLeft } from "../plot.js";
import { legend } from "../timeline.js";
import { entryOf, percent } from "../words.js";

const SHARE_AXES = [0.1, 0.2, 0.5, 1];
const STRESS_COLOUR = "var(--colour-1)";

export function figures(list, colourOf) {
  return list.map(({ name, value, unit, note, state }) =>
    html(
      "div",
      { class: "figure" },
      html("dt", {}, state ? html("span", { class: "light", "--tone": colourOf(...state) }, name) : name),
      html("dd", { class: "value" }, value, unit && html("small", {}, ` ${unit}`)),
      html("dd", { class: "quiet" }, note),
    ),
  );
}

export const sleepGroups = ({ words }) =>
  words.sleep.map((group) => html("div", {}, html("h2", {}, group.title), html("dl", { class: "figures" }, figures(group.figures))));

export function cautions({ words, total, clock, from, zone }, health) {
  const isSimulated = Object.keys(total.states).some((task) => entryOf(health?.models, task)?.trained_on === "simulated");
  const isElsewhere = clock.offsetS(from) !== -60 * new Date(1000 * from).getTimezoneOffset();
  return [
    isSimulated && "The model that runs now was trained on simulated people.",
    ...words.notes,
    isElsewhere && `Times are the device's${zone ? `, in ${zone}` : ""}.`,
  ].filter(Boolean);
}

// A bar for each hour of the clock, and a stroke at what is usual then.
export function stressByHour(hours) {
  const highest = Math.max(...hours.flatMap((each) => [each.stressed_share, each.usual_share]));
  const top = SHARE_AXES.find((share) => share >= highest);
  const [toX, toY] = [(hour) => (100 * hour) / 24, (share) => 100 - (100 * share) / top];
  const bars = hours.map(({ hour, stressed_share: share, usual_share: usual, n_days, n_stressed_days }) => {
    const [left, right] = [toX(hour + 0.12), toX(hour + 0.88)];
    const wide = { x: `${left}%`, width: `${right - left}%` };
    return [
      share !== null &&
        svg(
          "g",
          {},
          svg("title", {}, `${hour}:00 · ${percent(share)} stressed · on ${n_stressed_days} of ${n_days} days`),
          svg("rect", { class: "measured-hour", ...wide, y: 0, height: "100%" }),
          svg("rect", { class: "stressed-hour", "--tone": STRESS_COLOUR, ...wide, y: `${toY(share)}%`, height: `${100 - toY(share)}%` }),
        ),
      usual > 0 && svg("line", { class: "usual-hour", x1: `${left}%`, x2: `${right}%`, y1: `${toY(usual)}%`, y2: `${toY(usual)}%` }),
    ];
  });
  const axes = [
    [0, top / 2, top].map((share) => [horizontalLine(toY(share)), labelLeft(toY(share), percent(share))]),
    [0, 6, 12, 18, 24].map((hour) => labelBelow(toX(hour), `${String(hour).padStart(2, "0")}:00`)),
  ];
  const hasUsual = hours.some(({ usual_share }) => usual_share > 0);
  return [
    html("figure", { class: "chart" }, svg("svg", {}, axes, bars)),
    html("p", { class: "legend" }, legend([["this period", STRESS_COLOUR], hasUsual && ["usual", "var(--ink)"], ["hours with quiet time", "var(--rule)"]].filter(Boolean))),
  ];
}
