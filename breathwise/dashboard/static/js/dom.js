// Building the page from nodes, never from markup, so that text from the network stays text.

export const byId = (id) => document.getElementById(id);

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Names that start with `--` are CSS properties; the page's policy forbids `style` attributes.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

// Writing the same text again would make a screen reader repeat it.
export function setText(element, text, tone) {
  if (element.textContent !== text) element.textContent = text;
  if (tone && element.dataset.tone !== tone) element.dataset.tone = tone;
}

const builtFrom = new WeakMap();

// Rebuilds the children only when `source` has changed, which keeps focus, selections and open lists.
export function rebuild(element, source, build) {
  const key = JSON.stringify(source);
  if (builtFrom.get(element) === key) return;
  builtFrom.set(element, key);
  element.replaceChildren(...build(source).flat().filter(Boolean));
}
