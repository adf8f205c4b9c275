// The link to the server, and the banner that says when something is wrong with it.

import { byId } from "./dom.js";

const PULSE_MS = 1500;
const PATIENCE_MS = 15000;

class Broken extends Error {}

const headers = {};
const messages = { link: "", refusal: "", notice: "" }; // The first that is not empty is shown.

export function tell(kind, message) {
  messages[kind] = message;
  const shown = Object.keys(messages).find((each) => messages[each]);
  const text = messages[shown] ?? "";
  if (byId("problem").textContent !== text) byId("problem").textContent = text;
  byId("banner").className = shown ?? "";
  byId("dismiss").hidden = shown !== "notice";
}

function breakOff(message, isReplaced = false) {
  tell("link", message);
  byId("reload").hidden = !isReplaced;
  document.body.classList.add("unlinked");
  return new Broken(message);
}

// Sends a FormData as it is, any other body as JSON, and no body as a GET.
export async function ask(address, body, options = {}) {
  if (body instanceof FormData) Object.assign(options, { method: "POST", body });
  else if (body) Object.assign(options, { method: "POST", body: new Blob([JSON.stringify(body)], { type: "application/json" }) });
  let response, answer;
  try {
    response = await fetch(address, { headers, ...options });
    answer = await response.json();
  } catch {
    throw breakOff("The server does not answer. Start “ivi explore” again, and this page will carry on by itself.");
  }
  if (response.status === 409) throw breakOff(answer.error, true);
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

export function report(error) {
  if (!(error instanceof Broken)) tell("refusal", error.message);
}

const pause = () => new Promise((resolve) => setTimeout(resolve, PULSE_MS));

// The answer, or null. One that comes mends a broken link.
async function probe(address) {
  const answer = await ask(address, null, { signal: AbortSignal.timeout(PATIENCE_MS) }).catch(report);
  if (answer && messages.link) {
    tell("link", "");
    byId("reload").hidden = true;
    document.body.classList.remove("unlinked");
    dispatchEvent(new Event("relinked"));
  }
  return answer;
}

// Waits for the model's description, and from then on watches that the same model is served.
export async function connect() {
  let model;
  while (!(model = await probe("model"))) await pause();
  tell("refusal", "");
  headers["X-Model"] = model.token;
  (async () => {
    for (;;) await pause().then(() => document.hidden || probe("alive"));
  })();
  return model;
}

byId("reload").onclick = () => location.reload();
byId("dismiss").onclick = () => tell("notice", "");
