// Chooses the view from the address, and starts reviews.

import { call, getJson, offerToForgetToken, Refusal } from "./api.js";
import { byId, showProblem } from "./dom.js";
import { showHistory } from "./history.js";
import { showRun } from "./run.js";
import { ACCEPT_EVENTS } from "./stream.js";

const PLAIN = "prparty-plain";
let shownPath = location.pathname;

function showView(name) {
  for (const part of document.querySelectorAll("[data-view]")) part.hidden = part.dataset.view !== name;
}

function report(error) {
  if (!(error instanceof Refusal)) console.error(error);
  showProblem(error instanceof Refusal ? `The gateway says: ${error.message}` : `Something went wrong: ${error.message}`);
}

/** `readSource` gives the request's source, such as `{patch: {diff}}`. */
async function startReview(readSource) {
  if (document.body.ariaBusy === "true") return;
  document.body.ariaBusy = "true";
  showProblem("");
  let response;
  try {
    const request = { ...(await readSource()), include_diff: true, council: byId("with-council").checked };
    const headers = { ...ACCEPT_EVENTS, "Content-Type": "application/json" };
    response = await call("/v1/reviews", { method: "POST", headers, body: JSON.stringify(request) });
  } finally {
    document.body.ariaBusy = null;
  }
  shownPath = response.headers.get("Location").replace(/^\/v1/, "");
  history.pushState(null, "", shownPath);
  showView("run");
  scrollTo(0, 0);
  byId("title").focus({ preventScroll: true });
  await showRun(shownPath, response);
}

function showHome() {
  const startDemo = (name) => startReview(async () => ({ change: await getJson(`/demos/${encodeURIComponent(name)}`) }));
  for (const button of document.querySelectorAll("[data-demo]")) {
    button.onclick = () => startDemo(button.dataset.demo).catch(report);
  }
  byId("diff-form").onsubmit = (event) => {
    event.preventDefault();
    startReview(() => ({ patch: { diff: byId("diff").value } })).catch(report);
  };
  showView("home");
  return showHistory();
}

function setPlain(plain) {
  byId("plain").checked = plain;
  document.body.classList.toggle("plain", plain);
}

setPlain(localStorage.getItem(PLAIN) === "true");
byId("plain").onchange = ({ target }) => {
  setPlain(target.checked);
  localStorage.setItem(PLAIN, target.checked);
};
addEventListener("popstate", () => location.pathname === shownPath || location.reload());
offerToForgetToken();

if (shownPath === "/") {
  showHome().catch(report);
} else {
  showView("run");
  showRun(shownPath).catch(report);
}
