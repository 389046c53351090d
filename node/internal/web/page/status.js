import { drawMesh } from "./mesh.js";
import { poll } from "./poll.js";
import { brief, cell, fill } from "./table.js";

const SAMPLES = 60;
const LONGEST_NAME = 80;

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const count = (n) => cell(n.toLocaleString("en"), "number");
const micros = (n) => (n < 1000 ? `${n} µs` : `${(n / 1000).toFixed(1)} ms`);

function duration(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

let previous; // the last status, and when it came
const rates = {}; // recent rates, by counter

function showRates(status, now) {
  const sameRun = previous?.status.members[0].boot === status.members[0].boot;
  for (const tile of document.querySelectorAll("[data-counter]")) {
    const name = tile.dataset.counter;
    if (!sameRun) {
      rates[name] = [];
      continue;
    }
    const rate = Math.max(0, (1000 * (status[name] - previous.status[name])) / (now - previous.now));
    const samples = (rates[name] = [...rates[name].slice(1 - SAMPLES), rate]);
    const top = Math.max(1, ...samples);
    const points = samples.map((value, i) => `${SAMPLES - samples.length + i},${20 - (20 * value) / top}`);
    tile.querySelector("b").textContent = `${compact.format(Math.round(rate))}/s`;
    tile.querySelector("polyline").setAttribute("points", points.join(" "));
  }
  for (const tile of document.querySelectorAll("[data-figure]")) {
    tile.querySelector("b").textContent = status[tile.dataset.figure].toLocaleString("en");
  }
  previous = { status, now };
}

// showVoters returns what is wrong with the shared keys, if anything.
function showVoters(status) {
  document.getElementById("shared-keys").hidden = !status.voters;
  if (!status.voters) return "";
  const summary = status.keys_majority ? `${status.keys_leader} leads in term ${status.keys_term}` : "No majority";
  document.getElementById("leader").textContent = [summary, `this node: ${status.keys_role}`, status.keys_problem].filter(Boolean).join(" · ");
  fill("voters", status.voters.map((v) => [cell(v.name, "text"), cell(v.state, v.state), v.state === "unknown" ? cell("–", "number") : count(v.lag)]));
  if (!status.keys_majority) return "The shared keys have no majority: commands on keys fail.";
  return status.keys_problem && "The shared keys need attention.";
}

// showWarnings leaves an unchanged list alone, so that a screen reader does not repeat it.
function showWarnings(warnings) {
  const list = document.getElementById("warnings");
  if (JSON.stringify([...list.children].map((item) => item.textContent)) === JSON.stringify(warnings)) return;
  list.replaceChildren(...warnings.map((textContent) => Object.assign(document.createElement("p"), { textContent })));
}

function show(status) {
  document.title = `${status.name} · Grapevine`;
  document.getElementById("identity").textContent =
    `node ${status.name} of cluster ${status.cluster} · version ${status.version} · up ${duration(status.uptime_seconds)}`;
  showWarnings(status.warnings);
  showRates(status, performance.now());
  drawMesh(document.getElementById("mesh"), status.members);
  fill("members", status.members.map((m) => [
    m.name, m.client_addr, cell(m.state, m.state), m.path || "–",
    cell(m.path ? micros(m.rtt_us) : "–", "number"), count(m.lag), count(m.subscriptions), cell(m.boot, "boot"),
  ]));
  fill("channels", (status.channels ?? []).map((c) => [cell(brief(c.name, LONGEST_NAME), "text"), c.kind, count(c.subscribers)]), "No subscriptions.");
  fill("events", (status.events ?? []).map((e) => [
    new Date(e.time).toLocaleTimeString(), cell(e.reason ? `${e.event} (${e.reason})` : e.event, e.event), cell(e.node, "text"), cell(e.boot, "boot"),
  ]), "None so far.");
  const keysTrouble = showVoters(status);
  if (keysTrouble) return keysTrouble;
  if (status.writes_refused) return "The disk is failing: writes are refused.";
  return status.publishers_held ? "Publishers are waiting for a slow peer or disk." : "";
}

poll(() => "status.json", show, document.getElementById("trouble"));
