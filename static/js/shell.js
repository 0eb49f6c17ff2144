// The right pane and the theme.
import { all, each, on } from "./dom.js";

const shell = document.querySelector(".shell");
const pane = document.getElementById("pane");
const asSheet = matchMedia("(width < 1100px)");
let opener = null;

// As a sheet the pane covers the page, and the keyboard must not wander beneath it.
function coverPage() {
  const main = document.getElementById("main");
  const covered = asSheet.matches && pane.checkVisibility();
  if (covered && !main.inert) pane.focus();
  main.inert = covered;
}

function showPane(open) {
  if (open) opener = document.activeElement;
  shell.dataset.pane = open ? "open" : "closed";
  coverPage();
  if (!open) (opener?.checkVisibility() ? opener : shell.querySelector(".pane-toggle")).focus();
}

if (shell) {
  on("click", "[data-pane-toggle]", () => showPane(!pane.checkVisibility()));
  on("click", "[data-pane-open]", () => showPane(true));
  document.addEventListener("keydown", ({ key }) => {
    const covered = document.querySelector("dialog:modal, .menu:popover-open");
    if (key === "Escape" && asSheet.matches && pane.checkVisibility() && !covered) showPane(false);
  });
  asSheet.addEventListener("change", () => {
    delete shell.dataset.pane;
    coverPage();
  });
  document.addEventListener("htmx:afterSettle", coverPage);
}

// The choice is a cookie so that the server can send the next page already in its colours.
const root = document.documentElement;
const markTheme = (button) => button.setAttribute("aria-pressed", button.dataset.setTheme === root.dataset.theme);
each("[data-set-theme]", markTheme);
on("click", "[data-set-theme]", (button) => {
  root.dataset.theme = button.dataset.setTheme;
  document.cookie = `theme=${root.dataset.theme}; path=/; max-age=31536000; samesite=lax`;
  all("[data-set-theme]").forEach(markTheme);
});
