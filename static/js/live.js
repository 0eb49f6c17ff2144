// Keeps each <c-live> socket open, and tells the server where the page has got to.
import { all, on } from "./dom.js";

const FORBIDDEN = 4403;
const RETRIED_BY_HTMX = [1006, 1011, 1012, 1013];
const GRACE_MS = 1000;
const STEADY_MS = 5000;
const failures = new WeakMap();
const openedAt = new WeakMap();

const backOff = (count) => Math.min(200 * 2 ** count, 5000) * (0.75 + Math.random() / 2);
htmx.config.wsReconnectDelay = backOff;

function showState() {
  const ended = document.querySelector("[data-live=ended]");
  document.getElementById("live-ended").hidden = !ended;
  document.getElementById("live-lost").hidden = ended || !document.querySelector("[data-live=lost]");
}

on("htmx:wsOpen", "[data-live]", (element, { detail }) => {
  const cursor = all("input[type=hidden][name]", element).map((input) => [input.name, input.value]);
  detail.socketWrapper.send(JSON.stringify(Object.fromEntries(cursor)));
  openedAt.set(element, performance.now());
  element.dataset.live = "open";
  showState();
});

on("htmx:wsClose", "[data-live]", (element, { detail: { event, socketWrapper } }) => {
  element.dataset.live = event.code === FORBIDDEN ? "ended" : "lost";
  setTimeout(showState, GRACE_MS);
  if (event.code === FORBIDDEN || RETRIED_BY_HTMX.includes(event.code)) return;
  const count = performance.now() - openedAt.get(element) > STEADY_MS ? 0 : (failures.get(element) ?? 0);
  failures.set(element, count + 1);
  setTimeout(() => element.isConnected && socketWrapper.reconnect(), backOff(count));
});

// A message replaces whole parts of the page. The keyboard must stay on the control that it was on.
const IDENTITIES = [["id"], ["name", "value"], ["href"], ["hx-get"], ["hx-post"]];
let focused = null;

on("htmx:wsBeforeMessage", "[data-live]", () => (focused = document.activeElement));

on("htmx:wsAfterMessage", "[data-live]", () => {
  if (!focused || focused.isConnected) return;
  const names = IDENTITIES.find((some) => some.every((name) => focused.hasAttribute(name)));
  const selector = names?.map((name) => `[${name}="${CSS.escape(focused.getAttribute(name))}"]`).join("");
  if (selector) document.querySelector(`:is(main, aside) ${selector}`)?.focus({ preventScroll: true });
});

document.addEventListener("htmx:afterSettle", () => document.querySelector("[data-live=lost]") || showState());
