import { all, each, neighbour, on, say } from "./dom.js";

let opener = null;

each("dialog[data-open]", (dialog) => {
  if (dialog.open) return;
  if (document.activeElement !== document.body) opener = document.activeElement;
  dialog.showModal();
  const field = dialog.querySelector("[aria-invalid=true]") ?? dialog.querySelector("[autofocus]") ??
    dialog.querySelector("input:not([type=hidden]), textarea, select");
  field?.focus();
  if (field?.matches("input:not([aria-invalid=true])")) field.select();
});

// A dialog that was swapped, or swapped away, has forgotten what opened it.
function returnFocus() {
  if (!opener || document.querySelector("dialog:modal")) return;
  if (document.activeElement === document.body || document.activeElement.closest("dialog")) {
    (document.getElementById(opener.id) ?? opener).focus();
  }
  opener = null;
}
on("close", "dialog", returnFocus, true);
document.addEventListener("htmx:afterSettle", returnFocus);

on("click", "[data-dialog]", (button) => document.getElementById(button.dataset.dialog).showModal());
on("click", "dialog [data-close]", (button) => button.closest("dialog").close());
on("htmx:afterRequest", "dialog form", (form, { detail }) => {
  if (detail.xhr.status === 204) form.closest("dialog").close();
});
document.addEventListener("close-dialog", () => all("dialog[open]").forEach((dialog) => dialog.close()));

function confirmThen(question, trigger, proceed) {
  const dialog = document.getElementById("confirm");
  const yes = dialog.querySelector("[value=yes]");
  const label = trigger.matches("button, a") && (trigger.ariaLabel ?? trigger.textContent.trim());
  dialog.querySelector("p").textContent = question;
  yes.textContent = trigger.dataset.confirmLabel || label || say("confirm");
  yes.classList.toggle("danger", trigger.matches(".danger"));
  dialog.returnValue = "";
  dialog.addEventListener("close", () => dialog.returnValue === "yes" && proceed(), { once: true });
  dialog.showModal();
}

document.addEventListener("htmx:confirm", (event) => {
  const { question, elt, triggeringEvent, issueRequest } = event.detail;
  if (!question) return;
  event.preventDefault();
  confirmThen(question, triggeringEvent?.submitter ?? elt, () => issueRequest(true));
});

let confirmed = null;
on("submit", "form", (form, event) => {
  const { submitter } = event;
  const question = submitter?.dataset.confirm ?? form.dataset.confirm;
  if (!question || confirmed === form) return;
  event.preventDefault();
  event.stopPropagation();
  confirmThen(question, submitter ?? form, () => {
    confirmed = form;
    form.requestSubmit(submitter);
    confirmed = null;
  });
}, true);

// Menus are popovers, so no scrolling or clipping parent can cut them off.
const EDGE = 8;
on("click", "[data-menu]", (button, event) => {
  const menu = button.nextElementSibling;
  button.popoverTargetElement = menu;
  requestAnimationFrame(() => {
    if (!menu.matches(":popover-open")) return;
    const { left, right, top, bottom } = button.getBoundingClientRect();
    const { offsetWidth: width, offsetHeight: height } = menu;
    menu.style.left = `${Math.max(EDGE, left < innerWidth / 2 ? Math.min(left, innerWidth - width - EDGE) : right - width)}px`;
    menu.style.top = `${bottom + height + EDGE < innerHeight ? bottom + 4 : Math.max(EDGE, top - height - 4)}px`;
    if (event.detail === 0) menu.querySelector("a, button:enabled")?.focus();
  });
});
on("click", ".menu :is(a, button)", (item) => item.closest(".menu").togglePopover(false));
document.addEventListener("keydown", (event) => {
  const menu = document.querySelector(".menu:popover-open");
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!menu || !step) return;
  event.preventDefault();
  neighbour(all("a, button:enabled", menu), document.activeElement, step)?.focus();
});
