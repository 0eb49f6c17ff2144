// The selected row of a [data-rows] table or list. It is remembered by id, so it survives a live update.
import { all, each, on, say } from "./dom.js";
import { toast } from "./toasts.js";

export const ROW = "[data-rows] [data-id]";
const CONTROL = "a, button, input, select, textarea, label, summary, dialog, .menu";
let selectedId = null;
let hadFocus = false;

export const selectedRow = () => document.querySelector(`${ROW}[aria-current]`);

function select(row) {
  selectedRow()?.removeAttribute("aria-current");
  row.setAttribute("aria-current", "true");
  row.tabIndex = -1;
  selectedId = row.dataset.id;
}

export function moveSelection(step) {
  const rows = all(ROW).filter((row) => row.checkVisibility());
  const row = rows[Math.max(0, Math.min(rows.length - 1, rows.indexOf(selectedRow()) + step))];
  if (!row) return;
  select(row);
  row.focus();
}

export function openRow(row) {
  if (row.dataset.href) location.assign(row.dataset.href);
  else row.querySelector("a[href]")?.click();
}

export const askForRow = () => toast(say("selectRow"));

each(ROW, (row) => {
  if (row.dataset.id !== selectedId) return;
  select(row);
  if (hadFocus && document.activeElement === document.body) row.focus({ preventScroll: true });
});
document.addEventListener("focusin", ({ target }) => {
  const row = target.closest(ROW);
  hadFocus = Boolean(row);
  if (row) select(row);
});
on("click", ROW, select);
on("click", "tr[data-href]", (row, event) => {
  if (!event.target.closest(CONTROL) && getSelection().isCollapsed) openRow(row);
});

on("click", "[data-for-row]", (button, event) => {
  if (selectedRow()) return;
  event.preventDefault();
  event.stopPropagation();
  askForRow();
}, true);
on("htmx:configRequest", "[data-for-row]", (button, { detail }) => {
  detail.path = detail.path.replace("{id}", encodeURIComponent(selectedId));
});
