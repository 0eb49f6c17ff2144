// Keys are declared in the page: data-key="t", or data-key="g c" for one key after another.
import { all, composing, on } from "./dom.js";
import { ROW, askForRow, moveSelection, openRow, selectedRow } from "./rows.js";

const TYPING = "input:not([type=checkbox], [type=radio]), textarea, select, [contenteditable]";
const SEQUENCE_MS = 1500;
let prefix = { key: "", at: 0 };

function press(keys) {
  const bound = all("[data-key]").filter((element) => element.dataset.key === keys);
  const target = bound.find((element) => selectedRow()?.contains(element)) ?? bound.find((element) => !element.closest(ROW));
  if (target?.matches(TYPING)) target.focus();
  else if (target) target.click();
  else if (bound.length && !selectedRow()) askForRow();
  return bound.length > 0;
}

function pressOnRows({ key, target }) {
  if (!document.querySelector(ROW)) return false;
  const free = target.matches(`body, main, ${ROW}`);
  const step = { j: 1, k: -1, ...((free || target.closest(ROW)) && { ArrowDown: 1, ArrowUp: -1 }) }[key];
  if (step) moveSelection(step);
  else if (key === "Enter" && free && selectedRow()) openRow(selectedRow());
  else return false;
  return true;
}

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || composing(event)) return;
  if (event.target.closest(TYPING) || document.querySelector("dialog:modal")) return;
  const keys = prefix.key && event.timeStamp - prefix.at < SEQUENCE_MS ? `${prefix.key} ${event.key}` : event.key;
  const opensSequence = all("[data-key]").some((element) => element.dataset.key.startsWith(`${keys} `));
  prefix = { key: opensSequence ? keys : "", at: event.timeStamp };
  if (opensSequence || press(keys) || pressOnRows(event)) event.preventDefault();
});

function labelOf(element) {
  const words = element.cloneNode(true);
  all("kbd, .count", words).forEach((extra) => extra.remove());
  return element.dataset.keyLabel ?? element.ariaLabel ?? words.textContent.trim();
}

on("click", "[data-dialog=keys]", () => {
  const make = (tag, ...children) => {
    const element = document.createElement(tag);
    element.append(...children);
    return element;
  };
  const bound = [...all("main [data-key]"), ...all("[data-key]")]; // the page's own come first
  const labels = new Map(bound.map((element) => [element.dataset.key, labelOf(element)]));
  const lines = [...labels].map(([keys, label]) =>
    make("div", make("dt", label), make("dd", ...keys.split(" ").map((key) => make("kbd", key)))));
  document.getElementById("page-keys").replaceChildren(...lines);
  document.getElementById("row-keys").hidden = !document.querySelector(ROW);
});
