// A preview is of the form as it was sent, so any change to the form takes it away.
document.getElementById("import")?.addEventListener("input", () => {
  document.getElementById("report").replaceChildren();
});
