// Keeps a list's checkboxes in step, and counts what is selected. Selecting works without it.

function keepInStep(form, changed) {
  const controls = [...form.elements];
  const rows = controls.filter(({ name }) => name === "chosen");
  const [page, all] = controls.filter(({ name }) => name === "scope");
  if (changed.name === "scope" && (changed.checked || changed === page)) {
    for (const row of rows) row.checked = changed.checked;
  }
  const ticked = rows.filter(({ checked }) => checked).length;
  page.checked = ticked === rows.length;
  page.indeterminate = ticked > 0 && !page.checked;
  if (all && !page.checked) all.checked = false;
  const count = all?.checked ? Number(form.elements.total.value) : ticked;
  const label = form.closest("[data-selection]").querySelector("[data-selected]");
  label.textContent = label.dataset.selected.replace("{count}", count.toLocaleString("en"));
}

document.addEventListener("change", ({ target }) => {
  if (target.type === "checkbox" && target.form?.closest("[data-selection]")) keepInStep(target.form, target);
});

// Enter presses the button beside the field, and never the form's first.
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.isComposing && event.target.matches("[data-selection] .panel input")) {
    event.preventDefault();
    event.target.closest(".panel").querySelector("button").click();
  }
});
