// Guided protocols. The device runs them; this shows its prompts and counts.

import { byId, html, rebuild, setText } from "./dom.js";
import { onSubmit, send } from "./sending.js";
import { clock, describeStatus, sentenceCase } from "./words.js";

const MAX_BLOCKS = 100;

const [panel, protocolChoice, answer] = ["guide", "protocol", "protocol-answer"].map(byId);
let wasStartedHere = false;

onSubmit(byId("protocol-form"), async () => {
  wasStartedHere = await send("guide", { protocol: protocolChoice.value }, answer, "The protocol has started.");
});
byId("guide-stop").addEventListener("click", async () => {
  await send("guide", { protocol: null }, answer, "The protocol was stopped.");
  (answer.dataset.tone === "bad" ? protocolChoice : panel).focus();
});

export function showGuide({ guide, health }) {
  if (health) rebuild(protocolChoice, health.protocols, (names) => names.map((name) => new Option(name, name)));
  panel.hidden = !guide;
  const problem = guide?.error ? `${sentenceCase(guide.error)}.` : "";
  setText(byId("guide-announcement"), guide ? `${guide.prompt} ${problem}` : "");
  if (!guide) return;

  const isActive = ["checking", "running"].includes(guide.phase);
  setText(byId("guide-title"), `${guide.protocol} · ${progressOf(guide)}`);
  setText(byId("guide-prompt"), guide.prompt);
  setText(byId("guide-problem"), problem);
  byId("guide-problem").hidden = !problem;
  setText(byId("guide-countdown"), isActive && guide.block_left_s !== null ? clock(guide.block_left_s) : "");
  const { text, tone } = describeStatus(guide.status);
  setText(byId("guide-signal"), `${text} · ${clock(guide.total_left_s)} left in all`, tone);
  byId("guide-signal").hidden = byId("guide-stop").hidden = !isActive;
  rebuild(byId("guide-blocks"), [guide.block, guide.n_blocks, guide.phase], () => blocks(guide));

  // On a phone the prompts stand a long way above the button that starts them.
  if (wasStartedHere && isActive) {
    wasStartedHere = false;
    panel.focus();
  }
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
