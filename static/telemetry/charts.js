// The charts of a port or a path. They share one time range, and zooming fetches that range in finer detail.
import { KINDS } from "./chart_kinds.js";

// Okabe and Ito's palette, which people with colour blindness can tell apart.
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8c7a00", "#8a8f9c"];
const MARKS = { change: "▼", outside_change: "◆", reboot: "↻" };
const NOTES = { missed: "no readings", reboot: "counters reset", reset: "counters reset", impossible: "reading discarded" };
const PERIODS = { 0: "Each point is one poll", 300: "Points cover up to 5 minutes", 3600: "Points cover up to an hour", 21600: "Points cover up to 6 hours" };
const DAY = 86_400_000;
const HOUR = 3_600_000;
const [SHORTEST, LONGEST] = [60_000, 400 * DAY];
const MOST_LABELS = 4;
const MOST_LISTED = 5;

const panel = document.getElementById("charts");
const control = (name) => panel.querySelector(`[name=${name}]`);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const status = panel.querySelector("[data-status]");
const interval = Number(panel.dataset.interval);
const ranges = [...panel.querySelectorAll("[data-range]")];
const charts = KINDS[panel.dataset.kind];
const suffix = () => control("priority").value && `.${control("priority").value}`;
const asked = new URLSearchParams(location.search);
const moment = (name) => Date.parse(asked.get(name));
let seconds = Number(ranges.some((button) => button.dataset.range === asked.get("range")) ? asked.get("range") : HOUR / 1000);
let zoom = [[moment("since"), moment("until")], [moment("around") - HOUR / 2, moment("around") + HOUR / 2]].find(([since, until]) => since < until);
let latestRequest = 0;
let refresh;

// Plotly knows no time zones, so it gets local times without one.
const local = (time) => new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, -1);
const fromLocal = (text) => Date.parse(text.includes(" ") ? text.replace(" ", "T") : `${text}T00:00`);
// Plotly reads tags in its text, and device names are not to be trusted.
const plain = (text) => element("span", { textContent: text }).innerHTML;

function colour(variable) {
  const probe = panel.appendChild(element("span"));
  probe.style.color = `var(${variable})`;
  const value = getComputedStyle(probe).color;
  probe.remove();
  return value;
}

function address([since, until], more) {
  const url = new URL(panel.dataset.url, location);
  const query = { since: new Date(since).toISOString(), until: new Date(until).toISOString(), ...more };
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
  return url;
}

// Gives a series for each port.
async function load(range) {
  const counters = charts.flatMap((chart) => chart.along ?? Object.keys(chart.lines)).map((name) => name + suffix());
  const reply = await fetch(address(range, { counters }));
  if (!reply.ok) throw new Error(reply.status === 401 ? "Sign in again" : `The portal answered ${reply.status}`);
  return [await reply.json()].flat();
}

const nameOf = (series) => `${series.device_name} ${series.port_name}`;
const eventsOf = (ports) => [...new Map(ports.flatMap((series) => series.events).map((event) => [event.at + event.url, event])).values()];

function linesOf(chart, ports) {
  const wanted = chart.along
    ? ports.map((series, hop) => [series, chart.along[hop % chart.along.length], nameOf(series)])
    : Object.entries(chart.lines).map((line) => [ports[0], ...line]);
  return wanted.map(([series, counter, label]) => ({ series, label, line: series.counters[counter + suffix()] }));
}

function traces(chart, ports, shift = 0) {
  return linesOf(chart, ports).flatMap(({ series, label, line }, index) => {
    if (!line) return [];
    const [x, y] = [[], []];
    (control("peaks").checked ? line.peaks : line.rates).forEach((rate, point) => {
      const end = Date.parse(series.times[point]) + shift;
      const value = rate === null ? null : rate * (chart.scale ?? 1);
      // A point covers the time before it, so one that follows a gap needs its start too.
      const times = value !== null && (y.at(-1) ?? null) === null ? [end - series.seconds[point] * 1000, end] : [end];
      x.push(...times.map(local));
      y.push(...times.map(() => value));
    });
    return {
      x,
      y,
      name: plain(shift ? `${label}, yesterday` : label),
      legendgroup: label,
      showlegend: !shift,
      mode: "lines",
      opacity: shift ? 0.55 : 1,
      // Equal lines would hide each other, so the first is the widest.
      line: { shape: "vh", width: index || shift ? 1.4 : 3, color: COLOURS[index % COLOURS.length], dash: shift ? "dot" : "solid" },
    };
  });
}

