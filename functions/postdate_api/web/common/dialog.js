// A modal form that confirms an action, and stays open to show the error if the action fails.

import { h } from "./dom.js";
import { inFormWords } from "./form-errors.js";
import { refresh } from "./refreshing.js";
import { showResult, toast } from "./toast.js";

/**
 * `submit` gets the form's values and returns the message to show once it has worked, or `{message, nextStep}`, if any.
 * A control is named after the API's field. If it stands for several, its `data-fields` lists them.
 * `where` is an element under the title that says where the action takes effect, and `placed` adds that to a message.
 */
export function openForm({ title, where, content, confirm, kind = "primary", submit, placed = (message) => message }) {
  const problem = h("p.problem", { role: "alert" });
  const yes = h(`button.button.${kind}`, { type: "submit" }, confirm);
  const no = h("button.button", { type: "button", onclick: () => dialog.close() }, "Close");
  const head = h("div", h("h2", { id: "dialog-title" }, title), where);
  const form = h("form", { onsubmit }, head, content, problem, h("footer", no, yes));
  const dialog = h("dialog", { "aria-labelledby": "dialog-title", "aria-describedby": where ? where.id : null }, form);

  const controlFor = (name) =>
    [...form.elements].find((control) => control.name === name || control.dataset.fields?.split(" ").includes(name));

  function showProblem(error) {
    const labelOf = (control) => control?.labels?.[0] ?? control?.querySelector("legend");
    problem.textContent = inFormWords(error, (name) => labelOf(controlFor(name))?.textContent);
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (yes.disabled) return;
    yes.disabled = true;
    problem.textContent = "";
    for (const input of form.elements) input.removeAttribute("aria-invalid");
    try {
      const result = await submit(Object.fromEntries(new FormData(form)));
      const { message, nextStep } = typeof result === "object" ? result : { message: result };
      if (message) showResult({ message: placed(message), nextStep });
      dialog.close();
    } catch (error) {
      yes.disabled = false;
      showProblem(error);
      if (!dialog.open) toast(placed(problem.textContent), "warning");
      const invalidField = error.field ? controlFor(error.field) : null;
      invalidField?.setAttribute("aria-invalid", "true");
      (invalidField ?? yes).focus();
    }
    refresh();
  }

  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return { dialog, yes, problem, showProblem };
}

export const closeDialog = () => document.querySelector("dialog")?.close();

export function field(label, control, hint) {
  control.id = `field-${control.name}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  const help = hint && h("p.quiet", { id: `${control.id}-hint` }, hint);
  return h("div.field", h("label", { for: control.id }, label), control, help);
}

export function textInput(name, attributes = {}) {
  return h("input", { name, autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });
}

/** The range makes the browser refuse a year that is half typed, or has a digit too many. */
export function timeInput(name, attributes = {}) {
  const range = { min: "2000-01-01T00:00", max: "2999-12-31T23:59:59" };
  return h("input", { name, type: "datetime-local", step: 1, ...range, ...attributes });
}

export function checkbox(name, label) {
  return h("label.checkbox", h("input", { type: "checkbox", name }), label);
}
