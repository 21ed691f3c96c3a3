"use strict";
// Two bodies as rows of a table, aligned member by member. Recorded text reaches the page only as text nodes.

const CONTEXT_ROWS = 3, SHORT_ROWS = 24, UNFOLD_ROWS = 500;
const UNPRINTABLE = /[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]/gu;
const printable = (text) => text.replace(UNPRINTABLE, (it) => "\\u" + it.charCodeAt(0).toString(16).padStart(4, "0"));

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) if (child) made.append(typeof child === "string" ? printable(child) : child);
  return made;
}

// JSON.parse would round large numbers and move numeric keys, so scalars stay as they were spelled.
function parseBody(text) {
  const tokens = text.match(/"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]]|[^\s,:{}[\]"]+/g);
  let at = 0;
  function node(pointer, label) {
    const open = tokens[at++], close = { "{": "}", "[": "]" }[open];
    if (!close) return { pointer, label, open };
    const children = new Map();
    while (tokens[at] !== close) {
      const spelled = open === "{" ? tokens[at++] : "", key = spelled ? JSON.parse(spelled) : String(children.size);
      children.set(key, node(`${pointer}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`, spelled && `${spelled}: `));
    }
    at++;
    return children.size ? { pointer, label, open, close, children } : { pointer, label, open: open + close };
  }
  return node("", "");
}

function pairChildren(live, env, marks) {
  const ours = live?.children ?? new Map(), theirs = env?.children ?? new Map();
  if ((live ?? env).open === "{") {
    return [...new Set([...ours.keys(), ...theirs.keys()])].map((key) => [ours.get(key), theirs.get(key)]);
  }
  const sides = [[...ours.values()], [...theirs.values()]], next = [0, 0], pairs = [];
  const alone = (side) => marks[side].get(sides[side][next[side]]?.pointer)?.alone;
  while (next[0] < sides[0].length || next[1] < sides[1].length) {
    const taken = alone(0) ? [true, false] : [!alone(1), true];
    pairs.push(taken.map((take, side) => (take ? sides[side][next[side]++] : undefined)));
  }
  return pairs;
}

// A row is a pair of cells, either of which may be absent. A mark covers all that its value holds, unless it is shallow.
function addRows(rows, nodes, marks, depth, inherited, commas) {
  const [live, env] = nodes;
  if (live && env && (live.children || env.children) && live.open[0] !== env.open[0]) {
    addRows(rows, [live, undefined], marks, depth, inherited, commas);
    return addRows(rows, [undefined, env], marks, depth, inherited, commas);
  }
  const own = nodes.map((it, side) => it && marks[side].get(it.pointer));
  const below = own.map((mark, side) => (mark && !mark.shallow ? mark.kind : inherited[side]));
  const indent = "  ".repeat(depth);
  rows.push(nodes.map((node, side) => node && {
    text: indent + node.label + node.open + (node.children ? "" : commas[side]),
    kind: own[side]?.kind ?? inherited[side],
    note: own[side]?.note,
  }));
  if (!live?.children && !env?.children) return;
  const holders = nodes.map((node) => (node?.children ? node : undefined)), pairs = pairChildren(...holders, marks);
  const lasts = nodes.map((_, side) => pairs.findLastIndex((pair) => pair[side]));
  pairs.forEach((pair, index) => addRows(rows, pair, marks, depth + 1, below, lasts.map((last) => (index < last ? "," : ""))));
  rows.push(holders.map((holder, side) => holder && { text: indent + holder.close + commas[side], kind: below[side] }));
}

function zipped(left, right) {
  return Array.from({ length: Math.max(left.length, right.length) }, (_, index) => [left[index], right[index]]);
}

function bodyRows(bodies, marks) {
  const rows = [], trees = bodies.map((it) => (it?.[0] === "json" ? parseBody(it[1]) : undefined));
  if (trees.some(Boolean)) addRows(rows, trees, marks, 0, [], ["", ""]);
  if (trees.every(Boolean)) return rows;
  const lines = bodies.map((body, side) => (body && !trees[side] ? body[1].split(/\r?\n/) : []));
  return zipped(...bodies.map((body, side) => trees[side] ? rows.map((row) => row[side]) : lines[side].map((text, index) => {
    const mark = text !== lines[1 - side][index] && marks[side].get("");
    return { text, kind: body[0] === "note" ? "note" : "", ...mark };
  })));
}

function rowElement(row) {
  return element("tr", {}, row.map((cell) =>
    element("td", { className: cell?.kind ?? "" }, cell?.text, cell?.note && element("small", {}, cell.note))));
}

function foldElement(rows) {
  const button = element("button", { className: "link" }, `${rows.length} more lines`);
  const fold = element("tr", { className: "fold" }, element("td", { colSpan: 2 }, button));
  const rest = rows.slice(UNFOLD_ROWS);
  button.onclick = () => fold.replaceWith(...rows.slice(0, UNFOLD_ROWS).map(rowElement), ...(rest.length ? [foldElement(rest)] : []));
  return fold;
}

// The whole body, with the rows that are folded away.
function copyButton(body) {
  if (!body || body[0] === "note") return undefined;
  const button = element("button", { className: "link copy", title: "Copy this body" }, "Copy");
  const lines = () => bodyRows([body, body], [new Map(), new Map()]).map(([cell]) => printable(cell.text));
  button.onclick = () => navigator.clipboard.writeText(lines().join("\n")).then(() => (button.textContent = "Copied"));
  return button;
}

// A long table shows its first rows and those near a difference, or else near any mark, and folds the rest.
function sidesTable(titles, rows, bodies) {
  const heads = titles.map((title, side) => element("th", {}, element("span", {}, title), copyButton(bodies[side])));
  const table = element("table", { className: "sides" }, element("tr", {}, heads));
  // A selection stays in the column where it starts.
  table.onmousedown = ({ target }) => (table.dataset.side = target.closest("td")?.cellIndex ?? "");
  const isDifference = (row) => row.some((cell) => cell?.kind === "differs" && cell.note);
  const marked = rows.some(isDifference) ? isDifference : (row) => row.some((cell) => cell?.kind);
  const near = new Set(rows.flatMap((row, index) =>
    marked(row) ? Array.from({ length: 2 * CONTEXT_ROWS + 1 }, (_, step) => index - CONTEXT_ROWS + step) : []));
  let hidden = [];
  const flush = () => {
    table.append(...(hidden.length > CONTEXT_ROWS ? [foldElement(hidden)] : hidden.map(rowElement)));
    hidden = [];
  };
  rows.forEach((row, index) => {
    const shown = rows.length <= SHORT_ROWS || index < (near.size ? CONTEXT_ROWS : SHORT_ROWS) || near.has(index);
    if (!shown || table.childElementCount > UNFOLD_ROWS) return hidden.push(row);
    flush();
    table.append(rowElement(row));
  });
  flush();
  return table;
}
