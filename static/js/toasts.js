import { all, each, on } from "./dom.js";

const region = document.getElementById("toasts");
const SHOWN_MS = 6000;
const MOST = 4;

// Whatever is outside an open modal dialog is inert and lies beneath it.
function raise() {
  const host = all("dialog:modal").at(-1) ?? document.body;
  if (region.parentElement !== host) host.append(region);
  region.togglePopover(true);
}

/** An error stays until it is dismissed; the other levels leave by themselves. */
export function toast(text, level = "info") {
  const kinds = document.getElementById("toast-kinds").content;
  const element = (kinds.querySelector(`.toast.${level}`) ?? kinds.querySelector(".toast.info")).cloneNode(true);
  element.querySelector("p").textContent = text;
  all(".toast", region).find((old) => old.textContent === element.textContent)?.remove();
  raise();
  region.append(element);
  if (region.children.length > MOST) region.firstElementChild.remove();
  if (level !== "error") setTimeout(() => element.remove(), SHOWN_MS);
}

export function announce(text) {
  document.getElementById("announcer").textContent = text;
}

raise();
on("close", "dialog", raise, true);
document.addEventListener("htmx:afterSettle", () => region.isConnected || raise());
// A new attempt makes the last one's error stale.
on("submit", "form", () => all(".toast.error", region).forEach((old) => old.remove()));
on("click", ".toast button", (button) => button.closest(".toast").remove());
document.addEventListener("toast", ({ detail }) => toast(detail.text, detail.level));
each("[data-toast]", (element) => {
  toast(element.textContent.trim(), element.dataset.toast || "info");
  element.remove();
});
each("[data-announce]", (element) => announce(element.dataset.announce));
