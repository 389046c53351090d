import { poll } from "./poll.js";
import { brief, bytes, cell, fill } from "./table.js";

const LONGEST_NAME = 80;

const order = document.getElementById("top-order");

const text = (name) => cell(brief(name, LONGEST_NAME) || "–", "text");
const count = (n) => n.toLocaleString("en", { maximumFractionDigits: n < 10 ? 1 : 0 });
const rate = (r) => [cell(count(r.messages_per_sec), "number"), cell(bytes(r.bytes_per_sec), "number")];
const name = (c) => text(c.addr ? c.name : "(the node)");
const id = (c) => (c.closed > 1 ? `(${count(c.closed)} closed)` : c.closed ? `${c.id} (closed)` : `${c.id || "–"}`);
const place = (c) => [text(c.node), id(c), c.addr || "–", text(c.user)];

function mainChannel({ channel, channel_percent: percent }) {
  return cell(channel ? brief(channel, LONGEST_NAME) + (percent < 100 ? ` (${percent}%)` : "") : "–", "text");
}

function show(top) {
  const nodes = `${top.nodes.length} of ${top.nodes.length + top.missing.length} nodes`;
  document.getElementById("top-total").textContent =
    `${count(top.messages_per_sec)} messages/s and ${bytes(top.bytes_per_sec)}/s on ${nodes}.${top.estimated ? " Rates are estimates." : ""}`;
  fill("publishers", top.publishers.map((p) => [name(p), mainChannel(p), ...rate(p), ...place(p)]), "Nobody is publishing.");
  fill("busiest", top.channels.map((c) => [cell((brief(c.name, LONGEST_NAME) || '""') + (c.shard ? " (shard)" : ""), "text"), ...rate(c)]),
    "Nothing is being published.");
  fill("slowest", top.subscribers.map((s) => [name(s), cell(bytes(s.pending_bytes), "number"), ...place(s)]), "Every subscriber is keeping up.");
  return top.missing.length ? `Missing: ${top.missing.map((m) => `${m.node} (${m.reason})`).join(", ")}.` : "";
}

poll(() => `top.json?by=${order.value}`, show, document.getElementById("top-trouble"));
