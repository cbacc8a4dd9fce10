// What several pages are made of.
import { get } from "./api.js";
import { fill, go, h, link } from "./dom.js";
import { instant, named } from "./format.js";
import { t } from "./language.js";

export const heading = (title, ...tools) => h("div.heading", h("h1", title), h("div.tools", tools));

export const card = (title, ...content) => h("section.card", title && h("h2", title), content);

export const badge = (text, tone = "") => h(`span.badge.${tone}`, text);

export const empty = (text) => h("p.empty", text);

export const quiet = (...content) => h("span.quiet", content);

export const twoLines = (first, second) => h("div", first, second && h("div.quiet", second));

export const button = (text, onclick, kind = "") => h(`button.${kind}`, { type: "button", onclick }, text);

export const problem = (error) =>
  h("div.banner.bad", { role: "alert" }, h("strong", t("failed_to_load")), error.message);

export const taskLink = (id, text) => link("task", { id }, text || id);

export const caseLink = (key, text) => link("case", { key }, text || key);

export const holderOf = (task) => (task.assignee ? named(task.assignee, task.holder_name) : t("nobody"));

export function taskBadges(task) {
  const tones = { held: "warn", unassignable: "bad", waits_for_room: "warn", delegated: "", suspended: "" };
  const states = { ...task, unassignable: task.unassignable || task.candidates_left };
  return Object.entries(tones).map(([state, tone]) => states[state] && badge(t(state), tone));
}

/** Pairs of a word's key and its content. Empty ones are left out. */
export function facts(pairs) {
  return h(
    "dl.facts",
    pairs.map(([key, value]) => (value ? h("div", h("dt", t(key)), h("dd", value)) : null)),
  );
}

/** Columns are pairs of a word's key and a function of the row. Each cell carries its heading, for a phone. */
export function table(columns, rows) {
  const head = h(
    "thead",
    h(
      "tr",
      columns.map(([key]) => h("th", { scope: "col" }, t(key))),
    ),
  );
  return h(
    "table",
    head,
    h(
      "tbody",
      rows.map((row) => tableRow(columns, row)),
    ),
  );
}

function tableRow(columns, row) {
  const cells = columns.map(([key, cell]) =>
    h(`td.${key && `is-${key}`}`, { "data-label": t(key) }, h("div", [cell(row)])),
  );
  return h("tr", cells);
}

/** A table of one of the API's lists, which grows by a page at a time. */
export async function pagedTable(path, parameters, columns, whenEmpty) {
  let page = await get(path, parameters);
  if (!page.rows.length && !page.after) return empty(whenEmpty);
  const rows = table(columns, page.rows);
  const foot = h("div.more");
  const offerMore = (error) => fill(foot, error && problem(error), page.after && button(t("more"), loadMore));
  async function loadMore(event) {
    event.target.disabled = true;
    try {
      page = await get(path, { ...parameters, after: page.after });
      rows.tBodies[0].append(...page.rows.map((row) => tableRow(columns, row)));
      offerMore();
    } catch (error) {
      offerMore(error);
    }
  }
  return [rows, offerMore()];
}

export const field = (key, ...control) => h("label.field", h("span", t(key)), control);

export function choice(name, options, chosen) {
  const offered = options.map(([value, text]) => h("option", { value, selected: value === (chosen ?? "") }, text));
  return h("select", { name, onchange: (event) => event.target.form.requestSubmit() }, offered);
}

/** An input that suggests ids from the directory: `people`, `departments` or `pools`. */
export function picker(name, kinds, attributes = {}) {
  const options = h("datalist", { id: `options-${name}` });
  let timer;
  async function suggest(search) {
    const found = await get("directory", { search }).catch(() => ({}));
    fill(
      options,
      kinds.flatMap((kind) => found[kind] ?? []).map(({ id, name }) => h("option", { value: id }, name)),
    );
  }
  function oninput({ target }) {
    clearTimeout(timer);
    timer = setTimeout(suggest, 150, target.value.trim());
  }
  return [
    h("input", { name, list: options.id, autocomplete: "off", oninput, onfocus: oninput, ...attributes }),
    options,
  ];
}

export const valuesOf = (form) =>
  Object.fromEntries([...new FormData(form)].map(([name, text]) => [name, text.trim()]));

/** Its values become the page's address, so that a view can be bookmarked and passed on. */
export function filters(page, ...fields) {
  function onsubmit(event) {
    event.preventDefault();
    go(page, valuesOf(event.target));
  }
  return h("form.filters", { onsubmit }, fields, h("button", t("filter")));
}

export function timeline(events, kind = "") {
  const item = (event) =>
    h(
      `li.${/^\w+$/.test(event.action) ? `does-${event.action}` : ""}`,
      h("time", instant(event.at)),
      h("div", event.subject && [h("strong", event.subject), " "], event.text, detailsOf(event)),
    );
  return h(`ol.timeline.${kind}`, events.map(item));
}

export function detailsOf({ candidates = [], climbs = [], remarks = [] }) {
  const line = (text, kind = "") => h(`li.${kind}`, text);
  const search = [...candidates.filter((one) => !one.chosen), ...climbs].map(({ text }) => line(text, "passed"));
  const chosen = search.length ? candidates.filter((one) => one.chosen).map(({ text }) => line(text, "chosen")) : [];
  const lines = [...search, ...chosen, ...remarks.map((text) => line(text))];
  return lines.length ? h("ul.details", lines) : null;
}
