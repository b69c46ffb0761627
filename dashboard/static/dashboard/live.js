// Keeps the page current. It asks for itself again while it is visible, and htmx changes only the nodes that differ.

const IDLE_MS = 2000;
const BUSY_MS = 700;
const AGES = [["d", 86400], ["h", 3600], ["m", 60], ["s", 1]];

const live = document.getElementById("live");
let timer;

export function refresh() {
  clearTimeout(timer);
  if (!document.hidden) htmx.trigger(live, "refresh");
}

function writeAges() {
  for (const time of document.querySelectorAll("time")) {
    const seconds = (Date.now() - Date.parse(time.dateTime)) / 1000;
    const [unit, size] = AGES.find(([, size]) => seconds >= size) ?? [];
    const age = seconds >= 10 ? `${Math.floor(seconds / size)}${unit} ago` : "just now";
    if (time.textContent !== age) time.textContent = age;
  }
}

function refreshSoon() {
  clearTimeout(timer);
  timer = setTimeout(refresh, "busy" in live.dataset ? BUSY_MS : IDLE_MS);
}

live.addEventListener("htmx:config:request", ({ target, detail }) => {
  if (target === live) detail.ctx.request.headers["If-None-Match"] = live.dataset.version;
});

document.addEventListener("htmx:finally:request", ({ target, detail }) => {
  document.getElementById("offline").hidden = detail.ctx.response?.status < 400;
  if (target === live) refreshSoon();
});

document.addEventListener("htmx:after:swap", writeAges);
document.addEventListener("visibilitychange", refresh);
addEventListener("pageshow", ({ persisted }) => persisted && refresh());

document.addEventListener("input", ({ target }) => {
  if (target.form?.id !== "search") return;
  history.replaceState(null, "", `?${new URLSearchParams(new FormData(target.form))}`);
  refresh();
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input")) return;
  event.preventDefault();
  search.focus();
});

writeAges();
setInterval(writeAges, 5000);
refreshSoon();
