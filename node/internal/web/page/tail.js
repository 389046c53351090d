import { brief, cell, row } from "./table.js";

const KEPT_ROWS = 100;
const LONGEST_TEXT = 300;
const DRAW_MS = 200;

const form = document.getElementById("tail-form");
const state = document.getElementById("tail-state");
const rows = document.getElementById("tail").tBodies[0];

let source;
let arrived = []; // not yet drawn, oldest first

function part(data, name) {
  const text = data[name] ?? `base64:${data[name + "_base64"]}`;
  return cell(brief(text, LONGEST_TEXT), "text");
}

// A busy channel is drawn a few times a second, and only its newest messages.
function add(cells) {
  if (arrived.push([new Date().toLocaleTimeString(), ...cells]) > KEPT_ROWS) arrived.shift();
  if (arrived.length > 1) return;
  setTimeout(() => {
    rows.prepend(...arrived.map(row).reverse());
    arrived = [];
    while (rows.children.length > KEPT_ROWS) rows.lastChild.remove();
  }, DRAW_MS);
}

function stop(why) {
  source.close();
  source = undefined;
  form.toggle.textContent = "Start";
  state.textContent = why;
}

function start() {
  const url = new URL("subscribe", location.origin + location.pathname);
  url.searchParams.set("pattern", form.pattern.value);
  source = new EventSource(url);
  form.toggle.textContent = "Stop";
  state.textContent = "connecting";
  source.onopen = () => (state.textContent = "listening");
  source.onmessage = (event) => {
    const data = JSON.parse(event.data);
    add([part(data, "channel"), part(data, "payload")]);
  };
  source.addEventListener("gap", () => add([cell("gap", "gap"), "Messages may have been dropped here."]));
  source.onerror = async () => {
    state.textContent = "reconnecting";
    if (source.readyState !== EventSource.CLOSED) return;
    stop("refused");
    // An EventSource does not show the node's reason.
    const response = await fetch(url);
    if (response.ok) response.body.cancel();
    else state.textContent = await response.text();
  };
}

form.onsubmit = (event) => {
  event.preventDefault();
  if (source) stop("");
  else start();
};
