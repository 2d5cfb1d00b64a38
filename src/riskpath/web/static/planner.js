// Asks the server whenever the form changes. Each question aborts the last, so a slow answer never replaces a newer one.
import { chart, element, headlines, sections, table } from "./draw.js";
import { addRow, currentPlan, fieldAt, keep, loadPlan, refresh } from "./form.js";

const form = document.forms.plan, spend = document.forms.question.elements.spend;
const part = id => document.getElementById(id);
const asking = {};
let latest, pinned, timer, errors = 0;

function afresh(name) {
  asking[name]?.abort();
  return (asking[name] = new AbortController()).signal;
}

async function post(address, body, signal) {
  const response = await fetch(address, { method: "POST", body, signal });
  if (response.ok) return response;
  throw (await response.json().catch(() => ({}))).error ?? { cause: `The planner answered with error ${response.status}.` };
}

function clearErrors(root) {
  root.querySelectorAll(".field .error").forEach(each => each.remove());
  root.querySelectorAll("[aria-invalid]").forEach(field => ["aria-invalid", "aria-describedby"].forEach(name => field.removeAttribute(name)));
}

function showError(error, field) {
  if (error.name === "AbortError") return;
  const cause = error instanceof Error ? "The planner is not answering. Is riskpath serve still running?" : error.cause;
  const whole = error.place ? `${error.place}: ${cause}` : cause;
  if (!field) return void (part("problem").textContent = whole);
  const note = Object.assign(element("p", "error", field.name ? cause[0].toUpperCase() + cause.slice(1) : whole), { id: `error${++errors}`, role: "alert" });
  field.closest(".field").append(note);
  field.setAttribute("aria-invalid", "true");
  field.setAttribute("aria-describedby", note.id);
  for (let folded = field; (folded = folded.parentElement.closest("details")); ) folded.open = true;
}

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", next; !(next = await reader.read()).done; ) {
    const lines = (rest + next.value).split("\n");
    rest = lines.pop();
    for (const line of lines) yield JSON.parse(line);
  }
}

async function answer() {
  const signal = afresh("plan"), plan = currentPlan(), curve = [];
  part("cancelled").hidden = part("learning").hidden = true;
  clearErrors(form);
  part("problem").textContent = "";
  try {
    for await (const event of events(await post("/api/plan", JSON.stringify(plan), signal))) {
      if (signal.aborted) return;
      if (event.error) throw event.error;
      if (event.progress) showProgress(event.progress, curve);
      if (event.answer) showAnswer({ ...event.answer, plan });
      if (event.scores) {
        sections(part("scores"), event.scores);
        sections(part("assumptions"), [{ parts: event.assumptions.parts }]);
        part("scores").classList.remove("stale");
      }
    }
    check();
  } catch (error) {
    if (signal.aborted) return;
    const field = error.place && fieldAt(error.place);
    showError(error, field);
    if (field) part("problem").textContent = part("peek").textContent = "Correct the marked field to see new results.";
    part("learning").hidden = true;
  }
}

function showProgress({ done, total, certainty_equivalent }, curve) {
  part("learning").hidden = false;
  part("peek").textContent = `Learning: ${Math.round((100 * done) / total)}%`;
  Object.assign(part("learning").querySelector("progress"), { max: total, value: done });
  if (done) curve.push(certainty_equivalent);
  const axes = { xaxis: { title: { text: "Round" } }, yaxis: { title: { text: "As good as, a year" }, tickformat: ",.0f" } };
  part("curve").hidden = !done;
  if (done) chart(part("curve"), { data: [{ x: curve.map((_, round) => round + 1), y: [...curve] }], layout: { ...axes, margin: { t: 10, r: 10 } } });
}

function showAnswer(found) {
  latest = found;
  part("learning").hidden = true;
  part("headlines").replaceChildren(...headlines(found.headlines));
  part("told").replaceChildren(...found.told.map(text => element("p", "", text)));
  part("peek").textContent = `Spend ${found.headlines[0][0]} this year. See why`;
  part("shown").classList.remove("stale");
  compare();
  sections(part("details"), found.sections);
}

