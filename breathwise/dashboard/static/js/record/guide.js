// Guided protocols. The device runs them; this shows its prompts and counts.

import { link } from "../address.js";
import { byId, html, options, setText, update } from "../dom.js";
import { onSubmit, send } from "../sending.js";
import { clock, describeStatus, duration, sentence } from "../words.js";
import { forTypedPerson } from "./person.js";

const MAX_BLOCKS = 100;

const [panel, protocolChoice] = ["guide", "protocol"].map(byId);
let wasStartedHere = false;

onSubmit(byId("protocol-form"), async () => {
  wasStartedHere = await forTypedPerson("guide", { protocol: protocolChoice.value });
});
byId("guide-stop").addEventListener("click", async () => {
  await send("guide", { protocol: null });
  panel.focus();
});

export const isGuided = ({ guide }) => ["checking", "running"].includes(guide?.phase);

export function showGuide({ guide, health }) {
  if (health) update(protocolChoice, options(health.protocols));
  panel.hidden = !guide;
  const problem = guide?.error ? sentence(guide.error) : "";
  setText(byId("guide-announcement"), guide ? `${guide.prompt} ${problem} ${guide.summary ?? ""}` : "");
  if (!guide) return;

  const isActive = isGuided({ guide });
  setText(byId("guide-title"), `${guide.protocol} · ${progressOf(guide)}`);
  setText(byId("guide-prompt"), guide.prompt);
  setText(byId("guide-problem"), problem);
  setText(byId("guide-kept"), guide.summary ? sentence(guide.summary) : keptSoFar(guide));
  setText(byId("guide-countdown"), isActive && guide.block_left_s !== null ? clock(guide.block_left_s) : "");
  const { text, tone } = describeStatus(guide.status);
  setText(byId("guide-signal"), `${text} · ${clock(guide.total_left_s)} left in all`, tone);
  byId("guide-signal").hidden = byId("guide-stop").hidden = !isActive;
  update(byId("guide-next"), guide.phase === "finished" && health?.retrainer === "idle" && html("a", link({ view: "models" }), "Train on it under “Models”"));
  update(byId("guide-blocks"), blocks(guide));

  // On a phone the prompts stand a long way above the button that starts them.
  if (wasStartedHere && isActive) {
    wasStartedHere = false;
    panel.focus();
  }
}

function keptSoFar({ kept_s }) {
  const kept = Object.values(kept_s).flatMap(Object.entries).map(([label, seconds]) => `${duration(seconds)} of “${label}”`);
  return kept.length ? `Kept so far: ${kept.join(", ")}.` : "";
}

function progressOf({ phase, block, n_blocks }) {
  if (phase === "running") return `step ${block} of ${n_blocks}`;
  return phase === "checking" ? "checking the signal" : phase;
}

function blocks({ block, n_blocks, phase }) {
  return Array.from({ length: Math.min(n_blocks, MAX_BLOCKS) }, (_, index) => {
    const isDone = phase === "finished" || index + 1 < block;
    return html("span", { class: isDone ? "done" : index + 1 === block ? "current" : "" });
  });
}
