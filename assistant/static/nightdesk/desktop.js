// Desktop notifications, for a browser in which the user has turned them on: see assistant/web/news.py.
"use strict";

{
  const KEY = "nightdesk_desktop";
  const frame = document.getElementById("frame");
  const supported = "Notification" in window && isSecureContext;
  const isOn = () => supported && Notification.permission === "granted" && localStorage.getItem(KEY) === "on";

  const address = () => frame.querySelector("[data-news]")?.dataset.news;
  let asked = address();
  frame.addEventListener("htmx:wsAfterMessage", async () => {
    const before = asked;
    asked = address();
    if (asked === before || !isOn()) return;
    const response = await fetch(before);
    if (!response.ok || response.redirected) return;
    for (const { title, body, tag, url } of (await response.json()).news) {
      new Notification(title, { body, tag }).addEventListener("click", () => {
        focus();
        location.assign(url);
      });
    }
  });

  const button = document.getElementById("desktop-switch");
  const tell = () => {
    let state = isOn() ? "On in this browser, while a Nightdesk tab is open." : "Off in this browser.";
    if (!supported) state = "This browser offers them only over HTTPS or on localhost, if at all.";
    else if (Notification.permission === "denied") state = "Blocked. Allow notifications in the browser's settings for this site.";
    document.getElementById("desktop-state").textContent = state;
    button.textContent = isOn() ? "Turn off" : "Turn on";
    button.disabled = !supported;
  };
  if (button) tell();
  button?.addEventListener("click", async () => {
    const on = !isOn() && (await Notification.requestPermission()) === "granted";
    localStorage.setItem(KEY, on ? "on" : "off");
    tell();
  });
}
