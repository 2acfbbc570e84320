// A port's charts. They share one time range, and zooming fetches that range in finer detail.
const CHARTS = [
  { title: "Throughput", unit: "b/s", scale: 8, lines: { rx_bytes: "In", tx_bytes: "Out", rdma_rx_bytes: "RDMA in", rdma_tx_bytes: "RDMA out" } },
  { title: "Pause frames", lines: { rx_pause: "Received", tx_pause: "Sent", watchdog_events: "Watchdog events" } },
  { title: "Time paused", unit: "%", scale: 1e-4, lines: { rx_pause_us: "By the peer", tx_pause_us: "Pausing the peer" } },
  { title: "ECN and CNP", lines: { ecn_marks: "ECN marks", cnp_sent: "CNPs sent", cnp_handled: "CNPs handled" } },
  { title: "Drops", lines: { rx_drops: "In", tx_drops: "Out", rdma_retransmits: "RDMA retransmissions" } },
  { title: "Errors", lines: { rx_errors: "In", tx_errors: "Out", crc_errors: "CRC", fec_uncorrected: "FEC", rdma_errors: "RDMA", link_flaps: "Link flaps" } },
];
// Okabe and Ito's palette, which people with colour blindness can tell apart.
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"];
const NOTES = { missed: "no readings", reboot: "counters reset", reset: "counters reset", impossible: "reading discarded" };
const PERIODS = { 0: "Each point is one poll", 300: "Points cover up to 5 minutes", 3600: "Points cover up to an hour", 21600: "Points cover up to 6 hours" };
const DAY = 86_400_000;
const MOST_LABELS = 4;

const panel = document.getElementById("charts");
const control = (name) => panel.querySelector(`[name=${name}]`);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const status = panel.querySelector("[data-status]");
const interval = Number(panel.dataset.interval);
const ranges = [...panel.querySelectorAll("[data-range]")];
const asked = new URLSearchParams(location.search).get("range");
let seconds = Number(ranges.some((button) => button.dataset.range === asked) ? asked : ranges[0].dataset.range);
let zoom = null;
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
  const query = new URLSearchParams({ since: new Date(since).toISOString(), until: new Date(until).toISOString(), ...more });
  return `${panel.dataset.url}?${query}`;
}

async function load(range) {
  const counters = CHARTS.flatMap((chart) => Object.keys(chart.lines)).map((name) => name + control("priority").value);
  const reply = await fetch(address(range, { counters }));
  if (!reply.ok) throw new Error(reply.status === 401 ? "Sign in again" : `The portal answered ${reply.status}`);
  return reply.json();
}

