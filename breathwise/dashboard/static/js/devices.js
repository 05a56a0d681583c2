// The list of devices, the broker's light and the chosen device's heading.

import { byId, html, rebuild, setText } from "./dom.js";
import { deviceLink } from "./sending.js";
import { decimals, describeStatus } from "./words.js";

const CONDITIONS = {
  offline: { text: "Offline", tone: "bad" },
  stale: { text: "Stale", tone: "bad" },
  waiting: { text: "Waiting", tone: "idle" },
};

export function showDevices(view) {
  showList(view);
  showBroker(view);
  document.title = view.name ? `${view.name} · Breathwise` : "Breathwise";
  byId("pause").hidden = byId("panels").hidden = !view.name;
  setText(byId("device-name"), view.name || "Devices");
  setText(byId("device-summary"), view.health?.person ? `Measuring ${view.health.person}` : "");
  byId("simulated-radar").hidden = !view.health?.sensor.simulated;
}

function showList({ devices, name: chosen, broker }) {
  const list = byId("devices");
  rebuild(list, devices.map(({ name }) => name), (names) => names.map((name) => entry(name, name === chosen)));
  list.querySelectorAll("a").forEach((link, index) => {
    const { condition, status, rate_bpm } = devices[index];
    const { text, tone } = broker.connected ? (CONDITIONS[condition] ?? describeStatus(status)) : { text: "Unknown" };
    link.dataset.tone = tone ?? "idle";
    setText(link.lastChild, rate_bpm === null ? text : `${decimals(rate_bpm, 1)}/min`);
  });
}

function entry(name, isChosen) {
  const attributes = { class: "light", href: deviceLink(name), ...(isChosen && { "aria-current": "page" }) };
  return html("li", {}, html("a", attributes, html("span", { class: "name" }, name), html("span", { class: "quiet" })));
}

function showBroker({ server, broker }) {
  const light = byId("broker");
  light.title = broker?.url ?? "";
  if (broker?.connected) setText(light, "Broker connected", "good");
  else if (broker?.outage) setText(light, "Broker lost", "bad");
  else if (broker || server === "connecting") setText(light, "Connecting", "idle");
  else setText(light, "Server lost", "bad");
}
