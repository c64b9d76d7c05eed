// Keeps the meters of long operations current: while a form waits for its reply, or one is running.

let waitingForms = 0;

async function refreshMeters() {
  const meters = document.getElementById("meters");
  const isRunning = meters?.querySelector(".meter:not(:has(form))");
  if (meters && (waitingForms || isRunning) && !document.hidden) {
    const response = await fetch(meters.dataset.from, { redirect: "error" }).catch(() => null);
    if (response?.ok) {
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
      meters.replaceChildren(...fresh.querySelectorAll(".meter"));
    }
  }
  setTimeout(refreshMeters, 1000);
}

// A plain form's reply replaces the page, but a download never does: so give up on it in the end.
document.addEventListener("submit", ({ target, defaultPrevented }) => {
  if (defaultPrevented || target.method !== "post") return;
  waitingForms += 1;
  setTimeout(() => (waitingForms = Math.max(0, waitingForms - 1)), 10_000);
});
document.addEventListener("htmx:beforeSend", ({ detail }) => {
  if (detail.requestConfig.verb !== "post") return;
  waitingForms += 1;
  detail.xhr.addEventListener("loadend", () => (waitingForms = Math.max(0, waitingForms - 1)));
});
setTimeout(refreshMeters, 1000);
