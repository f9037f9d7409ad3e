// Asking for the API key.

import { h } from "../../common/dom.js";
import { stack } from "../core/api.js";
import { keepKey, noteStatus } from "../core/session.js";

/** Strips what surrounds a key that was copied from a terminal, an .env file or a curl command. */
function cleaned(typed) {
  const bare = typed.replace(/[\u200b\ufeff]/g, "").trim();
  const label = /^(?:export\s+)?POSTDATE_API_KEY=|^API key:\s*|^["']?(?:Authorization:\s*)?Bearer\s+/i;
  return bare.replace(label, "").replace(/^["']|["']$/g, "");
}

/** What a 401 says of the key. */
export function keyProblem({ message }, otherwise) {
  if (message.startsWith("The API key expired")) return "The key has expired. Enter another.";
  return message.startsWith("The API key was for the tenant") ? "The key's tenant has been deleted." : otherwise;
}

export function signIn(message, onAccepted) {
  // The input has no name, so no form submission could ever put it in a URL.
  const input = h("input", { id: "key", type: "password", required: true, autocomplete: "off" });
  const problem = h("p.problem", { role: "alert" }, message);

  async function onsubmit(event) {
    event.preventDefault();
    const key = cleaned(input.value);
    try {
      if (!/^[ -~]+$/.test(key)) throw new Error("That has characters that no key has. Copy it again.");
      noteStatus(await stack.call("GET", "status", { key }));
    } catch (error) {
      problem.textContent = error.status === 401 ? keyProblem(error, "That key is wrong, or has been revoked.") : error.message;
      return input.select();
    }
    keepKey(key);
    onAccepted();
  }

  return h("main.sign-in", { "data-key": "sign-in" },
    h("form.card", { onsubmit },
      h("h1.brand", "Postdate"),
      h("div.field",
        h("label", { for: "key" }, "API key"),
        input,
        h("p.quiet", "It is kept in this tab only. Locally, ", h("code", "postdate dev"), " prints it.")),
      problem,
      h("button.button.primary", { type: "submit" }, "Sign in")));
}