function compare() {
  part("unpin").hidden = !pinned;
  if (!pinned) return part("compared").replaceChildren();
  const flat = (values, above = "") => Object.entries(values).flatMap(([key, each]) => (typeof each === "object" && !each.q && !each.first_year ? flat(each, `${above}${Array.isArray(values) ? +key + 1 : key} `) : [[above + key, each.name ?? String(each)]]));
  const [before, now] = [pinned, latest].map(each => Object.fromEntries(flat(each.plan)));
  const changed = Object.keys({ ...before, ...now }).filter(key => before[key] !== now[key]);
  const figure = (found, place) => found.headlines.at(place)[0], share = found => (found.headlines.length > 2 ? figure(found, 1) : "");
  const rows = [
    ["Spend this year", figure(pinned, 0), figure(latest, 0)],
    ["In stocks", share(pinned), share(latest)],
    ["After a bad decade", figure(pinned, -1), figure(latest, -1)],
    ...changed.map(key => [key[0].toUpperCase() + key.slice(1).replaceAll("_", " "), before[key] ?? "", now[key] ?? ""]),
  ];
  part("compared").replaceChildren(table({ header: ["", "Pinned", "Now"], rows, numeric: true }));
}

async function check() {
  const signal = afresh("check");
  clearErrors(document.forms.question);
  part("checked").replaceChildren();
  if (!spend.value.trim()) return;
  try {
    const found = await (await post(`/api/check?spend=${encodeURIComponent(spend.value)}`, JSON.stringify(currentPlan()), signal)).json();
    if (signal.aborted) return;
    sections(part("checked"), found.sections);
    part("checked").prepend(element("div", "headlines", ...headlines(found.headlines)));
  } catch (error) {
    if (error.place === "spend" || !error.place) showError(error, spend);
  }
}

function changed(field) {
  refresh(field);
  ["plan", "check"].forEach(afresh);
  ["shown", "scores"].forEach(id => part(id).classList.add("stale"));
  part("checked").replaceChildren();
  clearTimeout(timer);
  timer = setTimeout(answer, 90);
}

async function upload(field) {
  const [file] = field.files, kind = field.dataset.upload;
  if (!file) return;
  clearErrors(field.closest(".field"));
  try {
    if (file.size > 5e6) throw { place: file.name, cause: "is over the limit of 5 MB." };
    const found = await (await post(`/api/upload/${kind}?${new URLSearchParams({ name: file.name, sex: form.elements.sex.value })}`, file)).json();
    if (kind === "plan") loadPlan(found);
    else keep(field.closest("[data-place]").dataset.place, found);
    changed();
  } catch (error) {
    showError(error, field);
  }
  field.value = "";
}

async function download(name) {
  try {
    const href = URL.createObjectURL(await (await post(`/api/download/${name}`, JSON.stringify(currentPlan()))).blob());
    Object.assign(element("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    showError(error);
    part("problem").scrollIntoView({ block: "nearest" });
  }
}

form.addEventListener("input", ({ target }) => target.dataset.upload || changed(target));
form.addEventListener("change", ({ target }) => target.dataset.upload && upload(target));
form.addEventListener("click", ({ target }) => {
  const { add, remove, forget, download: name } = target.dataset;
  if (name) return download(name);
  if (add) addRow(add).querySelector("input").focus();
  if (remove !== undefined) {
    const row = target.closest(".row");
    row.parentElement.nextElementSibling.focus();
    row.remove();
  }
  if (forget) keep(forget, undefined);
  if (add || forget || remove !== undefined) changed();
});
[...document.forms].forEach(each => each.addEventListener("submit", event => event.preventDefault()));
let checking;
spend.addEventListener("input", () => {
  afresh("check");
  clearTimeout(checking);
  checking = setTimeout(check, 300);
});
part("pin").addEventListener("click", () => compare((pinned = latest)));
part("unpin").addEventListener("click", () => compare((pinned = null), part("pin").focus()));
part("resume").addEventListener("click", answer);
part("cancel").addEventListener("click", () => {
  afresh("plan");
  [part("learning").hidden, part("cancelled").hidden, part("peek").textContent] = [true, false, ""];
  part("resume").focus();
});

addRow("income").querySelector("[name=amount]").value = "20,000";
changed();
