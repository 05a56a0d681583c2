// The list of devices, the broker's light and the chosen device's heading.

import { linkTo } from "./address.js";
import { byId, html, setText, update } from "./dom.js";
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
  byId("pause").hidden = !view.name;
  setText(byId("device-name"), view.name || "Devices");
  setText(byId("device-summary"), describePerson(view.health ?? {}));
  byId("simulated-radar").hidden = !view.health?.sensor.simulated;
}

function describePerson({ person, paused }) {
  if (!person) return "";
  return paused ? `${person} is chosen` : `Measuring ${person}`;
}

function showList({ devices, name: chosen, broker }) {
  const entries = devices.map(({ name, condition, status, rate_bpm }) => {
    const { text, tone = "idle" } = broker.connected ? (CONDITIONS[condition] ?? describeStatus(status)) : { text: "Unknown" };
    // The tab and the period carry over to another device. Its people are others.
    const href = linkTo(name === chosen ? {} : { device: name, person: null });
    const link = html(
      "a",
      { class: "light", href, "data-tone": tone, "aria-current": name === chosen && "true" },
      html("span", { class: "name" }, name),
      html("span", { class: "quiet" }, rate_bpm === null ? text : `${decimals(rate_bpm, 1)}/min`),
    );
    return html("li", { "data-key": name }, link);
  });
  update(byId("devices"), entries);
}

function showBroker({ server, broker }) {
  const light = byId("broker");
  light.title = broker?.url ?? "";
  if (broker?.connected) setText(light, "Broker connected", "good");
  else if (broker?.outage) setText(light, "Broker lost", "bad");
  else if (broker || server === "connecting") setText(light, "Connecting", "idle");
  else setText(light, "Server lost", "bad");
}
