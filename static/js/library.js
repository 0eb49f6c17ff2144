import { each, on } from "./dom.js";
import { toast } from "./toasts.js";

let dropped = [];

// Before the drop zone sends: the server could refuse only after the whole upload.
on("change", "#drop input[type=file]", (input, event) => {
  const { mostFiles, mostBytes, tooMuch } = input.form.dataset;
  const files = [...input.files];
  if (files.length <= mostFiles && files.reduce((sum, file) => sum + file.size, 0) <= mostBytes) {
    dropped = files;
    return;
  }
  event.stopPropagation();
  input.value = "";
  toast(tooMuch, "error");
}, true);

// A memory graph is sent again once its chat is chosen, so the server keeps no half-made import.
each("input[data-dropped]", (input) => {
  const file = dropped[input.dataset.dropped];
  if (!file) return;
  const transfer = new DataTransfer();
  transfer.items.add(file);
  input.files = transfer.files;
  input.hidden = true;
});

on("click", "[data-add-to]", (button) => {
  const list = document.getElementById(button.dataset.addTo);
  const box = list.appendChild(list.lastElementChild.cloneNode());
  box.value = "";
  box.focus();
});

// A switch that could not be saved must not look as if it were.
on("htmx:afterRequest", ".entries .switch", (input, event) => {
  if (event.detail.xhr.status !== 204) input.checked = !input.checked;
});
