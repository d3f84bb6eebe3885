// Every form works without this. It shows that a button was pressed, and keeps the person's place on the page.
"use strict";

const PLACE = "nervous-place";
const DOUBLE_TAP_MS = 1_000;
const sentAt = new WeakMap();

// tasks.js uses these two as well.
const currentPlace = () => ({ page: location.pathname + location.search, top: scrollY });
const returnTo = (place) => sessionStorage.setItem(PLACE, JSON.stringify(place));

function showBusy(button) {
  const label = button.textContent;
  button.textContent = button.dataset.busy;
  setTimeout(() => (button.disabled = true));
  addEventListener("pageshow", () => Object.assign(button, { textContent: label, disabled: false }), { once: true });
}

addEventListener("submit", (event) => {
  const form = event.target;
  if (form.getAttribute("method") !== "post") return;
  if (event.timeStamp - sentAt.get(form) < DOUBLE_TAP_MS) return event.preventDefault();
  sentAt.set(form, event.timeStamp);
  if (event.submitter?.dataset.busy) showBusy(event.submitter);
  // A form that names the page to go to also chooses the place on it.
  if (form.elements._form && !form.elements._then) returnTo(currentPlace());
});

addEventListener("pageshow", ({ persisted }) => {
  const place = JSON.parse(sessionStorage.getItem(PLACE));
  sessionStorage.removeItem(PLACE);
  const refused = document.getElementById("refused");
  if (persisted || place?.page !== currentPlace().page) return;
  scrollTo(0, place.top);
  refused?.scrollIntoView({ block: "nearest" });
});
