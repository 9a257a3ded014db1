// The composer, and keeping the newest message in view.
"use strict";

{
  // Beside the messages it costs no room.
  document.querySelector(".todo").open = matchMedia("(width >= 76rem)").matches;

  // On a phone the conversations are one row, which may be longer than the screen.
  document.querySelector(".chats [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });

  const form = document.getElementById("composer");
  const text = form.elements.text;
  const target = document.getElementById("composer-target");
  const problem = document.getElementById("composer-problem");
  let aimedAt;
  let sent = "";

  // The target follows what is waiting only while nothing is typed, so a new pause captures nothing.
  const aim = () => {
    const waiting = document.getElementById("target");
    if (text.value || aimedAt === waiting.dataset.version) return;
    aimedAt = waiting.dataset.version;
    target.replaceChildren(...waiting.cloneNode(true).children);
  };
  text.addEventListener("input", () => {
    if (!text.value) problem.replaceChildren();
    aim();
  });
  target.addEventListener("change", () => text.focus());

  const view = document.getElementById("content");
  const toEnd = () => view.scrollTo(0, view.scrollHeight);
  form.addEventListener("htmx:beforeRequest", () => (sent = text.value));
  form.addEventListener("sent", () => {
    // What was typed while the request was on its way stays, as a chat turn.
    if (text.value.startsWith(sent)) text.value = text.value.slice(sent.length);
    target.replaceChildren();
    aimedAt = undefined;
    aim();
    text.focus();
    toEnd();
  });

  let atEnd;
  document.addEventListener("htmx:wsBeforeMessage", () => {
    atEnd = view.scrollTop + view.clientHeight > view.scrollHeight - 40;
  });
  document.addEventListener("htmx:wsAfterMessage", () => {
    aim();
    if (atEnd) toEnd();
  });
  aim();
  if (!("lookingBack" in form.dataset)) toEnd();
}
