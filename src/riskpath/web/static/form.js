// The form as a plan, and a plan as the form. A field's name is its key in the plan, and its text is sent as typed.
const form = document.forms.plan;
const market = document.getElementById("market");
const kept = new WeakMap(); // Keys of a loaded plan or row that have no field.

const find = (selector, root = form) => [...root.querySelectorAll(selector)];
const switchOf = part => form.querySelector(`[data-switch=${part}]`);
const rowsOf = list => find(`[data-list=${list}] > .row`);
const fieldsOf = root => find("[name]:not([type=radio])", root).filter(field => (field.closest(".row") ?? form) === root);
const isFilled = row => find("[name=amount], [name=start]", row).some(field => field.value.trim());
const percent = value => (typeof value === "number" ? `${+(100 * value).toPrecision(12)}%` : value);
// A lone 1.125 could be a thousand and more elsewhere, and 1.1250 could not.
const number = value => (typeof value === "number" ? value.toLocaleString("en-US", { maximumFractionDigits: 12 }).replace(/\.\d{3}$/, "$&0") : String(value));

function put(object, path, value) {
  const keys = path.split(".");
  keys.slice(0, -1).reduce((inner, key) => (inner[key] ??= {}), object)[keys.at(-1)] = value;
}

function take(object, path) {
  const [key, ...rest] = path.split(".");
  const value = rest.length ? object[key] && take(object[key], rest.join(".")) : object[key];
  if (!rest.length || (object[key] && !Object.keys(object[key]).length)) delete object[key];
  return value;
}

function read(root) {
  const values = structuredClone(kept.get(root) ?? {});
  for (const field of fieldsOf(root).filter(each => !each.matches(":disabled") && each.value.trim())) {
    const pairs = ["pairs", "rates"].includes(field.dataset.kind);
    put(values, field.name, pairs ? field.value.split(";").filter(pair => pair.trim()).map(pair => pair.split(/[=:]/)) : field.value);
  }
  return values;
}

function fill(root, values) {
  for (const field of fieldsOf(root)) {
    const value = take(values, field.name), kind = field.dataset.kind;
    const usual = field.tagName === "SELECT" ? (field.name.endsWith("sex") ? "" : field.options[0].value) : field.closest("[data-part]") ? field.defaultValue : "";
    if (value === undefined || value === "none") field.value = field.name === "annuity.load" && switchOf("annuity").checked ? "" : usual;
    else if (kind === "rates") field.value = value.map(each => `${number(each.above)} = ${percent(each.rate)}`).join("; ");
    else if (kind === "pairs") field.value = value.map(pair => pair.map(number).join(" = ")).join("; ");
    else field.value = kind === "percent" ? percent(value) : number(value);
  }
  kept.set(root, values);
}

export function currentPlan() {
  const plan = read(form);
  for (const list of ["income", "expense"]) {
    const rows = rowsOf(list).filter(isFilled).map(read);
    if (!switchOf("partner").checked) rows.forEach(row => delete row.survivor_keeps_larger);
    if (rows.length) plan[list] = rows;
  }
  for (const [part, keys] of Object.entries({ partner: ["partner"], annuity: ["annuity"], accounts: ["accounts", "tax"] })) {
    if (switchOf(part).checked) plan[part] ??= {};
    else keys.forEach(key => delete plan[key]);
  }
  const unused = { mix: ["history", "persistence"], blend: ["history", "persistence", "correlation", "stock_share"], history: ["correlation", "distribution", "degrees"] };
  unused[market.value].forEach(key => delete plan.market?.[key]);
  if (market.value === "history") (plan.market ??= {}).history ??= "builtin";
  return plan;
}

export function loadPlan(plan) {
  for (const part of ["partner", "annuity", "accounts"]) switchOf(part).checked = part in plan;
  if ((plan.tax || plan.partner?.accounts) && !plan.accounts) [switchOf("accounts").checked, plan.accounts] = [true, { taxable: 0 }];
  market.value = plan.market?.history ? "history" : plan.market?.stocks ? "mix" : "blend";
  for (const list of ["income", "expense"]) {
    rowsOf(list).forEach(row => row.remove());
    for (const flow of take(plan, list) ?? []) {
      if (take(flow, "survivor_keeps_larger")) flow.survivor_share = "larger";
      if ("age" in flow) flow.from_age = flow.to_age = take(flow, "age");
      fill(addRow(list), flow);
    }
  }
  fill(form, plan);
}

export function keep(path, value) {
  kept.set(form, kept.get(form) ?? {});
  if (value === undefined) take(kept.get(form), path);
  else put(kept.get(form), path, value);
}

export function addRow(list) {
  const row = document.getElementById(list).content.firstElementChild.cloneNode(true);
  form.querySelector(`[data-list=${list}]`).append(row);
  return row;
}

// Shows the parts that apply, and says what is in the plan without a field.
export function refresh(changed) {
  const on = part => switchOf(part)?.checked ?? market.value === part;
  find("[data-part]").forEach(part => (part.disabled = !on(part.dataset.part)));
  find("[data-unless]").forEach(part => (part.disabled = on(part.dataset.unless)));
  const aversion = form.elements.risk_aversion;
  if (changed?.name === "toss") aversion.value = changed.value;
  find("[name=toss]").forEach(toss => (toss.checked = +toss.value === +(aversion.value || 3)));
  const others = structuredClone(kept.get(form) ?? {});
  for (const place of ["mortality", "market.history"]) {
    const note = form.querySelector(`[data-place="${place}"] .kept`), own = take(others, place);
    const undo = Object.assign(document.createElement("button"), { type: "button", textContent: "Stop using it" });
    undo.dataset.forget = place;
    note.replaceChildren(...(own ? [`Using ${own.name ?? "the loaded plan's"}. `, undo] : []));
  }
  const paths = (values, above = "") => Object.entries(values).flatMap(([key, each]) => (each?.constructor === Object ? paths(each, `${above}${key}.`) : above + key));
  document.getElementById("extras").textContent = paths(others).length ? `Also kept from the loaded plan: ${paths(others).join(", ")}.` : "";
}

// The field or group that an error's place names, such as income[2].amount, or else the nearest above it.
export function fieldAt(place) {
  const [, list, position, rest] = place.match(/^(income|expense)\[(\d+)\]\.?(\w*)/) ?? [];
  const row = list && rowsOf(list).filter(isFilled)[position - 1];
  if (row) return row.querySelector(`[name="${rest}"]:enabled`) ?? row.querySelector("[name=amount]");
  for (let path = place.replace(/\[.*/, ""); path; path = path.replace(/\.?[^.]*$/, "")) {
    const name = CSS.escape(path);
    const found = form.querySelector(`[name="${name}"]:enabled`) ?? form.querySelector(`[data-place="${name}"] :is(input, select):enabled, [name^="${name}."]:enabled, [data-list="${name}"] [name=amount]`);
    if (found) return found;
  }
  return null;
}
