// Calls the gateway, and asks for a token when it wants one.

import { byId, showProblem } from "./dom.js";

const TOKEN = "prparty-token";
let asking = null;

/** The gateway answered, and said no. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function call(path, { headers, ...options } = {}) {
  for (;;) {
    const token = sessionStorage.getItem(TOKEN);
    const authorization = token ? { Authorization: `Bearer ${token}` } : {};
    const response = await fetch(path, { ...options, headers: { ...headers, ...authorization } });
    if (response.ok) return response;
    if (response.status !== 401) throw await refusal(response);
    if (token === sessionStorage.getItem(TOKEN)) await (asking ??= askForToken(token));
  }
}

export const getJson = async (path) => (await call(path)).json();

export function offerToForgetToken() {
  const button = byId("forget-token");
  button.hidden = !sessionStorage.getItem(TOKEN);
  button.onclick = () => {
    sessionStorage.removeItem(TOKEN);
    location.reload();
  };
}

async function refusal(response) {
  const body = await response.json().catch(() => null); // a proxy's error page is not JSON
  const wait = response.headers.get("Retry-After");
  const message = body?.error?.message ?? `the gateway answered with status ${response.status}`;
  return new Refusal(response.status, wait ? `${message} (try again in ${wait} s)` : message);
}

async function askForToken(refusedToken) {
  const [form, input] = [byId("token-form"), byId("token")];
  showProblem(refusedToken && "The gateway refused that token.");
  form.hidden = false;
  input.focus();
  await new Promise((resolve) => {
    form.onsubmit = (event) => resolve(event.preventDefault());
  });
  sessionStorage.setItem(TOKEN, input.value.trim());
  form.reset();
  form.hidden = true;
  showProblem("");
  offerToForgetToken();
  asking = null;
}
