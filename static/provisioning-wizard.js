// The server keeps a step once it is sent. This keeps what has only been typed, across a reload.
const form = document.querySelector("main form[data-draft]");
const key = `draft ${location.pathname}`;
const controls = () => [...form.elements].filter((each) => each.name && !["hidden", "password", "file", "submit"].includes(each.type));
const isTicked = (control) => ["checkbox", "radio"].includes(control.type);

if (form && performance.getEntriesByType("navigation")[0]?.type === "reload" && sessionStorage[key]) {
  const typed = new URLSearchParams(sessionStorage[key]);
  for (const control of controls()) {
    if (isTicked(control)) control.checked = typed.getAll(control.name).includes(control.value);
    else if (typed.has(control.name)) control.value = typed.get(control.name);
    if (control.tagName === "INPUT" && !isTicked(control) && control.value !== control.defaultValue) {
      control.closest("tr[hidden]")?.removeAttribute("hidden");
    }
  }
  // Shows the parts that depend on a tick.
  document.dispatchEvent(new Event("input"));
} else {
  sessionStorage.removeItem(key);
}

form?.addEventListener("input", () => {
  const given = controls().filter((control) => !isTicked(control) || control.checked);
  sessionStorage[key] = new URLSearchParams(given.map((control) => [control.name, control.value]));
});
