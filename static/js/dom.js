// Content comes and goes through htmx and sockets, so behaviour is attached to selectors, not to elements.

export const all = (selector, root = document) => [...root.querySelectorAll(selector)];

/** The page's translation of a message; templates/kit/document.html lists them. */
export const say = (name) => document.getElementById("strings").dataset[name];

/** Calls `handler(element, event)` for events in anything that matches, now or later. */
export function on(type, selector, handler, capture = false) {
  const listener = (event) => {
    const element = event.target.closest?.(selector);
    if (element) handler(element, event);
  };
  document.addEventListener(type, listener, capture);
}

const watchers = [];

/** Calls `handler(element)` for every match, and for each that is added later. */
export function each(selector, handler) {
  watchers.push([selector, handler]);
  all(selector).forEach((element) => handler(element));
}

new MutationObserver((changes) => {
  const added = changes.flatMap((change) => [...change.addedNodes]).filter((node) => node.matches && node.isConnected);
  for (const [selector, handler] of watchers) {
    const found = added.flatMap((node) => [...(node.matches(selector) ? [node] : []), ...all(selector, node)]);
    new Set(found).forEach((element) => handler(element));
  }
}).observe(document.body, { childList: true, subtree: true });

// Safari ends the composition before it sends the Enter that confirmed it, and marks that key 229.
export const composing = (event) => event.isComposing || event.keyCode === 229;

/** The item `step` places from `current`, going round at the ends. */
export function neighbour(items, current, step) {
  const index = items.indexOf(current);
  return index < 0 ? items.at(step > 0 ? 0 : -1) : items.at((index + step) % items.length);
}
