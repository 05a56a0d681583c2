// Who is measured. A name that was typed but not set is never passed over.

import { byId, options, setText, update } from "../dom.js";
import { onSubmit, refuse, send } from "../sending.js";
import { isSameName } from "../words.js";

const field = byId("person");
let current = null;
let isEdited = false;

const typed = () => field.value.trim() || null;
const isPending = () => isEdited && !isSameName(typed(), current);
export const intendedPerson = () => (isPending() ? typed() : current);
const nameOf = (person) => person ?? "nobody in particular";

field.addEventListener("input", () => {
  isEdited = true;
  showHint();
});
field.addEventListener("keydown", ({ key }) => key === "Escape" && settle());
onSubmit(byId("person-form"), () => sendWithName("person", {}));

export function showPerson({ health }) {
  if (!health) return;
  update(byId("people"), options(health.people));
  current = health.person;
  if (!isEdited) settle();
  showHint();
}

// For a command that can name its person: a typed name goes with it.
export async function forTypedPerson(command, fields) {
  if (isPending() && typed() !== null) return sendWithName(command, fields);
  return isPersonSettled() && send(command, fields);
}

// For the others, which are held back with a reason.
export function isPersonSettled() {
  if (isPending()) refuse(`the device still measures ${nameOf(current)}. Press Set to change to ${nameOf(typed())}.`);
  return !isPending();
}

async function sendWithName(command, fields) {
  const person = typed();
  const holds = command === "person" ? (health) => isSameName(health.person, person) : undefined;
  const result = await send(command, { ...fields, person }, { holds });
  if (result) isEdited = false;
  showHint();
  return result;
}

function settle() {
  isEdited = false;
  if (typed() !== current) field.value = current ?? "";
  showHint();
}

function showHint() {
  setText(byId("person-hint"), isPending() ? `Not set yet: the device still measures ${nameOf(current)}.` : "");
}
