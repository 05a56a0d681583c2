// Says plainly which link in the chain from radar to browser is missing, and what else the device reports.

import { byId, html, setText, update } from "./dom.js";
import { describeStatus, duration, moment, sentence, sentenceCase, withQuotes } from "./words.js";

const RADAR_PROBLEMS = ["radar", "radar_clock"];
const DISMISSED = "breathwise-dismissed";
const MAX_DISMISSED = 50;

// This browser remembers what was dismissed in it.
const dismissed = () => JSON.parse(localStorage.getItem(DISMISSED) ?? "[]");

export const isDismissed = (key) => dismissed().includes(key);

export const dismiss = (key) => localStorage.setItem(DISMISSED, JSON.stringify([...dismissed(), key].slice(-MAX_DISMISSED)));

export function showNotice(view) {
  showReports(view);
  const [tone, title, detail] = serverNotice(view) ?? deviceNotice(view) ?? [];
  const notice = byId("notice");
  notice.hidden = !title;
  notice.dataset.tone = tone ?? "idle";
  setText(byId("notice-title"), title ?? "");
  setText(byId("notice-detail"), detail ?? "");
  setText(byId("announcement"), title ?? "");
}

function showReports(view) {
  const { problems = {}, notices = [] } = view.health ?? {};
  const keyOf = ({ time, text }) => `${view.name} ${time} ${text}`;
  const dismissal = (notice) => () => {
    dismiss(keyOf(notice));
    showReports(view);
  };
  const report = (key, tone, ...content) => html("li", { class: "notice", "data-key": key, "data-tone": tone }, content);
  update(
    byId("reports"),
    Object.entries(problems)
      .filter(([kind]) => !RADAR_PROBLEMS.includes(kind) || view.device?.status !== "sensor_lost")
      .map(([kind, text]) => report(kind, "warning", html("p", {}, sentence(text)))),
    notices
      .filter((notice) => !isDismissed(keyOf(notice)))
      .map((notice) =>
        report(
          keyOf(notice),
          "idle",
          html("p", {}, html("span", { class: "quiet" }, `${moment(notice.time)} `), sentence(notice.text)),
          html("button", { class: "small", onclick: dismissal(notice) }, "Dismiss"),
        ),
      ),
  );
}

function serverNotice({ server, broker }) {
  if (server === "lost") {
    return ["bad", "The dashboard's server is lost", "Check that “breathwise dashboard” still runs. This page keeps trying."];
  }
  if (server === "refusing") {
    return ["bad", "The dashboard's server turns this page away", "Reload it to sign in again, or close it in other browsers."];
  }
  if (broker?.outage) return ["bad", "The broker is lost", `${withQuotes(broker.outage)}. The dashboard keeps trying.`];
  if (broker?.refusal) return ["bad", "The broker holds messages back", sentence(broker.refusal)];
  if (broker && !broker.connected) return ["idle", "Connecting to the broker", broker.url];
  return null;
}

function deviceNotice({ broker, name, device, health, silent_s }) {
  if (!broker) return null;
  if (!name) return ["idle", "No devices yet", `One appears here as soon as “breathwise run” connects to ${broker.url}.`];
  if (!device) return ["warning", "No such device", `${broker.url} has not heard of “${name}”.`];
  const silence = silent_s === null ? "no reading has come" : `the last reading came ${duration(silent_s)} ago`;
  if (device.condition === "offline") {
    return ["bad", "The device is offline", `Its daemon has stopped or cannot reach the broker; ${silence}.`];
  }
  if (device.condition === "stale") {
    return ["bad", "The data is stale", `${sentenceCase(silence)}. The device may have lost its power or its network.`];
  }
  const { tone, text, advice } = describeStatus(device.status);
  if (device.status === "paused") return [tone, text, advice];
  if (device.status === "sensor_lost") {
    const told = RADAR_PROBLEMS.flatMap((kind) => health?.problems[kind] ?? []).join(" ");
    return [tone, text, sentence(told || advice)];
  }
  return null;
}
