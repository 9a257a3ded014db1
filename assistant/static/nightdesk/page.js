// What every signed-in page needs: the CSRF token, the time zone, relative times and toasts.
"use strict";

{
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  document.cookie = `nightdesk_zone=${encodeURIComponent(zone)}; path=/; max-age=31536000; samesite=lax`;

  // Live pieces are drawn without a request, so they cannot hold the token.
  const token = document.querySelector("meta[name=csrf-token]").content;
  document.addEventListener("htmx:configRequest", (event) => {
    event.detail.headers["X-CSRFToken"] = token;
  });
  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (form.dataset.confirm && !confirm(form.dataset.confirm)) {
      event.preventDefault();
      event.stopPropagation();
    } else if (form.method === "post" && !form.elements.csrfmiddlewaretoken) {
      const field = { type: "hidden", name: "csrfmiddlewaretoken", value: token };
      form.append(Object.assign(document.createElement("input"), field));
    }
  }, true);

  // Enter sends, and Shift+Enter starts a line. An input method uses Enter to pick a word.
  document.addEventListener("keydown", (event) => {
    const sends = event.key === "Enter" && !event.shiftKey && !event.isComposing;
    if (sends && event.target.matches("textarea[data-enter-sends]")) {
      event.preventDefault();
      if (event.target.value.trim()) event.target.form.requestSubmit();
    }
  });

  // The model libraries load while the user types. Their process leaves after a minute of rest.
  let warmedAt = 0;
  document.addEventListener("input", (event) => {
    if (!event.target.closest("[data-warms]") || Date.now() - warmedAt < 20_000) return;
    warmedAt = Date.now();
    const request = { method: "POST", headers: { "X-CSRFToken": token } };
    fetch(document.getElementById("frame").dataset.warm, request).catch(() => {});
  });

  const relative = (seconds) => {
    const span = Math.abs(seconds);
    const minutes = Math.round(span / 60);
    const hours = Math.round(span / 3600);
    if (seconds < 0.5 && span < 60) return "just now";
    let amount = `${Math.round(span / 86400)} days`;
    if (span < 59.5) amount = `${Math.round(span)} s`;
    else if (minutes < 60) amount = `${minutes} min`;
    else if (hours < 48) amount = hours === 1 ? "1 hour" : `${hours} hours`;
    return seconds > 0 ? `in ${amount}` : `${amount} ago`;
  };
  const tellTimes = () => {
    for (const time of document.querySelectorAll("time[data-relative]")) {
      const seconds = (Date.parse(time.dateTime) - Date.now()) / 1000;
      // Beyond a month the date says more.
      const far = time.toggleAttribute("data-far", Math.abs(seconds) >= 30 * 86400);
      const text = far ? time.textContent : relative(seconds);
      if (time.textContent !== text) time.textContent = text;
    }
  };
  tellTimes();
  setInterval(tellTimes, 1000);
  document.addEventListener("htmx:afterSwap", tellTimes);
  document.addEventListener("htmx:wsAfterMessage", tellTimes);

  document.addEventListener("htmx:afterRequest", (event) => {
    if (event.target.matches("form[data-clears]") && event.detail.xhr.status === 200) event.target.reset();
  });

  // Not every browser lets the keyboard reach a box that scrolls.
  const reachScrollers = () => {
    for (const box of document.querySelectorAll(":is(pre, .verbatim, .remembered, .prose table, .table-wrap):not([tabindex])")) {
      if (box.scrollHeight > box.clientHeight + 1 || box.scrollWidth > box.clientWidth + 1) box.tabIndex = 0;
    }
  };
  reachScrollers();
  for (const name of ["htmx:wsAfterMessage", "toggle"]) document.addEventListener(name, reachScrollers, true);

  // 422 is a refusal with its explanation, which is shown like any other answer.
  htmx.config.responseHandling.unshift({ code: "422", swap: true });

  const toasts = document.getElementById("toasts");
  const show = ({ text, level }) => {
    const toast = document.getElementById(`toast-${level}`).content.cloneNode(true);
    toast.querySelector("span").textContent = text;
    toasts.replaceChildren(text && toast);
  };
  const complain = (text) => show({ text, level: "error" });
  toasts.addEventListener("toast", (event) => show(event.detail));
  document.addEventListener("htmx:sendError", () => {
    complain("Nightdesk did not answer. Try again when it is back.");
  });
  document.addEventListener("htmx:responseError", (event) => {
    complain(`That did not work (error ${event.detail.xhr.status}). Reload the page and try again.`);
  });
  document.addEventListener("click", (event) => {
    event.target.closest("[data-dismiss]")?.closest(".toast").remove();
  });
}
