// The browser's half of the task form's schedule: see scheduler/web/when.py.
"use strict";

{
  const section = document.getElementById("when");
  const phrase = document.getElementById("phrase");
  let edits = 0;
  let previewed = 0;

  section.addEventListener("input", (event) => {
    edits += 1;
    // Once a field is set by hand the phrase is no longer true. A new zone only has it read again.
    if (event.target !== phrase && event.target.name !== "zone") phrase.value = "";
  });

  // An answer to older input would overwrite what has been typed since. Another is on its way.
  section.addEventListener("htmx:beforeRequest", () => (previewed = edits));
  section.addEventListener("htmx:beforeSwap", (event) => {
    if (previewed !== edits) event.detail.shouldSwap = false;
  });

  section.addEventListener("click", (event) => {
    const reading = event.target.closest("button[name=reading]");
    if (!reading) return;
    event.preventDefault();
    phrase.value = reading.value;
    phrase.focus();
    phrase.dispatchEvent(new Event("input", { bubbles: true }));
  });

  // A second click must not make a second task.
  let saving = false;
  phrase.form.addEventListener("submit", (event) => {
    if (saving) event.preventDefault();
    saving = true;
    setTimeout(() => (saving = false), 3000);
  });
}
