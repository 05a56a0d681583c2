// Commands go to the device that the page's address names.

import { setText } from "./dom.js";

const SUCCESS_SHOWN_MS = 10000;
const PATIENCE_MS = 20000;
const clearingTimers = new WeakMap();

export const deviceLink = (name) => `?${new URLSearchParams({ device: name })}`;

export const chosenDevice = () => new URLSearchParams(location.search).get("device") ?? "";

export const chooseDevice = (name) => history.replaceState(null, "", deviceLink(name));

// Shows the device's answer in `answer`, and returns whether it obeyed.
export async function send(command, fields, answer, success) {
  clearTimeout(clearingTimers.get(answer));
  setText(answer, "Waiting for the device…", "idle");
  const error = await post({ device: chosenDevice(), command, fields });
  clearTimeout(clearingTimers.get(answer));
  if (error) {
    setText(answer, `Failed: ${error}`, "bad");
    return false;
  }
  setText(answer, success, "good");
  clearingTimers.set(answer, setTimeout(() => setText(answer, ""), SUCCESS_SHOWN_MS));
  return true;
}

async function post(press) {
  try {
    const response = await fetch("command", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(press),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    return (await response.json()).error;
  } catch {
    return "the dashboard's server did not answer";
  }
}

export function onSubmit(form, act) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    act();
  });
}