function gapsOf(series) {
  return series.notes.flatMap((note, point) => {
    const end = Date.parse(series.times[point]);
    const empty = Object.values(series.counters).some((line) => line.rates[point] === null);
    return NOTES[note] && empty ? [{ start: end - series.seconds[point] * 1000, end, label: NOTES[note] }] : [];
  });
}

function layout(chart, ports, range, data) {
  const highest = data.flatMap((trace) => trace.y).reduce((a, b) => Math.max(a, b), 1);
  const span = range[1] - range[0];
  const [muted, rule] = [colour("--muted"), colour("--line")];
  const across = { xref: "x", yref: "paper", y0: 0, y1: 1 };
  // On a path, a band would not say whose gap it is. The break in that port's line does.
  const gaps = chart.along ? [] : gapsOf(ports[0]);
  const events = eventsOf(ports);
  const tone = (event) => colour(event.kind === "change" ? "--accent" : "--warning");
  return {
    margin: { l: 62, r: 8, t: 18, b: chart.along ? 96 : 52 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { color: muted, family: getComputedStyle(panel).fontFamily, size: 11 },
    hovermode: "x unified",
    hoverlabel: { bgcolor: colour("--surface"), font: { color: colour("--text") } },
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 0, yref: "container", yanchor: "bottom", tracegroupgap: 0, uirevision: "kept" },
    xaxis: { type: "date", range: range.map(local), gridcolor: rule, tickformat: span > DAY ? "%b %-d %H:%M" : span > 600_000 ? "%H:%M" : "%H:%M:%S", hoverformat: "%Y-%m-%d %H:%M:%S", tickangle: 0, nticks: 6 },
    yaxis: {
      range: [-0.03 * highest, 1.1 * highest],
      fixedrange: true,
      gridcolor: rule,
      zerolinecolor: rule,
      exponentformat: "SI",
      ticksuffix: chart.unit ?? "/s",
    },
    shapes: [
      ...gaps.map((gap) => ({ ...across, type: "rect", x0: local(gap.start), x1: local(gap.end), fillcolor: muted, opacity: 0.18, line: { width: 1, color: muted } })),
      ...events.map((event) => {
        const x = local(Date.parse(event.at));
        return { ...across, type: "line", x0: x, x1: x, line: { width: 1, dash: "dash", color: tone(event) } };
      }),
    ],
    annotations: [
      ...gaps.slice(-MOST_LABELS).map((gap) => ({ x: local(Math.max(range[0], (gap.start + gap.end) / 2)), y: 0.5, text: gap.label, textangle: -90 })),
      ...events.map((event) => ({
        x: local(Date.parse(event.at)),
        y: 1,
        yanchor: "bottom",
        text: MARKS[event.kind],
        hovertext: plain(event.summary),
        font: { color: tone(event) },
      })),
    ].map((note) => ({ ...note, yref: "paper", showarrow: false })),
  };
}

async function draw(chart, ports, yesterday, range) {
  const data = [...traces(chart, ports), ...(yesterday ? traces(chart, yesterday, DAY) : [])];
  const lacking = linesOf(chart, ports).filter(({ line }) => !line);
  const names = (read) => lacking.filter(({ series }) => series.times.length > 0 === read).map(({ label }) => label).join(", ");
  chart.plot.parentElement.hidden = Boolean(chart.optional) && !data.length;
  chart.plot.hidden = !data.length;
  if (data.length) chart.absent.textContent = [names(true) && `Not reported: ${names(true)}.`, names(false) && `No readings: ${names(false)}.`].join(" ");
  else chart.absent.textContent = names(true) ? `Not reported for this ${suffix() ? "priority" : panel.dataset.kind}.` : "No readings in this range.";
  if (!data.length) return;
  await Plotly.react(chart.plot, data, layout(chart, ports, range, data), { displayModeBar: false, responsive: true, doubleClick: false, showTips: false });
  if (chart.listening) return;
  chart.listening = true;
  chart.plot.on("plotly_doubleclick", () => choose(seconds));
  chart.plot.on("plotly_relayout", (change) => {
    if (!("xaxis.range[0]" in change || "xaxis.range[1]" in change)) return;
    zoom = chart.plot.layout.xaxis.range.map(fromLocal);
    update();
  });
}

