// The server's stream of changes, kept as one view. The view is empty while the server is not heard.

const SILENCE_LIMIT_MS = 5000;
const RETRY_MS = 1500;
const MAX_RECENT_POINTS = 720;

const emptyView = (server) => ({ server, broker: null, devices: [], recent: [] });

export class Feed {
  #onChange;
  #device = "";
  #isBrief = false;
  #source;
  #timer;
  #view;

  constructor(onChange) {
    this.#onChange = onChange;
    // Nobody looks at a hidden tab, so its device need not send diagnostics.
    document.addEventListener("visibilitychange", () => this.#restart());
  }

  // A brief feed does not ask the device for its waveform.
  follow(device, isBrief) {
    const isSameDevice = this.#view && device === this.#device;
    const isSameFeed = isSameDevice && isBrief === this.#isBrief;
    [this.#device, this.#isBrief] = [device, isBrief];
    if (!isSameDevice) return this.#restart();
    if (!isSameFeed) {
      this.#close();
      this.#open();
    }
    this.#show(this.#view);
  }

  #restart() {
    this.#close();
    if (!document.hidden) this.#open();
    this.#show(emptyView("connecting"));
  }

  #open() {
    this.#source = new EventSource(`events?${new URLSearchParams({ device: this.#device, ...(this.#isBrief && { brief: 1 }) })}`);
    this.#source.onmessage = ({ data }) => this.#merge(JSON.parse(data));
    this.#source.onerror = () => this.#lose(this.#source.readyState === EventSource.CLOSED ? "refusing" : "lost");
    this.#awaitHeartbeat();
  }

  #close() {
    clearTimeout(this.#timer);
    this.#source?.close();
  }

  #awaitHeartbeat() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#lose("lost"), SILENCE_LIMIT_MS);
  }

  #lose(server) {
    this.#close();
    this.#timer = setTimeout(() => this.#open(), RETRY_MS);
    this.#show(emptyView(server));
  }

  #merge({ more_recent: points = [], ...changes }) {
    this.#awaitHeartbeat();
    const view = { ...this.#view, ...changes, server: "connected" };
    if (points.length) view.recent = [...view.recent, ...points].slice(-MAX_RECENT_POINTS);
    this.#show(view);
  }

  #show(view) {
    this.#view = { ...view, name: this.#device, device: view.devices.find(({ name }) => name === this.#device) };
    this.#onChange(this.#view);
  }
}
