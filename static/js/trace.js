// A waterfall's bars are drawn in milliseconds and only ever appended, so the scale is set here.
import { all, each } from "./dom.js";

each(".waterfall > [data-end]:last-child", ({ parentElement: waterfall }) => {
  const end = Math.max(...all("[data-end]", waterfall).map((bar) => bar.dataset.end));
  all("svg", waterfall).forEach((lane) => lane.setAttribute("viewBox", `0 0 ${end} 1`));
});
