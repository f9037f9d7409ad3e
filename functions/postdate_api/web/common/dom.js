// Building and updating the page. Strings only ever become text nodes or attribute values.

const HANDLERS = ["onchange", "onclick", "onsubmit"];

/** Builds an element, as in `h("a.quiet", {href}, "text")`. Attributes are optional. Null and false are skipped. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  if (classes.length) element.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes)) {
    if (!isPresent(value)) continue;
    if (HANDLERS.includes(name)) element[name] = value;
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...rest.flat(Infinity).filter(isPresent));
  return element;
}

function isPresent(value) {
  return value !== null && value !== undefined && value !== false;
}

/** Edits the children of `shown` to match those of `wanted`, so that a refresh keeps focus, selection and typing. */
export function patch(shown, wanted) {
  const children = [...wanted.childNodes];
  const keys = new Set(children.map(keyOf));
  for (const old of [...shown.childNodes]) if (keyOf(old) && !keys.has(keyOf(old))) old.remove();
  children.forEach((child, place) => {
    const old = shown.childNodes[place];
    if (old?.nodeName === child.nodeName && keyOf(old) === keyOf(child)) update(old, child);
    else shown.insertBefore(child, old ?? null);
  });
  while (shown.childNodes.length > children.length) shown.lastChild.remove();
}

/** If `change` removes the focused element, focus goes to the one that now has its id, or else to the page. */
export function keepingFocus(change) {
  const focused = document.activeElement;
  change();
  if (focused?.isConnected !== false) return;
  (document.getElementById(focused.id) ?? document.querySelector("main")).focus({ preventScroll: true });
}

// An element is reused only for the same `data-key`, or a refresh could point a focused button at another record.
function keyOf(node) {
  return node.dataset?.key;
}

function update(old, wanted) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== wanted.data) old.data = wanted.data;
    return;
  }
  for (const name of old.getAttributeNames()) if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of wanted.attributes) {
    if (name === "style") old.style.cssText = value; // The Content-Security-Policy forbids setAttribute here.
    else if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const name of HANDLERS) old[name] = wanted[name];
  patch(old, wanted);
}