function describe(ports, yesterday) {
  // The port that was read longest ago speaks for a path.
  const oldest = ports.toSorted((a, b) => (Date.parse(a.latest.at) || 0) - (Date.parse(b.latest.at) || 0))[0];
  const { latest, period } = oldest;
  const whose = ports.length > 1 ? ` of ${oldest.device_name}` : "";
  const age = element("time", { dateTime: latest.at ?? "" });
  age.dataset.age = "only";
  status.classList.toggle("errorlist", latest.stale && Boolean(latest.at));
  status.replaceChildren(
    ...(latest.at ? [`${latest.stale ? "Out of date. " : ""}Latest reading${whose}: `, age, ". "] : [`No poll${whose} yet. `]),
    latest.error ? `The latest poll failed: ${latest.error} ` : "",
    `${PERIODS[period]}. `,
    yesterday ? (yesterday.some((series) => series.times.length) ? "Yesterday is dotted. " : "There are no readings from yesterday. ") : "",
    zoom ? "Zoomed in, and not refreshing: choose a range to go back." : "Drag to zoom.",
  );
  const events = eventsOf(ports).sort((a, b) => Date.parse(b.at) - Date.parse(a.at));
  const items = events.slice(0, MOST_LISTED).map((event) => {
    const item = element("li", { textContent: `${MARKS[event.kind]} ${local(Date.parse(event.at)).slice(0, 19).replace("T", " ")}: ` });
    item.append(element("a", { href: event.url, textContent: event.summary }));
    return item;
  });
  if (events.length > MOST_LISTED) items.push(element("li", { textContent: `And ${events.length - MOST_LISTED} earlier. Zoom in to list them.` }));
  const list = panel.querySelector(".chart-events");
  if (!list.contains(document.activeElement)) list.replaceChildren(...items);
  showAges();
}

function keepInAddress() {
  const url = new URL(location);
  const [since, until] = zoom?.map((time) => new Date(time).toISOString()) ?? [];
  const ticked = (name) => control(name).checked && "on";
  const state = { range: seconds * 1000 !== HOUR && seconds, since, until, around: null, priority: control("priority").value, yesterday: ticked("yesterday"), peaks: ticked("peaks") };
  for (const [name, value] of Object.entries(state)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  history.replaceState(null, "", url);
}

function shownRange() {
  const now = Date.now() - clockError + 1000;
  return zoom ?? [now - seconds * 1000, now];
}

async function update() {
  clearTimeout(refresh);
  keepInAddress();
  const request = ++latestRequest;
  const range = shownRange();
  for (const button of ranges) button.ariaCurrent = !zoom && Number(button.dataset.range) === seconds ? "true" : null;
  panel.querySelector("[data-csv]").href = address(range, { type: "csv" });
  try {
    const [ports, yesterday] = await Promise.all([load(range), control("yesterday").checked && load(range.map((time) => time - DAY))]);
    if (request !== latestRequest) return;
    describe(ports, yesterday);
    await Promise.all(charts.map((chart) => draw(chart, ports, yesterday, range)));
  } catch (error) {
    status.textContent = `The charts are out of date. ${error.message}.`;
    status.classList.add("errorlist");
  }
  if (request === latestRequest && !zoom) refresh = setTimeout(updateIfShown, Math.min(60, Math.max(interval, seconds / 1000)) * 1000);
}

// A hidden tab gets no frames, so it fetches nothing until it is shown again.
const updateIfShown = () => requestAnimationFrame(update);

function choose(range) {
  [seconds, zoom] = [range, null];
  update();
}

// Each end of the range moves by its share of the whole.
function move(shares) {
  const range = shownRange();
  const moved = range.map((time, end) => Math.round(time + shares[end] * (range[1] - range[0])));
  const span = moved[1] - moved[0];
  if (span < Math.min(SHORTEST, range[1] - range[0]) || span > LONGEST) return;
  const ahead = Math.max(0, moved[1] - (Date.now() - clockError));
  zoom = moved.map((time) => time - ahead);
  update();
}

for (const chart of charts) {
  chart.plot = element("div", { className: "plot", ariaLabel: `${chart.title} chart`, role: "img" });
  chart.absent = element("p", { className: "help" });
  const section = panel.querySelector(".charts").appendChild(element("section", { hidden: Boolean(chart.optional) }));
  section.append(element("h3", { textContent: chart.title }), chart.plot, chart.absent);
}
for (const name of ["yesterday", "peaks"]) control(name).checked = asked.has(name);
if (/^[0-7]$/.test(asked.get("priority"))) control("priority").value = asked.get("priority");
for (const button of ranges) button.addEventListener("click", () => choose(Number(button.dataset.range)));
for (const button of panel.querySelectorAll("[data-move]")) button.addEventListener("click", () => move(button.dataset.move.split(" ").map(Number)));
panel.addEventListener("change", update);
document.addEventListener("dropless:theme", update);
update();
