// One step: its request, both answers with their marks, and what the rules found.

const { steps, bodies } = JSON.parse(document.getElementById("data").textContent);
const SIDES = [document.body.dataset.live, document.body.dataset.env];
const VERDICTS = { agrees: "Agrees", first: "The first divergence of this probe", differs: "Differs", follows: "Differs", uncompared: "Not compared" };
const NOT_IN_A_BODY = ["status", "request", "unmapped-id", "refused", "no-tool", "not-served"];

const linkTo = (id) => "#" + encodeURIComponent(id.toWellFormed?.() ?? id);
const placeOf = (found) => (found.header ? `header ${found.header}` : found.pointer);

function marksOf(step) {
  const marks = [new Map(), new Map()];
  const mark = (found, how) => {
    if (!found.header) [found.pointer, found.env_pointer ?? found.pointer].forEach((it, side) => marks[side].set(it, how));
  };
  for (const pointer of step.guessed ?? []) marks[1].set(pointer, { kind: "accepted", note: "guess", shallow: true });
  for (const it of step.accepted ?? []) mark(it, { kind: "accepted", note: it.rule, shallow: true });
  for (const { found } of step.differences ?? []) {
    if (NOT_IN_A_BODY.includes(found.category)) continue;
    mark(found, { kind: "differs", note: found.category, shallow: ["length", "order"].includes(found.category) });
    const alone = { kind: "differs", note: "only here", alone: true };
    for (const index of found.only_live ?? []) marks[0].set(`${found.pointer}/${index}`, alone);
    for (const index of found.only_env ?? []) marks[1].set(`${found.env_pointer ?? found.pointer}/${index}`, alone);
  }
  return marks;
}

const bodiesOf = (messages) => messages.map((message) => message && bodies[message.body]);

function messageRows(messages, marks, absent) {
  const heads = messages.map((it) => (it ? it.head.map((text) => ({ text })) : [{ text: absent, kind: "note" }]));
  return [...zipped(...heads), ...bodyRows(bodiesOf(messages), marks)];
}

function requestTable(step) {
  const rows = messageRows([step.asked, step.sent], [new Map(), new Map()], "No such call");
  for (const [asked, sent] of rows) if (asked && sent && asked.text !== sent.text) asked.kind = sent.kind = "changed";
  const sent = SIDES[1] === "Environment" ? "As translated" : SIDES[1];
  const shown = rows.filter((row) => !row.every((cell) => cell?.text === "No body"));
  return sidesTable(["As recorded", sent], shown, bodiesOf([step.asked, step.sent]));
}

function answersTable(step) {
  const rows = messageRows([step.live, step.env], marksOf(step), "No answer");
  if (step.categories?.includes("status")) for (const cell of rows[0]) Object.assign(cell, { kind: "differs", note: "status" });
  const answerer = step.source && step.source !== "counterpart" ? `${SIDES[1]}: ${step.source}` : SIDES[1];
  return sidesTable([SIDES[0], answerer], rows, bodiesOf([step.live, step.env]));
}

function findings(title, rows) {
  const table = element("table", { className: "findings" }, rows.map((row) => element("tr", {}, row.map((it) => element("td", {}, it)))));
  return rows.length ? [element("h4", {}, title), table] : [];
}

function stepElements(step) {
  const differences = (step.differences ?? []).map(({ found, words, confidence }) =>
    [found.category, placeOf(found), confidence ? `${words} (${confidence})` : words]);
  if (step.omitted) differences.push(["", "", `and ${step.omitted} more`]);
  const accepted = (step.accepted ?? []).map((it) =>
    [it.rule, placeOf(it), (it.live ? `${it.live} = ${it.env}` : "") + (it.learned_at == null ? "" : `, learned at #${it.learned_at}`)]);
  const follows = step.follows && ["It follows from ", element("a", { href: linkTo(step.follows) }, step.follows), ", where "];
  return [
    element("h3", {}, element("a", { href: linkTo(step.id), title: "A link to this step" }, step.id), " ", step.tool),
    element("p", {}, element("b", {}, `${VERDICTS[step.state]}. `), follows, step.cause && `${step.cause.replaceAll("`", "")}.`, step.uncompared),
    step.nearest && element("p", { className: "quiet" }, `Nearest tool: ${step.nearest}`),
    step.guessed?.length && element("p", { className: "quiet" }, `Guessed: ${step.guessed.join(", ")}`),
    step.ignored_query?.length && element("p", { className: "quiet" }, `Query names that the tool does not take: ${step.ignored_query.join(", ")}`),
    ...findings("Differences", differences),
    ...(step.asked || step.sent ? [element("h4", {}, "Request"), requestTable(step), element("h4", {}, "Answers"), answersTable(step)] : []),
    ...findings("Normalised, by rule", accepted),
  ].filter(Boolean);
}
