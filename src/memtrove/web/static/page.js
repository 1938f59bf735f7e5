// Keyboard shortcuts, and a question before typed text is lost. The page works without them.
"use strict";

document.addEventListener("keydown", (event) => {
  const typing = event.target.closest("input, textarea, select");
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && typing) {
    event.preventDefault();
    typing.form.requestSubmit();
  } else if (event.key === "Escape" && typing) {
    typing.blur();
  } else if (!(typing || event.ctrlKey || event.metaKey || event.altKey) && follow(event.key)) {
    event.preventDefault();
  }
});

function follow(key) {
  const target = [...document.querySelectorAll("[data-key]")].find((e) => e.dataset.key === key);
  if (target) {
    target.matches("a") ? target.click() : target.focus();
    return true;
  }
  const step = { j: 1, k: -1 }[key];
  if (step) {
    const stops = [...document.querySelectorAll(".stop")];
    stops[stops.indexOf(document.activeElement) + step]?.focus();
  }
  return Boolean(step);
}

for (const form of document.querySelectorAll("form[data-unsaved]")) {
  form.addEventListener("input", () => (form.dataset.unsaved = "yes"));
  form.addEventListener("submit", () => (form.dataset.unsaved = ""));
  addEventListener("beforeunload", (event) => {
    if (form.dataset.unsaved) event.preventDefault();
  });
}

// A notice such as "Saved." should not come back with the Back button or a reload.
const address = new URL(location);
if (address.searchParams.has("done")) {
  address.searchParams.delete("done");
  history.replaceState(null, "", address);
}
