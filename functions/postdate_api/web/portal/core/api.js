// Calls to the portal's routes, with their failures in a customer's words.

import { queryString, request } from "../../common/http.js";
import { BASE, currentToken, endLink } from "./link.js";

const NEVER = new Promise(() => {});

/** Gives the answer's text. If the link ends or is replaced meanwhile, it never settles, so nothing acts on it. */
export async function callForText(method, path, { query = {}, body } = {}) {
  const key = currentToken();
  if (!key) return NEVER;
  const isWrite = method !== "GET";
  const url = `${BASE}/v1/portal${path}${queryString(query)}`;
  try {
    const text = await request(method, url, { key, body, isWrite, atMostOnce: isWrite, explain });
    return key === currentToken() ? text : NEVER;
  } catch (error) {
    if (key !== currentToken()) return NEVER;
    if (error.status !== 401) throw error;
    endLink({ wasChanging: isWrite });
    return NEVER;
  }
}

export const call = async (...parts) => JSON.parse(await callForText(...parts));
export const get = (path, query) => call("GET", path, { query });
export const post = (path, body) => call("POST", path, { body });

/** Only a 4xx's detail is written for a customer. */
function explain({ status, problem, isWrite }) {
  if (problem && status < 500) return problem.detail;
  if (status === 429) return "The service is busy. Wait a moment, and try again.";
  const caveat = isWrite ? " It may have worked all the same, so check before you repeat it." : "";
  if (status) return `Something went wrong on our side. Try again shortly.${caveat}`;
  return `The service could not be reached. Check your connection, and try again.${caveat}`;
}
