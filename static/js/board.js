// A live update replaces elements, and would take the focus with them. It goes back to the same control.
let focused = null;

document.addEventListener("htmx:wsBeforeMessage", () => {
  focused = document.activeElement;
});

document.addEventListener("htmx:wsAfterMessage", () => {
  if (!focused || focused.isConnected) return;
  const href = focused.getAttribute("href");
  const successor = document.getElementById(focused.id) ?? (href && document.querySelector(`main a[href="${CSS.escape(href)}"]`));
  successor?.focus({ preventScroll: true });
});
