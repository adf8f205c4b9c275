// What keeps the controls, the pictures, the command and the address in step, on both pages.

import { byId } from "./dom.js";
import { connect, report, tell } from "./server.js";

const ADDRESS_MS = 200; // Browsers refuse to rewrite the address at every move of a drag.

export const model = await connect();
export const changed = () => dispatchEvent(new Event("changed"));

export function showCommand(command) {
  byId("command").textContent = command;
  byId("copy").textContent = "Copy command";
  document.querySelector("footer").hidden = !command;
}

// One request at a time, always for the newest setting, so that a drag builds up no queue.
// The body's state is "ready" only while the pictures are those of the controls.
function newestOnly(draw) {
  let isStale = false;
  let isBusy = false;
  return async () => {
    isStale = true;
    if (isBusy) return;
    isBusy = true;
    let state;
    document.body.dataset.state = "busy";
    while (isStale) {
      isStale = false;
      try {
        await draw();
        tell("refusal", "");
        state = "ready";
      } catch (error) {
        report(error);
        showCommand("");
        state = "failed";
      }
    }
    document.body.dataset.state = state;
    isBusy = false;
  };
}

// `save` gives the controls as pairs of a key and a value. `load` sets all the controls from a Map of such pairs, and
// deletes those that it could use. `draw` fetches and shows the pictures for the controls as they are.
export function start({ save, load, draw }) {
  const refresh = newestOnly(draw);
  let timer;

  function writeAddress() {
    const query = new URLSearchParams([...save(), ["model", model.fingerprint]]);
    history.replaceState(null, "", `#${query.toString().replaceAll("%2C", ",")}`);
  }

  function readAddress() {
    const pairs = new Map(new URLSearchParams(location.hash.slice(1)));
    const notices = [];
    if ((pairs.get("model") ?? model.fingerprint) !== model.fingerprint) {
      notices.push("This address was made with another model, so the pictures differ.");
    }
    pairs.delete("model");
    load(pairs);
    const unused = Array.from(pairs, (pair) => pair.join("=").replace(/^set\./, "")).join("; ");
    if (unused) notices.push(`This model cannot use part of the address: ${unused.slice(0, 200)}.`);
    tell("notice", notices.join(" "));
    changed();
  }

  addEventListener("changed", () => {
    clearTimeout(timer);
    timer = setTimeout(writeAddress, ADDRESS_MS);
    refresh();
  });
  addEventListener("relinked", refresh);
  addEventListener("hashchange", readAddress);
  byId("copy").onclick = async () => {
    getSelection().selectAllChildren(byId("command")); // It can be copied by hand, should the browser refuse.
    await navigator.clipboard.writeText(byId("command").textContent);
    byId("copy").textContent = "Copied";
  };
  byId("path").textContent = byId("path").title = model.path;
  document.querySelector("main").hidden = false;
  readAddress();
}
