// What a page cannot do by itself. Every page works without this file.

document.documentElement.classList.add("has-script");

// In the page's language: see `trouble` in ui.html.
const words = () => document.getElementById("trouble").dataset;

function report(message) {
  const trouble = document.getElementById("trouble");
  trouble.textContent = message;
  trouble.hidden = !message;
  if (message) trouble.scrollIntoView({ block: "nearest" });
}

const parsed = (html) => new DOMParser().parseFromString(html, "text/html");

function reasonIn(html) {
  return parsed(html).querySelector("[role=alert]:not([hidden])")?.textContent ?? words().failed;
}

document.addEventListener("htmx:beforeRequest", () => report(""));
document.addEventListener("htmx:sendError", () => report(words().unreachable));
document.addEventListener("htmx:responseError", ({ detail }) => report(reasonIn(detail.xhr.response)));

// A refusal replaces the page only if it brings the draft back. Any other is reported above it.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.isError && parsed(detail.xhr.response).querySelector("[data-draft]")) {
    Object.assign(detail, { shouldSwap: true, isError: false });
  }
});

// Leaving a draft asks first. Drafts stay in the page: the browser's storage is not encrypted.
const opened = new WeakMap();

function contentOf(form) {
  const typed = [...new FormData(form)].filter(([name]) => !name.startsWith("_"));
  return JSON.stringify(typed.map(([name, value]) => [name, value.name ?? value]));
}

const drafts = () => [...document.querySelectorAll("[data-draft]")];
const isUnsaved = (form) => form.dataset.draft === "unsaved" || opened.get(form) !== contentOf(form);

function noteDrafts() {
  for (const form of drafts()) if (!opened.has(form)) opened.set(form, contentOf(form));
}

noteDrafts();
document.addEventListener("htmx:afterSwap", noteDrafts);
addEventListener("beforeunload", (event) => {
  if (drafts().some(isUnsaved)) event.preventDefault();
});

// A form that outlives its reply is a new one: it stayed in place, or Back has brought it back.
function renewTokens(within) {
  for (const token of within.querySelectorAll("[name=_submission]")) {
    token.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
  }
}

addEventListener("pageshow", ({ persisted }) => persisted && renewTokens(document));
document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.successful && detail.elt.matches("form")) renewTokens(detail.elt);
});

// A preview is of the form as it was sent, so any change to the form takes it away.
document.addEventListener("input", ({ target }) => {
  if (target.closest("#import")) document.getElementById("report").replaceChildren();
});

// A secret is fetched for the clipboard alone, and never enters the page.
async function secretFrom(form) {
  const body = new URLSearchParams(new FormData(form));
  const response = await fetch(form.action, { method: "POST", body, headers: { accept: "application/json" } });
  if (!response.ok) throw new Error(reasonIn(await response.text()));
  return (await response.json()).secret;
}

async function copy(button) {
  const shown = button.closest(".copyable")?.querySelector(".copy");
  const text = shown ? Promise.resolve(shown.textContent) : secretFrom(button.form);
  try {
    // Safari wants the write to begin during the click, so it is given a promise.
    const blob = text.then((value) => new Blob([value], { type: "text/plain" }));
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })]);
    button.textContent = words().copied;
    setTimeout(() => (button.textContent = words().copyLabel), 2000);
  } catch {
    report(await text.then(() => words().copyRefused, (error) => error.message));
  }
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(except);
}

function leaveMenu(from) {
  from.closest(".menu")?.querySelector("summary").focus();
  closeMenus(null);
}

document.addEventListener("click", (event) => {
  const { target } = event;
  closeMenus(target);
  if (target.matches(".menu [data-close]")) {
    event.preventDefault();
    leaveMenu(target);
  }
  if (target.matches("[data-copy]")) copy(target);
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "Escape") {
    leaveMenu(event.target);
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.target.form?.requestSubmit();
  } else if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-max-bytes]")) return;
  const isTooLarge = target.files[0]?.size > Number(target.dataset.maxBytes);
  target.setCustomValidity(isTooLarge ? target.dataset.tooLarge ?? words().tooLarge : "");
  target.reportValidity();
});

// A one-time code counts down, and is renewed only while someone can see it.
setInterval(() => {
  for (const code of document.querySelectorAll("[data-expires-in]")) {
    code.ends ??= Date.now() + code.dataset.expiresIn * 1000;
    const left = Math.max(0, Math.ceil((code.ends - Date.now()) / 1000));
    code.querySelector("[data-left]").textContent = left;
    if (left === 0 && !document.hidden) {
      delete code.dataset.expiresIn;
      code.querySelector(".copy").textContent = words().expired;
      htmx.trigger(code, "expired");
    }
  }
}, 250);
