import { showBreathing } from "./breathing.js";
import { showControls } from "./controls.js";
import { showDevices } from "./devices.js";
import { showFacts } from "./facts.js";
import { Feed } from "./feed.js";
import { showGuide } from "./guide.js";
import { showHistory } from "./history.js";
import { showLabels } from "./labels.js";
import { showNotice } from "./notice.js";
import { showRhythm } from "./rhythm.js";
import { chosenDevice, chooseDevice } from "./sending.js";
import { showTasks } from "./tasks.js";
import { showWaveform } from "./waveform.js";

const PANELS = [
  showNotice, showDevices, showBreathing, showWaveform, showTasks, showRhythm,
  showHistory, showControls, showLabels, showGuide, showFacts,
];

const feed = new Feed((view) => {
  if (!view.name && view.devices.length) {
    chooseDevice((view.devices.find(({ condition }) => condition !== "offline") ?? view.devices[0]).name);
    feed.follow(chosenDevice());
    return;
  }
  for (const show of PANELS) {
    // A panel that fails must not leave old values standing in the others.
    try {
      show(view);
    } catch (error) {
      reportError(error);
    }
  }
});

feed.follow(chosenDevice());
