// The chat page: what its socket is told, paging back, and the box's completions, preview and unsent text.
import { all, composing, each, on } from "./dom.js";

const transcript = document.getElementById("transcript");
const box = document.getElementById("box");

// Before live.js sends the cursor. The page itself is the only record of what it shows.
on("htmx:wsOpen", "#chat-socket", (socket) => {
  socket.querySelector("[name=shown]").value = all("[data-mark]").map(({ id, dataset }) => `${id}:${dataset.mark}`).join(" ");
}, true);

const showTab = (id) => document.querySelector(`[role=tab][aria-controls="${id}"]`).click();
on("click", "[data-tab]", (button) => {
  showTab(button.dataset.tab);
  requestAnimationFrame(() => document.querySelector(`#${button.dataset.tab} > input`)?.focus());
});
// A chat with no run opens on its story. The first run is then the thing to watch.
let awaitsFirstRun = !!document.querySelector("#trace-slot > .empty");
each("#chat-stop:has(button)", () => {
  if (awaitsFirstRun && document.querySelector("#story-slot:not([hidden])")) showTab("trace-tab");
  awaitsFirstRun = false;
});
each(".message.sought", (message) => message.scrollIntoView());
if (new URLSearchParams(location.search).has("back")) transcript.scrollTop = transcript.scrollHeight;
on("click", "[data-dismiss]", (button) => button.closest(".notice").remove());
// A run that ends may have left a note. Notes that are being edited stay as they are.
each("#chat-stop:not(:has(button))", () => {
  const notes = document.getElementById("notes-slot");
  if (notes.checkVisibility() && !notes.contains(document.activeElement)) showTab("notes-slot");
});
each("#chat-title", ({ textContent: title }) => {
  document.title = `${title} · qloop`;
  document.querySelector(".nav-link.recent[aria-current] span")?.replaceChildren(title);
});

on("htmx:beforeSwap", "#earlier", () => {
  const fromEnd = transcript.scrollHeight - transcript.scrollTop;
  requestAnimationFrame(() => (transcript.scrollTop = transcript.scrollHeight - fromEnd));
});

const SHOWN_COMPLETIONS = 12;
const plain = (text) => text.normalize("NFKC").toLowerCase();

function kindsFor(before, word) {
  if (!before.trim()) return word.startsWith("/") ? ["command", "prompt"] : [];
  if (!/^\s*\/loop\s/.test(before)) return [];
  if (/--notify\s+$/.test(before)) return ["notifier"];
  return { "-": ["flag"], "/": ["prompt"] }[word[0]] ?? [];
}

function offerCompletions() {
  const [, before, word] = plain(box.value.slice(0, box.selectionStart)).match(/^(.*\s|)(\S*)$/s);
  const kinds = kindsFor(before, word);
  const options = all("li", document.getElementById("words").content)
    .filter(({ dataset }) => kinds.includes(dataset.kind) && plain(dataset.value).startsWith(word))
    .slice(0, SHOWN_COMPLETIONS);
  document.getElementById("completions").replaceChildren(...options.map((option) => option.cloneNode(true)));
  box.removeAttribute("aria-activedescendant");
}

function setUpBox() {
  const preview = document.getElementById("preview");
  const isLoop = () => /^\s*\/loop\s/.test(plain(box.value.slice(0, 200)));
  const changed = () => {
    offerCompletions();
    if (isLoop()) htmx.trigger(preview, "command");
    else preview.replaceChildren();
    sessionStorage.setItem(location.pathname, box.value);
  };
  box.addEventListener("input", changed);
  // Out of the box, single keys work on the last reply.
  box.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !composing(event) && !document.querySelector("#completions > *")) transcript.focus();
  });
  // An answer may arrive after its line was sent or rubbed out.
  preview.addEventListener("htmx:afterSwap", ({ detail }) => {
    if (detail.requestConfig.elt === preview && !isLoop()) preview.replaceChildren();
  });
  on("htmx:beforeOnLoad", "#composer", (form, { detail: { xhr, requestConfig } }) => {
    if (requestConfig.elt !== form) return;
    document.querySelector("#dialog dialog")?.close();
    if (xhr.status >= 300) return;
    sessionStorage.removeItem(location.pathname);
    transcript.scrollTop = transcript.scrollHeight;
  });
  each("[data-suggestion]", (suggestion) => {
    box.value = [box.value.trim(), suggestion.textContent].filter(Boolean).join("\n\n");
    suggestion.remove();
    box.focus();
    changed();
  });
  box.value ||= sessionStorage.getItem(location.pathname) ?? "";
  box.selectionStart = box.value.length;
  if (matchMedia("(pointer: fine)").matches) box.focus();
  addEventListener("load", () => box.value && changed());
}

if (box) setUpBox();
