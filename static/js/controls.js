import { all, each, neighbour, on, say } from "./dom.js";
import { toast } from "./toasts.js";

on("click", "[data-copy]", async (button) => {
  const source = button.dataset.copy ? document.querySelector(button.dataset.copy) : button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(source.value ?? source.textContent);
    toast(say("copied"), "success");
  } catch {
    // Browsers give the clipboard only to HTTPS and localhost.
    if (source.select) source.select();
    else getSelection().selectAllChildren(source);
    toast(say("copyByHand"));
  }
});

on("click", "[data-fill]", (button) => {
  const field = document.querySelector(button.dataset.fill);
  field.value = button.value || button.textContent.trim();
  field.focus();
  field.dispatchEvent(new Event("input", { bubbles: true }));
});

on("change", "[data-submit-on-change]", (element) => (element.form ?? element).requestSubmit());

on("dragenter", ".dropzone", (zone) => zone.classList.add("over"));
for (const type of ["dragleave", "drop"]) on(type, ".dropzone", (zone) => zone.classList.remove("over"));
// Without this, choosing the same file again after mending it would not count as a change.
on("htmx:afterRequest", "form", (form) => all(".dropzone input", form).forEach((input) => (input.value = "")));

each("nav.tabs > [aria-current]", (tab) => (tab.parentElement.scrollLeft = tab.offsetLeft - innerWidth / 2));

// Tabs and folds are remembered by id, so that a live update does not undo what the reader chose.
const chosenTabs = new Map();
const openFolds = new Map();

function showTab(list, panelId) {
  for (const tab of all("[role=tab]", list)) {
    const chosen = tab.getAttribute("aria-controls") === panelId;
    tab.ariaSelected = chosen;
    tab.tabIndex = chosen ? 0 : -1;
    document.getElementById(tab.getAttribute("aria-controls"))?.toggleAttribute("hidden", !chosen);
  }
}

function restoreTab(list) {
  const panels = all("[role=tab]", list).map((tab) => tab.getAttribute("aria-controls"));
  const marked = list.querySelector("[aria-selected=true]")?.getAttribute("aria-controls");
  showTab(list, panels.find((id) => id === chosenTabs.get(panels[0])) ?? marked ?? panels[0]);
}

each("[role=tablist], [role=tabpanel]", () => all("[role=tablist]").forEach(restoreTab));
on("click", "[role=tab]", (tab) => {
  const list = tab.closest("[role=tablist]");
  chosenTabs.set(list.querySelector("[role=tab]").getAttribute("aria-controls"), tab.getAttribute("aria-controls"));
  restoreTab(list);
});
on("keydown", "[role=tab]", (tab, event) => {
  const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  if (!step) return;
  const next = neighbour(all("[role=tab]", tab.closest("[role=tablist]")), tab, step);
  next.focus();
  next.click();
});

on("click", "details[id] > summary", ({ parentElement: fold }) => openFolds.set(fold.id, !fold.open));
each("details[id]", (fold) => (fold.open = openFolds.get(fold.id) ?? fold.open));
// The browser cannot point at a wrong field inside a closed fold.
on("invalid", "details", (fold) => (fold.open = true), true);
each("details:has([aria-invalid=true])", (fold) => (fold.open = true));
