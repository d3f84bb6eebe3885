// Every page works without this. It supplies the browser's time zone, and shows that a button was pressed.
"use strict";

const browserZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

for (const element of document.querySelectorAll("[data-browser-zone]")) {
  element[element instanceof HTMLInputElement ? "value" : "textContent"] = browserZone;
}

// Compared by the clock, since one zone can go by several names.
const clockIn = (timeZone) => new Date().toLocaleString("en", { timeZone, dateStyle: "short", timeStyle: "short" });
for (const notice of document.querySelectorAll("[data-zone]")) {
  notice.hidden = clockIn(notice.dataset.zone) === clockIn(browserZone);
}

document.getElementById("zones")?.append(...Intl.supportedValuesOf("timeZone").map((zone) => new Option(zone)));

addEventListener("submit", ({ submitter }) => {
  if (!submitter?.dataset.busy) return;
  const label = submitter.textContent;
  submitter.textContent = submitter.dataset.busy;
  setTimeout(() => (submitter.disabled = true));
  addEventListener("pageshow", () => Object.assign(submitter, { textContent: label, disabled: false }), { once: true });
});

// Back must ask the daemon again, which shows a recovery code only until it is written down.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted && document.querySelector(".recovery-code")) location.reload();
});
