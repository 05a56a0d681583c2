// Pieces of charts. Places are percentages of the plot area, so nothing is redrawn when it is resized.

import { svg } from "./dom.js";

export const scale = (from, to, low, high) => (value) => low + ((value - from) / (to - from || 1)) * (high - low);

export const pathThrough = (points) => `M${points.map(([x, y]) => `${x.toFixed(2)} ${y.toFixed(2)}`).join("L")}`;

// Each run of points is drawn apart from the others, so that a gap shows as one.
export function curves(runs) {
  const areas = runs.map((run) => `${pathThrough(run)}V100H${run[0][0].toFixed(2)}Z`);
  return svg(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
    svg("path", { class: "area", d: areas.join("") }),
    svg("path", { class: "line", d: runs.map(pathThrough).join("") }),
  );
}

export const verticalLine = (x, kind = "grid") => svg("line", { class: kind, x1: `${x}%`, x2: `${x}%`, y1: 0, y2: "100%" });

export const horizontalLine = (y) => svg("line", { class: "grid", x1: 0, x2: "100%", y1: `${y}%`, y2: `${y}%` });

export function labelBelow(x, text) {
  const anchor = x < 1 ? "start" : x > 99 ? "end" : "middle";
  return svg("text", { x: `${x}%`, y: "100%", dy: "1.4em", "text-anchor": anchor }, text);
}

export const labelLeft = (y, text) => svg("text", { x: -8, y: `${y}%`, dy: "0.35em", "text-anchor": "end" }, text);

export const emptyNote = (text) => svg("text", { class: "empty", x: "50%", y: "50%", "text-anchor": "middle" }, text);

// Puts a line through the points, and a dot at its end.
export function drawTrace(path, tip, points) {
  path.setAttribute("d", points.length ? pathThrough(points) : "");
  const [x, y] = points.at(-1) ?? [0, 0];
  tip.setAttribute("cx", `${x}%`);
  tip.setAttribute("cy", `${y}%`);
  tip.setAttribute("visibility", points.length ? "visible" : "hidden");
}
