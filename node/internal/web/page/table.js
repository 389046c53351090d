// Names come from clients, so everything is set as text, never as markup.

// brief cuts a text that would swamp its table.
export const brief = (text, longest) => (text.length > longest ? text.slice(0, longest).toWellFormed() + "…" : text);

export function bytes(n) {
  const [size, unit] = [[2 ** 30, "GiB"], [2 ** 20, "MiB"], [2 ** 10, "KiB"]].find(([size]) => n >= size) ?? [];
  return unit ? `${(n / size).toFixed(1)} ${unit}` : `${Math.ceil(n)} B`;
}

// cell describes a table cell with a class.
export const cell = (text, className) => ({ text, className });

// row makes a table row of strings and cells.
export function row(cells) {
  const tr = document.createElement("tr");
  for (const value of cells) {
    const { text, className = "" } = typeof value === "string" ? { text: value } : value;
    Object.assign(tr.insertCell(), { textContent: text, className });
  }
  return tr;
}

// fill replaces a table's rows, unless they are the same, so that text in it can be selected.
export function fill(id, rows, whenEmpty) {
  const table = document.getElementById(id);
  const content = JSON.stringify(rows);
  if (table.content === content) return;
  table.content = content;
  const filled = rows.length ? rows.map(row) : [row([cell(whenEmpty, "empty")])];
  if (!rows.length) filled[0].cells[0].colSpan = table.tHead.rows[0].cells.length;
  table.tBodies[0].replaceChildren(...filled);
}
