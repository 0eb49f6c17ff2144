// The chat box, its completions, and a transcript that follows what is added.
import { all, composing, each, neighbour, on } from "./dom.js";

const listOf = (box) => document.getElementById(box.dataset.completions);

function complete(box, option) {
  const start = box.value.slice(0, box.selectionStart).search(/\S*$/);
  box.setRangeText(`${option.dataset.value} `, start, box.selectionEnd, "end");
  closeCompletions(box);
  box.focus();
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

function closeCompletions(box) {
  listOf(box).replaceChildren();
  box.removeAttribute("aria-activedescendant");
}

on("keydown", "[data-completions]", (box, event) => {
  const options = all("[role=option]", listOf(box));
  if (!options.length || composing(event) || event.shiftKey) return;
  const current = options.find((option) => option.ariaSelected === "true");
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    const next = neighbour(options, current, step);
    options.forEach((option) => (option.ariaSelected = option === next));
    next.id ||= `${box.dataset.completions}-${options.indexOf(next)}`;
    box.setAttribute("aria-activedescendant", next.id);
    next.scrollIntoView({ block: "nearest" });
  } else if (event.key === "Tab" || (event.key === "Enter" && current)) complete(box, current ?? options[0]);
  else if (event.key === "Escape") closeCompletions(box);
  else return;
  event.preventDefault();
});
on("click", ".completions [role=option]", (option) => {
  complete(document.querySelector(`[data-completions="${option.closest(".completions").id}"]`), option);
});

on("keydown", "textarea[data-enter-sends]", (box, event) => {
  if (event.key !== "Enter" || event.shiftKey || event.defaultPrevented || composing(event)) return;
  event.preventDefault();
  box.form.requestSubmit(box.form.querySelector("button.primary:not([type=button])"));
});

on("keydown", "textarea[data-control-enter]", (box, event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) box.form.requestSubmit();
});

// Only what the server took is cleared: words typed while it was on its way stay.
on("htmx:afterRequest", "form", (form, { detail: { successful, requestConfig } }) => {
  if (!successful || requestConfig.elt !== form) return;
  for (const box of all("[data-clear-on-send]", form)) {
    const sent = requestConfig.formData.get(box.name);
    if (!sent || !box.value.startsWith(sent)) continue;
    box.value = box.value.slice(sent.length);
    box.dispatchEvent(new Event("input", { bubbles: true }));
  }
});

const NEAR_END = 48;
each("[data-follow]", (scroller) => {
  let following = true;
  let lastTop = 0;
  const follow = () => following && (scroller.scrollTop = scroller.scrollHeight);
  scroller.addEventListener("scroll", () => {
    const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END;
    following = atEnd || (following && scroller.scrollTop >= lastTop);
    lastTop = scroller.scrollTop;
  });
  new MutationObserver(follow).observe(scroller, { childList: true, subtree: true });
  new ResizeObserver(follow).observe(scroller);
});
