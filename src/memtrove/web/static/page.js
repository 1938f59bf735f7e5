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
    // After a jump, the keys go on from the turn that it led to.
    const entry = document.activeElement.closest(".row, .turn") ?? document.getElementById("here");
    stops[stops.indexOf(entry?.querySelector(".stop")) + step]?.focus();
  }
  return Boolean(step);
}

for (const form of document.querySelectorAll("form[data-unsaved]")) {
  form.addEventListener("input", () => (form.dataset.unsaved = "yes"));
  form.addEventListener("submit", (event) => sendIfReachable(form, event));
  addEventListener("beforeunload", (event) => {
    if (form.dataset.unsaved) event.preventDefault();
  });
}

// A page that was stopped or restarted cannot take the text, which must then stay where it is.
async function sendIfReachable(form, event) {
  event.preventDefault();
  const address = document.querySelector("link[rel=icon]").href;
  if (await fetch(address).then((answer) => answer.ok, () => false)) {
    form.dataset.unsaved = "";
    form.submit();
  } else {
    form.querySelector(".gone").hidden = false;
  }
}

// The second click of a double click may fall on the next page, and so on another form.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});

// After Back, a question must be the one that the page answers, and a button must work anew.
addEventListener("pageshow", (event) => {
  const wentBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  if (!(event.persisted || wentBack)) return;
  for (const form of document.querySelectorAll("form[data-as-shown]")) form.reset();
  for (const field of document.getElementsByName("once")) field.value = Math.random();
});

// A notice such as "Saved." should not come back with the Back button or a reload.
const address = new URL(location);
if (address.searchParams.has("done")) {
  address.searchParams.delete("done");
  address.searchParams.delete("undo");
  history.replaceState(null, "", address);
}
