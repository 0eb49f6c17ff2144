import { all, each, say } from "./dom.js";

const UNITS = [["year", 31536000], ["month", 2592000], ["day", 86400], ["hour", 3600], ["minute", 60]];
const words = new Intl.RelativeTimeFormat(document.documentElement.lang, { numeric: "auto", style: "short" });

// Count by the server's clock, since that is the one that fires tasks. A page from the cache has an old reading.
const [load] = performance.getEntriesByType("navigation");
const drift = Date.parse(document.body.dataset.now) - (performance.timeOrigin + load.responseStart);
const skew = load.transferSize > 0 && Math.abs(drift) > 2000 ? drift : 0;

function relative(seconds) {
  if (seconds > 0 && seconds < 3600) {
    return say("countdown").replace("{time}", `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`);
  }
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
  return unit ? words.format(Math.sign(seconds) * Math.round(Math.abs(seconds) / size), unit) : words.format(0, "second");
}

function refresh(time) {
  const text = relative(Math.round((Date.parse(time.dateTime) - Date.now() - skew) / 1000));
  if (time.textContent !== text) time.textContent = text;
}

each("time[data-relative]", refresh);
setInterval(() => document.hidden || all("time[data-relative]").forEach(refresh), 1000);

each("input[data-time-zone]", (input) => {
  input.value ||= Intl.DateTimeFormat().resolvedOptions().timeZone;
});
