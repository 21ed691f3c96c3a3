// The filters, the list of steps, and the link to each.

const LISTED = 200;
const byId = (id) => document.getElementById(id);
const cells = [...document.querySelectorAll("#grid .cell")];
const filters = Object.fromEntries(["category", "tool", "cause", "text"].map((id) => [id, byId(id)]));
const indexOfLink = new Map(steps.map((step, index) => [linkTo(printable(step.id)), index]));
steps.forEach((step, index) => indexOfLink.set(linkTo(step.id), index));
let chosen = -1;

function matcher() {
  const { category, tool, cause, text } = filters;
  const sought = text.value && new RegExp(text.value.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"), "i");
  const inBody = sought && bodies.map(([, it]) => sought.test(it));
  const says = (step) => [step.id, step.tool, step.cause, ...(step.differences ?? []).map((it) => it.words)].some((it) => it && sought.test(it))
    || [step.asked, step.sent, step.live, step.env].some((it) => it && (inBody[it.body] || sought.test(it.head.join(" "))));
  return (step) => (!category.value || step.categories?.some((it) => category.value === "*" || it === category.value))
    && (!tool.value || printable(step.tool ?? "") === tool.value)
    && (!cause.value || printable(step.cause ?? "") === cause.selectedOptions[0].textContent)
    && (!sought || says(step));
}

function listSteps(indexes) {
  const items = indexes.slice(0, LISTED).map((index) => {
    const step = steps[index], glyph = element("i", { className: `cell ${step.state}` }, cells[index].textContent);
    const lines = element("span", {}, element("code", { title: printable(step.call) }, step.call.replace(/ .+(.{25})$/u, " …$1")), element("span", { className: "quiet" }, step.id));
    return element("a", { href: linkTo(step.id), className: index === chosen ? "chosen" : "" }, glyph, lines);
  });
  const more = element("button", {}, "Show more");
  more.onclick = () => more.replaceWith(...listSteps(indexes.slice(LISTED)));
  return indexes.length > LISTED ? [...items, more] : items;
}

function show(index) {
  for (const it of document.querySelectorAll(".chosen")) it.classList.remove("chosen");
  chosen = index;
  if (index < 0) return byId("step").replaceChildren(element("p", { className: "quiet" }, "No step to show."));
  const link = linkTo(steps[index].id);
  for (const it of [cells[index], ...byId("list").children]) if (it === cells[index] || it.hash === link) it.classList.add("chosen");
  byId("step").replaceChildren(...stepElements(steps[index]));
}

function applyFilters() {
  const matches = steps.map(matcher()), found = matches.flatMap((match, index) => (match ? [index] : []));
  cells.forEach((cell, index) => cell.classList.toggle("out", !matches[index]));
  byId("count").textContent = `${found.length.toLocaleString("en")} of ${steps.length.toLocaleString("en")}`;
  byId("list").replaceChildren(...listSteps(found));
  if (!matches[chosen]) show(found.find((index) => steps[index].cause) ?? found[0] ?? -1);
}

function filterBy(name, choose) {
  for (const filter of Object.values(filters)) filter.value = "";
  if (name) choose(filters[name]);
  applyFilters();
  byId("steps").scrollIntoView();
}

function followLink(hash) {
  const index = indexOfLink.get(linkTo(decodeURIComponent(hash.slice(1))));
  if (index === undefined) return;
  show(index);
  byId("steps").scrollIntoView();
}

document.addEventListener("click", ({ target }) => {
  const { cause, tool } = target.closest(".link")?.dataset ?? {};
  if (cause) filterBy("cause", (filter) => (filter.selectedIndex = Number(cause) + 1));
  if (tool) filterBy("tool", (filter) => (filter.value = tool));
  if (location.hash && target.closest("a")?.hash === location.hash) followLink(location.hash);
});
byId("clear").onclick = () => filterBy();
byId("filters").oninput = applyFilters;
window.onhashchange = () => followLink(location.hash);
applyFilters();
followLink(location.hash);