function traces(chart, series, shift = 0) {
  return Object.entries(chart.lines).flatMap(([counter, label], index) => {
    const line = series.counters[counter + control("priority").value];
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
      name: shift ? `${label}, yesterday` : label,
      mode: "lines",
      opacity: shift ? 0.55 : 1,
      // Equal lines would hide each other, so the first is the widest.
      line: { shape: "vh", width: index || shift ? 1.4 : 3, color: COLOURS[index], dash: shift ? "dot" : "solid" },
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

function layout(chart, series, range, data) {
  const highest = data.flatMap((trace) => trace.y).reduce((a, b) => Math.max(a, b), 1);
  const span = range[1] - range[0];
  const [muted, rule] = [colour("--muted"), colour("--line")];
  const across = { xref: "x", yref: "paper", y0: 0, y1: 1 };
  const gaps = gapsOf(series);
  const tone = (event) => colour(event.kind === "change" ? "--accent" : "--warning");
  return {
    margin: { l: 62, r: 8, t: 18, b: 52 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { color: muted, family: getComputedStyle(panel).fontFamily, size: 11 },
    hovermode: "x unified",
    hoverlabel: { bgcolor: colour("--surface"), font: { color: colour("--text") } },
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 0, yref: "container", yanchor: "bottom", uirevision: "kept" },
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
      ...series.events.map((event) => {
        const x = local(Date.parse(event.at));
        return { ...across, type: "line", x0: x, x1: x, line: { width: 1, dash: "dash", color: tone(event) } };
      }),
    ],
    annotations: [
      ...gaps.slice(-MOST_LABELS).map((gap) => ({ x: local(Math.max(range[0], (gap.start + gap.end) / 2)), y: 0.5, text: gap.label, textangle: -90 })),
      ...series.events.map((event) => ({
        x: local(Date.parse(event.at)),
        y: 1,
        yanchor: "bottom",
        text: event.kind === "reboot" ? "↻" : "▼",
        hovertext: plain(event.summary),
        font: { color: tone(event) },
      })),
    ].map((note) => ({ ...note, yref: "paper", showarrow: false })),
  };
}

async function draw(chart, series, yesterday, range) {
  const data = [...traces(chart, series), ...(yesterday ? traces(chart, yesterday, DAY) : [])];
  const subject = control("priority").value ? "priority" : "port";
  chart.plot.hidden = !data.length;
  chart.absent.hidden = data.length > 0;
  chart.absent.textContent = series.times.length ? `Not reported for this ${subject}.` : "No readings in this range.";
  if (!data.length) return;
  await Plotly.react(chart.plot, data, layout(chart, series, range, data), { displayModeBar: false, responsive: true, doubleClick: false, showTips: false });
  if (chart.listening) return;
  chart.listening = true;
  chart.plot.on("plotly_doubleclick", () => choose(seconds));
  chart.plot.on("plotly_relayout", (change) => {
    if (!("xaxis.range[0]" in change || "xaxis.range[1]" in change)) return;
    zoom = chart.plot.layout.xaxis.range.map(fromLocal);
    update();
  });
}

function describe({ latest, period, events }, yesterday) {
  const age = element("time", { dateTime: latest.at ?? "" });
  age.dataset.age = "only";
  status.classList.toggle("errorlist", latest.stale && Boolean(latest.at));
  status.replaceChildren(
    ...(latest.at ? [latest.stale ? "Out of date. Latest reading: " : "Latest reading: ", age, ". "] : ["Not polled yet. "]),
    latest.error ? `The latest poll failed: ${latest.error} ` : "",
    `${PERIODS[period]}. `,
    yesterday && !yesterday.times.length ? "There are no readings from yesterday. " : "",
    zoom ? "Zoomed in, and not refreshing: choose a range to go back." : "Drag to zoom.",
  );
  const items = events.slice(0, 8).map((event) => element("li", { textContent: `${local(Date.parse(event.at)).slice(0, 19).replace("T", " ")}: ${event.summary}` }));
  panel.querySelector(".chart-events").replaceChildren(...items);
  showAges();
}

async function update() {
  clearTimeout(refresh);
  const request = ++latestRequest;
  const now = Date.now() - clockError + 1000;
  const range = zoom ?? [now - seconds * 1000, now];
  for (const button of ranges) button.ariaCurrent = !zoom && Number(button.dataset.range) === seconds ? "true" : null;
  panel.querySelector("[data-csv]").href = address(range, { type: "csv" });
  try {
    const [series, yesterday] = await Promise.all([load(range), control("yesterday").checked && load(range.map((time) => time - DAY))]);
    if (request !== latestRequest) return;
    describe(series, yesterday);
    await Promise.all(CHARTS.map((chart) => draw(chart, series, yesterday, range)));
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
  const url = new URL(location);
  url.searchParams.set("range", range);
  history.replaceState(null, "", url);
  update();
}

for (const chart of CHARTS) {
  chart.plot = element("div", { className: "plot", ariaLabel: `${chart.title} chart`, role: "img" });
  chart.absent = element("p", { className: "muted", hidden: true });
  const section = panel.querySelector(".charts").appendChild(element("section"));
  section.append(element("h3", { textContent: chart.title }), chart.plot, chart.absent);
}
for (const button of ranges) button.addEventListener("click", () => choose(Number(button.dataset.range)));
panel.addEventListener("change", update);
document.addEventListener("dropless:theme", update);
update();
