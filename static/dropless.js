// Behaviour that every page shares. Markup opts in with data- attributes, so no script is inline.
"use strict";

const root = document.documentElement;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const remember = (name, value) => (document.cookie = `${name}=${value}; path=/; max-age=31536000; samesite=lax`);

function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

remember("zone", Intl.DateTimeFormat().resolvedOptions().timeZone);

// Ages follow the server's clock, in case this machine's is wrong.
const loadedFresh = performance.getEntriesByType("navigation")[0]?.type !== "back_forward";
const clockError = root.dataset.now && loadedFresh ? Date.now() - root.dataset.now * 1000 : 0;

function ageOf(moment) {
  const seconds = (Date.now() - clockError - Date.parse(moment)) / 1000;
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"], [5, "s"]].find(([least]) => Math.abs(seconds) >= least) ?? [];
  if (!unit) return "just now";
  const amount = `${Math.floor(Math.abs(seconds) / (unit === "s" ? 1 : size))} ${unit}`;
  return seconds > 0 ? `${amount} ago` : `in ${amount}`;
}

function showAges() {
  for (const time of all("time[data-age]")) {
    if (time.dataset.age === "only") time.textContent = ageOf(time.dateTime);
    else time.dataset.ago = ageOf(time.dateTime);
  }
}

function showDependents() {
  for (const part of all("[data-shown-by]")) {
    const control = document.getElementById(part.dataset.shownBy);
    part.hidden = !(control.type === "checkbox" ? control.checked : control.value) && !part.querySelector(".errorlist");
  }
}

// A group of many links is one stop for Tab, and the arrow keys move within it.
function gatherTabStops() {
  for (const link of all("[data-roving] > a + a")) link.tabIndex = -1;
}

on("keydown", "[data-roving] > a", (link, event) => {
  const [before, after, group] = [link.previousElementSibling, link.nextElementSibling, link.parentElement];
  const next = { ArrowLeft: before, ArrowUp: before, ArrowRight: after, ArrowDown: after, Home: group.firstElementChild, End: group.lastElementChild }[event.key];
  if (!next || event.altKey) return;
  event.preventDefault();
  next.focus();
});

gatherTabStops();
document.addEventListener("htmx:afterSwap", gatherTabStops);
showAges();
showDependents();
setInterval(showAges, 5000);
document.addEventListener("htmx:afterSwap", showAges);
document.addEventListener("input", showDependents);
// On a phone, the current tab may be past the edge.
for (const tab of all(".tabs [aria-current]")) tab.parentElement.scrollLeft = tab.offsetLeft - innerWidth / 2;
document.querySelector("[aria-invalid=true]")?.focus();
document.querySelector(".errorlist")?.scrollIntoView({ block: "center" });

on("click", "[data-theme-switch]", () => {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  remember("theme", (root.dataset.theme = dark ? "light" : "dark"));
  document.dispatchEvent(new Event("dropless:theme"));
});

on("click", "[data-menu]", (button) => button.setAttribute("aria-expanded", button.ariaExpanded !== "true"));

on("click", "[data-copy]", async (button) => {
  const label = button.querySelector("span");
  try {
    await navigator.clipboard.writeText(button.dataset.copy || button.previousElementSibling.textContent);
    label.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from pages served over plain HTTP.
    getSelection().selectAllChildren(button.previousElementSibling);
    label.textContent = "Press Ctrl-C";
  }
  setTimeout(() => (label.textContent = "Copy"), 2000);
});

on("click", "[data-add-row]", (button) => {
  const [row, ...spare] = all("tr[hidden]", button.closest("[data-rows]"));
  row?.removeAttribute("hidden");
  row?.querySelector("input, select").focus();
  button.hidden = !spare.length;
});

on("change", ".filters select", (select) => select.form.requestSubmit());

// A double click must not send a form twice.
on("submit", "form[method=post]", (form, event) => {
  if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return event.preventDefault();
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), 5000);
});
addEventListener("pageshow", () => all("form[aria-busy]").forEach((form) => (form.ariaBusy = null)));

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  document.getElementById("search")?.focus();
});

// A live part holds still in a hidden tab, and while somebody types in it or selects its text.
const inUse = (part) =>
  part.querySelector("input:focus, textarea:focus, select:focus") ||
  (!getSelection().isCollapsed && part.contains(getSelection().anchorNode));
on("htmx:beforeRequest", "[data-live]", (part, event) => {
  if (event.target === part && (document.hidden || inUse(part))) event.preventDefault();
});

// Swapping a live part would otherwise lose the keyboard's place and close what was opened.
const FOCUSABLE = "a[href], button, summary, [tabindex]";
on("htmx:beforeSwap", "[data-live]", (part, event) => {
  if (event.target !== part) return;
  // The session ended, and the reply is the sign-in page.
  if (new URL(event.detail.xhr.responseURL).pathname !== location.pathname) return location.reload();
  const focused = all(FOCUSABLE, part).indexOf(document.activeElement);
  const opened = all("details", part).map((details) => details.open);
  const scrolled = all(".scroll", part).map((box) => box.scrollLeft);
  queueMicrotask(() => {
    const fresh = document.getElementById(part.id);
    if (!fresh) return;
    all("details", fresh).forEach((details, index) => (details.open ||= opened[index]));
    all(".scroll", fresh).forEach((box, index) => (box.scrollLeft = scrolled[index]));
    all(FOCUSABLE, fresh)[focused]?.focus({ preventScroll: true });
  });
});
document.addEventListener("htmx:afterRequest", (event) => {
  const { status } = event.detail.xhr;
  document.getElementById("offline").hidden = status > 0 && status < 500;
});
