// What every request shares: progress on its button, and a message when it fails.
import { all, each, on, say } from "./dom.js";
import { toast } from "./toasts.js";

const SHOWN_AGAIN = [409, 422];

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const { xhr } = detail;
  const header = (name) => xhr.getResponseHeader(name) ?? "";
  if (header("X-Refusal")) {
    detail.shouldSwap = false;
    toast(xhr.responseText, "error");
  } else if (SHOWN_AGAIN.includes(xhr.status) && header("Content-Type").startsWith("text/html")) {
    detail.shouldSwap = true;
  } else if (xhr.status >= 400) {
    toast(say(`status${xhr.status}`) ?? say("failed").replace("{status}", xhr.status), "error");
  } else if (xhr.responseURL && new URL(xhr.responseURL).pathname === "/login" && location.pathname !== "/login") {
    // Swapping in the sign-in page, or going there, would lose what was typed.
    detail.shouldSwap = false;
    detail.isError = true;
    toast(say("status401"), "error");
  }
});

for (const type of ["htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(type, () => toast(say("unreachable"), "error"));
}

document.addEventListener("htmx:beforeSend", ({ detail: { xhr, requestConfig } }) => {
  const { elt, triggeringEvent } = requestConfig;
  const button = triggeringEvent?.submitter ?? (elt.matches(".button") ? elt : null);
  button?.setAttribute("aria-busy", "true");
  xhr.addEventListener("loadend", () => button?.removeAttribute("aria-busy"));
});

// A socket may replace a control while its request is on the way. htmx would then show the answer to nobody.
document.addEventListener("htmx:beforeSend", ({ detail }) => {
  const { xhr, elt } = detail;
  xhr.addEventListener("readystatechange", () => {
    if (xhr.readyState !== xhr.DONE || elt.isConnected) return;
    const standIn = Object.assign(document.createElement("div"), { hidden: true });
    elt.removeAttribute("id");
    document.body.appendChild(standIn).append(elt);
    if (!detail.target.isConnected) detail.target = elt;
    xhr.addEventListener("loadend", () => standIn.remove());
  });
});

// A second Enter or click while the first is on its way would do the thing twice.
on("submit", "form", (form, event) => {
  if (!event.submitter?.hasAttribute("aria-busy")) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

on("submit", "form:not([method=dialog], [target], [data-download])", (form, event) => {
  if (!event.defaultPrevented) event.submitter?.setAttribute("aria-busy", "true");
});
addEventListener("pageshow", () => all("button[aria-busy]").forEach((button) => button.removeAttribute("aria-busy")));

on("htmx:xhr:progress", "form", (form, { detail }) => {
  const bar = form.querySelector(".dropzone progress");
  if (!bar) return;
  // Once everything is sent the server is still at work, for a time that nobody knows.
  if (detail.loaded < detail.total) bar.value = detail.loaded / detail.total;
  else bar.removeAttribute("value");
});

document.addEventListener("htmx:afterSettle", ({ target, detail }) => {
  if (detail.xhr?.status === 422) target.querySelector?.("[aria-invalid=true]")?.focus();
});

const edited = new WeakSet();
each("form[data-guard]:has([aria-invalid=true])", (form) => edited.add(form));
on("input", "form[data-guard]", (form) => edited.add(form));
on("submit", "form[data-guard]", (form, event) => event.defaultPrevented || edited.delete(form));
on("htmx:beforeOnLoad", "form[data-guard]", (form, { detail }) => {
  if (detail.requestConfig.triggeringEvent?.type === "submit" && detail.xhr.status < 300) edited.delete(form);
});
addEventListener("beforeunload", (event) => {
  if (all("form[data-guard]").some((form) => edited.has(form))) event.preventDefault();
});
