// A modal form that confirms an action, and stays open to show the error if the action fails.

import { h } from "../core/dom.js";
import { currentRoute, isInView, refresh } from "../core/router.js";
import { DEFAULT_TENANT } from "../core/tenants.js";
import { inFormWords } from "./form-errors.js";
import { showResult, toast } from "./toast.js";

/** Even `default` is named while the page shows another tenant, or all of them. */
const needsNaming = (tenant) => tenant && (tenant !== DEFAULT_TENANT || currentRoute().tenant !== DEFAULT_TENANT);

export const inTenant = (tenant, message) => (needsNaming(tenant) ? `In ${tenant}: ${message}` : message);

/**
 * `tenant` is where the action takes effect. A dialog that was still loading when the user left that tenant does not
 * open. One that `mayFollow` does, because it is opened from a result, which stays on screen.
 *
 * `submit` gets the form's values and returns the message to show once it has worked, or `{message, nextStep}`, if any.
 * A control is named after the API's field. If it stands for several, its `data-fields` lists them.
 */
export function openDialog({ tenant, mayFollow, title, content, confirm, kind = "primary", submit }) {
  if (tenant && !mayFollow && !isInView(tenant)) throw new Error(`You left the tenant ${tenant}, so nothing was done.`);
  const problem = h("p.problem", { role: "alert" });
  const yes = h(`button.button.${kind}`, { type: "submit" }, confirm);
  const no = h("button.button", { type: "button", onclick: () => dialog.close() }, "Close");
  const where = needsNaming(tenant) && h("p.where", { id: "dialog-tenant" }, "In the tenant ", h("strong", tenant));
  const head = h("div", h("h2", { id: "dialog-title" }, title), where);
  const form = h("form", { onsubmit }, head, content, problem, h("footer", no, yes));
  const dialog = h("dialog", { "aria-labelledby": "dialog-title", "aria-describedby": where ? where.id : null }, form);

  const controlFor = (name) =>
    [...form.elements].find((control) => control.name === name || control.dataset.fields?.split(" ").includes(name));

  function showProblem(error) {
    problem.textContent = inFormWords(error, (name) => controlFor(name)?.labels?.[0]?.textContent);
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
      if (message) showResult({ message: inTenant(tenant, message), nextStep });
      dialog.close();
    } catch (error) {
      yes.disabled = false;
      showProblem(error);
      if (!dialog.open) toast(inTenant(tenant, problem.textContent), "warning");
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
