// Results as elements. Text only ever goes in as text.
export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), className ? { className } : {});
  made.append(...children);
  return made;
}

export const headlines = pairs => pairs.map(([figure, meaning]) => element("div", "", element("strong", "", figure), meaning));

export function table({ header, rows, numeric }) {
  const heading = (text, scope) => Object.assign(element("th", "", text), { scope });
  const head = element("thead", "", ...(header.length ? [element("tr", "", ...header.map(text => heading(text, "col")))] : []));
  const body = element("tbody", "", ...rows.map(([first, ...rest]) => element("tr", "", heading(first, "row"), ...rest.map(text => element("td", "", text)))));
  return Object.assign(element("div", "scroll", element("table", numeric ? "numeric" : "", head, body)), { tabIndex: 0 });
}

export function chart(holder, { data, layout }) {
  Plotly.react(holder, data, { ...layout, height: 320, dragmode: false }, { displayModeBar: false, responsive: true });
}

// Charts are reused where they can be, which is quicker than drawing them afresh.
export function sections(holder, list) {
  const spare = [...holder.querySelectorAll(".chart")], charts = [];
  const part = (each, title) => {
    if (typeof each === "string") return element("p", "", each);
    if (each.rows) return table(each);
    charts.push([Object.assign(spare.shift() ?? element("div", "chart"), { role: "img", ariaLabel: title }), each]);
    return charts.at(-1)[0];
  };
  holder.replaceChildren(...list.flatMap(({ title, parts }) => [...(title ? [element("h2", "", title)] : []), ...parts.map(each => part(each, title))]));
  spare.forEach(each => Plotly.purge(each));
  charts.forEach(([place, figure]) => chart(place, figure));
}
