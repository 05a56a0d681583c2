// Says plainly which link in the chain from radar to browser is missing.

import { byId, setText } from "./dom.js";
import { duration, sentenceCase } from "./words.js";

const RADAR_ADVICE = new Map([
  ["unplugged", "Its port cannot be opened. Check the cable; the daemon reconnects by itself."],
  ["silent", "It sends nothing. Check its power and wiring."],
  ["babbling", "It sends bytes that cannot be decoded. “breathwise probe” finds the right settings."],
  ["no_waveform", "It answers, but sends no waveform. Some modules need a person within 1.5 m."],
]);

export function showNotice(view) {
  const [tone, title, detail] = serverNotice(view) ?? deviceNotice(view) ?? [];
  const notice = byId("notice");
  notice.hidden = !title;
  notice.dataset.tone = tone ?? "idle";
  setText(byId("notice-title"), title ?? "");
  setText(byId("notice-detail"), detail ?? "");
  setText(byId("announcement"), title ?? "");
}

function serverNotice({ server, broker }) {
  if (server === "lost") {
    return ["bad", "The dashboard's server is lost", "Check that “breathwise dashboard” still runs. This page keeps trying."];
  }
  if (server === "refusing") {
    return ["bad", "The dashboard's server turns this page away", "Reload it to sign in again, or close it in other browsers."];
  }
  if (broker?.outage) return ["bad", "The broker is lost", `${broker.outage}. The dashboard keeps trying.`];
  if (broker && !broker.connected) return ["idle", "Connecting to the broker", broker.url];
  return null;
}

function deviceNotice({ broker, name, device, health, reading, silent_s }) {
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
  if (health?.paused) return ["idle", "Paused", "Nothing is measured or logged until you resume."];
  if (reading?.status === "sensor_lost") {
    return ["bad", "The radar is lost", RADAR_ADVICE.get(health?.sensor.condition) ?? "The daemon runs, but gets no samples."];
  }
  return null;
}
