// The rate, the status, and the signal's quality with what would improve it.

import { byId, setText } from "../dom.js";
import { UNKNOWN, decimals, describeStatus, percent } from "../words.js";
import { occupation } from "./tasks.js";

const GRADES = [
  { from: 0.6, word: "Good", tone: "good", hint: "The radar is well placed." },
  { from: 0.35, word: "Fair", tone: "warning", hint: "Uneven breathing does this; if it lasts, aim at the chest." },
  { from: -Infinity, word: "Weak", tone: "bad", hint: "Move the radar closer, at chest height, away from fans." },
];

export function showBreathing({ reading, device }) {
  const absent = { text: ["waiting", "live"].includes(device?.condition) ? "Waiting for a reading" : "No reading", tone: "idle" };
  const { text, tone } = device?.status ? describeStatus(device.status) : absent;
  setText(byId("status"), [text, occupation(reading)].filter(Boolean).join(" · "), tone);
  setText(byId("rate"), decimals(reading?.rate_bpm, 1), reading?.rate_bpm ? "good" : "idle");
  showQuality(reading?.quality ?? null, reading?.status);
}

function showQuality(quality, status) {
  const grade = quality === null ? null : GRADES.find(({ from }) => quality >= from);
  const bar = byId("quality-bar");
  bar.dataset.tone = grade?.tone ?? "idle";
  bar.style.setProperty("--share", percent(quality ?? 0));
  setText(byId("quality"), grade ? `${grade.word}, ${decimals(quality, 2)}` : UNKNOWN);
  setText(byId("hint"), describeStatus(status).advice || (grade?.hint ?? ""));
}
