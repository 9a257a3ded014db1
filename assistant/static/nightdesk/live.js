// The browser's half of a live page: see assistant/web/live.py.
"use strict";

{
  const SIGNED_OUT = 4401;
  const frame = document.getElementById("frame");
  const offline = document.getElementById("offline");
  let warning;

  htmx.config.wsReconnectDelay = (tries) => Math.min(200 * (tries + 1), 1500);

  // On every connection, so that a page catches up by itself after a restart.
  frame.addEventListener("htmx:wsOpen", (event) => {
    const shown = [...frame.querySelectorAll("[data-version]")].map((piece) => [
      piece.id,
      piece.parentElement.dataset.place,
      piece.dataset.version,
    ]);
    const cursor = Number([...frame.querySelectorAll("[data-seq]")].at(-1)?.dataset.seq ?? 0);
    event.detail.socketWrapper.send(JSON.stringify({ page: frame.dataset.page, shown, cursor }));
    clearTimeout(warning);
    warning = undefined;
    offline.hidden = true;
    frame.dataset.connected = "";
  });

  frame.addEventListener("htmx:wsClose", (event) => {
    delete frame.dataset.connected;
    const signedOut = event.detail.event.code === SIGNED_OUT;
    // Not at once: leaving the page closes the socket too, and a reload would cut that short.
    warning ??= setTimeout(() => (signedOut ? location.reload() : (offline.hidden = false)), 1000);
  });

  // A page that comes back from the browser's history has lost its socket for good.
  addEventListener("pageshow", (event) => event.persisted && location.reload());

  const title = document.title;
  const countInTitle = () => {
    const count = frame.querySelector("[data-waiting]")?.dataset.waiting;
    document.title = count ? `(${count}) ${title}` : title;
  };
  countInTitle();
  frame.addEventListener("htmx:wsAfterMessage", countInTitle);
}
