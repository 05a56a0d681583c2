// The buttons that start a breathing exercise, the check of the set-up and a guided recording.

import { byId, options, update } from "../dom.js";
import { dismiss, isDismissed } from "../notice.js";
import { forTypedPerson, intendedPerson, isPersonSettled } from "../record/person.js";
import { onSubmit, send } from "../sending.js";
import { isGuided, startGuide } from "./guide.js";

const [protocolChoice, whoseDialog] = ["protocol", "whose"].map(byId);
let view;

onSubmit(byId("breathe-form"), () => {
  const fields = { rate_bpm: Number(byId("breathe-rate").value), for_s: 60 * Number(byId("breathe-minutes").value) };
  if (isPersonSettled()) startGuide(send("breathe", fields));
});

for (const id of ["check", "check-offered"]) byId(id).addEventListener("click", () => startGuide(send("check", {})));
byId("check-declined").addEventListener("click", () => {
  dismiss(offerKey());
  showStarting(view);
});

// A recording of nobody in particular trains everyone's model, so that must be meant.
onSubmit(byId("protocol-form"), () => {
  if (intendedPerson() === null && view.health.person === null) whoseDialog.showModal();
  else startGuide(forTypedPerson("guide", { protocol: protocolChoice.value }));
});
onSubmit(byId("whose-form"), () => record({ person: byId("whose-name").value }));
byId("whose-everyone").addEventListener("click", () => record({}));
byId("whose-cancel").addEventListener("click", () => whoseDialog.close());

function record(whose) {
  whoseDialog.close();
  startGuide(send("guide", { protocol: protocolChoice.value, ...whose }));
}

const offerKey = () => `${view.name} set-up check`;

export function showStarting(newest) {
  view = newest;
  const { health } = view;
  if (health) update(protocolChoice, options(health.protocols));
  const canStart = Boolean(health) && !health.paused && !isGuided(view);
  for (const id of ["breathe-start", "protocol-start", "check"]) byId(id).disabled = !canStart;
  byId("check-offer").hidden = !canStart || health.is_set_up_checked || isDismissed(offerKey());
}
