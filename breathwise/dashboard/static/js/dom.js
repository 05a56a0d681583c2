// Building the page from nodes, never from markup, so that text from the network stays text.

export const byId = (id) => document.getElementById(id);

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const present = (children) => children.flat(Infinity).filter(Boolean);

// Names that start with `--` are CSS properties; the page's policy forbids `style` attributes.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === false) continue;
    if (name === "onclick") element.onclick = value;
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

export const options = (names) => names.map((name) => html("option", { value: name, "data-key": name }, name));

// Tells whether any of its arguments is another than at the last call, for drawings that are too much work to repeat.
export function changeDetector() {
  let last = [];
  return (...sources) => {
    const hasChanged = sources.some((source, index) => source !== last[index]);
    last = sources;
    return hasChanged;
  };
}

// Writing the same text again would make a screen reader repeat it.
export function setText(element, text, tone) {
  if (element.textContent !== text) element.textContent = text;
  if (tone && element.dataset.tone !== tone) element.dataset.tone = tone;
}

// Makes the children like `wanted` by changing the nodes that are there, so that an update takes away
// neither the focus nor a half-made click. In a list that can change, `data-key` says which is which.
export function update(parent, ...wanted) {
  const fresh = present(wanted).map((child) => (typeof child === "string" ? new Text(child) : child));
  const spare = new Map();
  for (const node of parent.childNodes) spare.get(identity(node))?.push(node) ?? spare.set(identity(node), [node]);
  const kept = fresh.map((node) => spare.get(identity(node))?.shift());
  for (const node of [...spare.values()].flat()) node.remove();
  let place = parent.firstChild;
  fresh.forEach((node, index) => {
    const child = kept[index] ? makeAlike(kept[index], node) : node;
    if (child === place) place = place.nextSibling;
    else parent.insertBefore(child, place);
  });
}

const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

function makeAlike(node, model) {
  if (node instanceof Text) {
    if (node.data !== model.data) node.data = model.data;
    return node;
  }
  // What has inherited the focus would lose it with its `tabindex`.
  const isKept = (name) => model.hasAttribute(name) || (name === "tabindex" && node === document.activeElement);
  for (const name of node.getAttributeNames()) if (!isKept(name)) node.removeAttribute(name);
  for (const { name, value } of model.attributes) {
    if (node.getAttribute(name) === value) continue;
    if (name === "style") node.style.cssText = value;
    else node.setAttribute(name, value);
  }
  node.onclick = model.onclick;
  update(node, ...model.childNodes);
  return node;
}

// A button that goes, hides or is disabled would drop the focus to the top of the page.
// The nearest part around it that is still shown takes the focus instead.
export function keepFocus() {
  let focusedPath = [];
  const isUsable = (element) => element.isConnected && element.getClientRects().length > 0 && !element.matches(":disabled");
  addEventListener("focusin", (event) => (focusedPath = event.composedPath().filter((node) => node instanceof HTMLElement)));
  new MutationObserver(() => {
    if (!focusedPath.length || isUsable(focusedPath[0])) return;
    const heir = focusedPath.find(isUsable);
    if (heir.tabIndex < 0) heir.tabIndex = -1;
    heir.focus({ preventScroll: true });
  }).observe(document.body, { subtree: true, childList: true, attributeFilter: ["hidden", "disabled", "open"] });
}
