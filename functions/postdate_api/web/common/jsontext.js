// JSON handled as text. JSON.parse would round long numbers and reorder numeric keys.

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s"{}[\],:]+/g;
const MAX_INDENT = 24;

const opens = (token) => token === "{" || token === "[";
const closes = (token) => token === "}" || token === "]";

/** The tokens of one member of a JSON object, or null if it has none by that name. */
export function memberTokens(document, name) {
  const tokens = document.match(TOKEN);
  let depth = 0;
  let start = null;
  for (const [place, token] of tokens.entries()) {
    if (depth === 1 && start !== null && (token === "," || token === "}")) return tokens.slice(start, place);
    if (depth === 1 && token === ":" && tokens[place - 1] === `"${name}"`) start = place + 1;
    depth += opens(token) - closes(token);
  }
  return null;
}

/** Lays tokens out on indented lines. Returns `{text, kind}` pieces, where `kind` picks the colour. */
export function indented(tokens) {
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, MAX_INDENT))}`;
  return tokens.map((token, place) => {
    depth += opens(token) - closes(token);
    if (opens(token)) return { text: closes(tokens[place + 1]) ? token : token + newLine() };
    if (closes(token)) return { text: opens(tokens[place - 1]) ? token : newLine() + token };
    if (token === ",") return { text: token + newLine() };
    if (token === ":") return { text: ": " };
    return { text: token, kind: tokens[place + 1] === ":" ? "name" : token[0] === '"' ? "string" : "literal" };
  });
}
