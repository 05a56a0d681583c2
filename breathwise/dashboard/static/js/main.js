import { address, chosenDevice, go, link, onAddressChange } from "./address.js";
import { withdrawOutdatedAnswer } from "./answer.js";
import { showChanges } from "./changes.js";
import { showDevices } from "./devices.js";
import { byId, html, keepFocus, update } from "./dom.js";
import { Feed } from "./feed.js";
import { isCoached, showGuide } from "./guide/guide.js";
import { showStarting } from "./guide/starting.js";
import { showHistory } from "./history/history.js";
import { showModels } from "./models.js";
import { showNotice } from "./notice.js";
import { showBreathing } from "./now/breathing.js";
import { showFacts } from "./now/facts.js";
import { showRecent } from "./now/recent.js";
import { showRhythm } from "./now/rhythm.js";
import { showTasks } from "./now/tasks.js";
import { showWaveform } from "./now/waveform.js";
import { showControls } from "./record/controls.js";
import { showLabels } from "./record/labels.js";
import { showPerson } from "./record/person.js";
import { noteServerClock } from "./sending.js";

const EVERYWHERE = [noteServerClock, withdrawOutdatedAnswer, showTabs, showNotice, showDevices, showControls, showGuide, showChanges];
const TABS = new Map([
  ["now", { title: "Now", panels: [showBreathing, showWaveform, showTasks, showRhythm, showRecent, showPerson, showLabels, showStarting, showFacts] }],
  ["history", { title: "History", panels: [showHistory] }],
  ["models", { title: "Models", panels: [showModels] }],
]);

const chosenTab = () => (TABS.has(address().view) ? address().view : "now");

// The pacer shows the live breath itself, and is calmer to follow without the Now tab below it.
function showTabs(view) {
  const { name } = view;
  const links = [...TABS].map(([tab, { title }]) => {
    byId(`${tab}-tab`).hidden = !name || tab !== chosenTab() || (tab === "now" && isCoached(view));
    // The History tab opens on whoever is measured then.
    const changes = { view: tab === "now" ? null : tab, ...(tab !== chosenTab() && { person: null }) };
    return html("a", { ...link(changes), "aria-current": tab === chosenTab() && "page" }, title);
  });
  update(byId("tabs"), name && links);
}

const feed = new Feed((view) => {
  if (!view.name && view.devices.length) {
    go({ device: (view.devices.find(({ condition }) => condition !== "offline") ?? view.devices[0]).name }, { replace: true });
    return;
  }
  for (const show of [...EVERYWHERE, ...TABS.get(chosenTab()).panels]) {
    // A panel that fails must not leave old values standing in the others.
    try {
      show(view);
    } catch (error) {
      reportError(error);
    }
  }
});

const follow = () => feed.follow(chosenDevice(), chosenTab() !== "now");
keepFocus();
onAddressChange(follow);
follow();
