// Follows a service's log from the API's stream, while the page is visible.

const FIRST_LINES = 500;
const MOST_LINES = 5000;
const RETRY_MS = 5000;
const TERMINAL_CODES = /\x1b\[[0-?]*[ -/]*[@-~]/g;

function span(className, textContent) {
  return Object.assign(document.createElement("span"), { className, textContent });
}

class LogViewer extends HTMLElement {
  #waiting = [];

  connectedCallback() {
    this.pane = this.querySelector(".log");
    this.filter = this.querySelector("input");
    this.filter.oninput = () => this.keepingTheEnd(() => [...this.pane.children].forEach((row) => this.sift(row)));
    document.onvisibilitychange = () => this.follow();
    // Without a name in the address, the page would choose its service again at each update.
    history.replaceState(null, "", `?${new URLSearchParams({ service: this.dataset.service })}`);
    this.follow();
  }

  disconnectedCallback() {
    this.stop();
  }

  stop() {
    clearTimeout(this.retry);
    this.stream?.close();
  }

  follow() {
    this.stop();
    if (document.hidden || !this.isConnected) return;
    const start = this.newest ? { since: this.newest } : { tail: FIRST_LINES };
    this.stream = new EventSource(`${this.dataset.url}?${new URLSearchParams({ follow: true, ...start })}`);
    this.stream.onopen = () => this.say("good", "Following");
    this.stream.onmessage = ({ data }) => this.take(JSON.parse(data));
    this.stream.onerror = ({ data }) => {
      // Left to itself, the browser would ask for the same first lines again.
      this.stop();
      this.say("bad", data ? JSON.parse(data).error : "Disconnected; trying again");
      this.retry = setTimeout(() => this.follow(), RETRY_MS);
    };
  }

  say(tone, textContent) {
    Object.assign(this.querySelector("[role=status]"), { className: `state ${tone}`, textContent });
  }

  take(line) {
    this.newest = line.timestamp;
    if (this.#waiting.push(line) === 1) requestAnimationFrame(() => this.keepingTheEnd(() => this.write()));
  }

  write() {
    this.pane.append(...this.#waiting.splice(0).slice(-MOST_LINES).map((line) => this.row(line)));
    for (let extra = this.pane.childElementCount - MOST_LINES; extra > 0; extra--) this.pane.firstChild.remove();
  }

  row({ timestamp, taskID, stream, message }) {
    const row = Object.assign(document.createElement("div"), { className: stream });
    const origin = span("origin", `${new Date(timestamp).toTimeString().slice(0, 8)} ${taskID.slice(0, 5)} ${stream.slice(3)} `);
    origin.title = `${timestamp}, task ${taskID}, ${stream}`;
    row.append(origin, span("message", message.replace(TERMINAL_CODES, "")));
    return this.sift(row);
  }

  sift(row) {
    row.hidden = !row.textContent.toLowerCase().includes(this.filter.value.toLowerCase());
    return row;
  }

  /** Someone who has scrolled up stays where they are. */
  keepingTheEnd(change) {
    const atTheEnd = this.pane.scrollHeight - this.pane.scrollTop - this.pane.clientHeight < 24;
    change();
    if (atTheEnd) this.pane.scrollTop = this.pane.scrollHeight;
  }
}

customElements.define("log-viewer", LogViewer);
