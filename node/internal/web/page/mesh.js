const RADIUS = 100;
const LONGEST_LABEL = 14;

function shape(name, attributes, tooltip) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  if (tooltip) element.appendChild(shape("title", {})).textContent = tooltip;
  return element;
}

// A member that this node can hear reports its own links. Of two that it cannot, nothing is known.
function link(a, b) {
  const [reporter, other] = b.state === "self" || !a.links ? [b, a] : [a, b];
  if (!reporter.links) return ["unknown", "unknown"];
  const path = reporter.links[other.boot];
  if (!path) return ["broken", "broken"];
  return [path === "direct" ? "direct" : "relayed", path];
}

// drawMesh puts the members on a circle, in the same places on every node's page.
export function drawMesh(svg, members) {
  const placed = members.toSorted((a, b) => a.name.localeCompare(b.name, "en", { numeric: true })).map((member, i) => {
    const angle = (2 * Math.PI * i) / members.length;
    return { ...member, dx: Math.sin(angle), dy: -Math.cos(angle) };
  });
  const radius = members.length > 1 ? RADIUS : 0;
  const crowded = members.length > 9;
  const lines = placed.flatMap((a, i) => placed.slice(i + 1).map((b) => {
    const [kind, path] = link(a, b);
    const ends = { x1: a.dx * radius, y1: a.dy * radius, x2: b.dx * radius, y2: b.dy * radius };
    return shape("line", { ...ends, class: kind }, `${a.name} – ${b.name}: ${path}`);
  }));
  const nodes = placed.flatMap(({ name, state, dx, dy }) => {
    const anchor = Math.abs(dx) < 0.2 ? "middle" : dx > 0 ? "start" : "end";
    const label = shape("text", { x: dx * (radius + 18), y: dy * (radius + 20), "text-anchor": anchor });
    label.textContent = name.length > LONGEST_LABEL ? "…" + name.slice(1 - LONGEST_LABEL) : name;
    return [shape("circle", { cx: dx * radius, cy: dy * radius, r: crowded ? 7 : 12, class: state }, `${name}: ${state}`), label];
  });
  svg.classList.toggle("crowded", crowded);
  svg.replaceChildren(...lines, ...nodes);
}
