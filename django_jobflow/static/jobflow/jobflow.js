// JobflowClient follows runs, and <jobflow-progress> shows one. Types are in jobflow.d.ts.

const TICK = 1000; // ms between polls
const POLLS_PER_TICK = 5; // A page with more runs than this takes turns.
const QUIET = 5000; // ms of silence after which the socket is asked again, or given up
const LONGEST_WAIT = 60000; // ms between attempts to connect

export const isFinished = ({ status }) => status !== "waiting" && status !== "running";

export class JobflowClient {
  #options;
  #watches = new Set();
  #socket = null;
  #timer = null;
  #askedAt = null; // when the socket was first asked something that it has not answered
  #connectAt = 0;
  #failures = 0;

  constructor(options) {
    this.#options = { socket: "/ws/jobflow/", ...options };
  }

  watch(id, options = {}) {
    const watch = { ...options, id: id.trim().toLowerCase(), version: 0, heardAt: 0, polledAt: 0 };
    this.#watches.add(watch);
    this.#timer ??= setInterval(() => this.#tick(), TICK);
    if (this.#socket?.readyState === WebSocket.OPEN) this.#subscribe(watch);
    else this.#connect();
    if (!this.#socket && this.#watches.size <= POLLS_PER_TICK) this.#poll(watch);
    return () => this.#forget(watch);
  }

  get(id, options) {
    return this.#request("GET", id, "", options);
  }

  cancel(id, options) {
    return this.#request("POST", id, "cancel/", options);
  }

  retry(id, options) {
    return this.#request("POST", id, "retry/", options);
  }

  async #request(method, id, action, options) {
    const { api, token, csrf, headers, credentials } = { ...this.#options, ...options };
    const url = `${api.replace(/\/?$/, "/")}runs/${encodeURIComponent(id)}/${action}`;
    const ours = { ...(token && { "Jobflow-Token": token }), ...(csrf && { "X-CSRFToken": csrf }) };
    const signal = AbortSignal.timeout(3 * QUIET);
    const reply = await fetch(url, { method, credentials, signal, headers: { ...ours, ...headers } });
    const body = await reply.json();
    if (!reply.ok) throw Object.assign(new Error(body.detail), body, { status: reply.status });
    return body;
  }

  #tick() {
    const now = Date.now();
    if (!this.#watches.size) {
      this.#timer = clearInterval(this.#timer);
      return this.#hangUp();
    }
    if (this.#askedAt && now - this.#askedAt > QUIET) this.#hangUp(true);
    this.#connect();
    const open = this.#socket?.readyState === WebSocket.OPEN;
    const due = [];
    for (const watch of this.#watches) {
      const quiet = now - watch.heardAt > QUIET;
      if (open && !watch.polled) quiet && this.#subscribe(watch);
      else if (quiet || !globalThis.document?.hidden) due.push(watch);
    }
    due.sort((a, b) => a.polledAt - b.polledAt);
    due.slice(0, POLLS_PER_TICK).forEach((watch) => this.#poll(watch));
  }

  #connect() {
    if (this.#socket || !this.#options.socket || Date.now() < this.#connectAt) return;
    const url = new URL(this.#options.socket, globalThis.location?.href);
    try {
      this.#socket = new WebSocket(url.href.replace(/^http/, "ws"));
    } catch {
      return this.#hangUp(true); // Some browsers throw when the page's policy forbids the socket.
    }
    this.#askedAt = Date.now();
    this.#socket.onopen = () => this.#watches.forEach((watch) => this.#subscribe(watch));
    this.#socket.onclose = () => this.#hangUp(true);
    this.#socket.onmessage = ({ data }) => this.#hear(JSON.parse(data));
  }

  #hangUp(failed = false) {
    if (this.#socket) {
      this.#socket.onopen = this.#socket.onclose = this.#socket.onmessage = null;
      this.#socket.close();
    }
    this.#socket = this.#askedAt = null;
    if (!failed) return;
    const wait = Math.min(LONGEST_WAIT, TICK * 2 ** this.#failures++);
    this.#connectAt = Date.now() + wait * (0.5 + Math.random() / 2);
  }

  #subscribe(watch) {
    this.#askedAt ??= Date.now();
    this.#socket.send(JSON.stringify({ subscribe: watch.id, token: watch.token }));
  }

  #hear(frame) {
    this.#askedAt = null;
    this.#failures = 0;
    for (const watch of this.#watches) {
      if (watch.id.replaceAll("-", "") !== frame.id?.replaceAll("-", "")) continue;
      // HTTP has the last word on a refusal: it may know the user when the socket does not.
      watch.polled = !("version" in frame);
      if (watch.polled) this.#poll(watch);
      else this.#deliver(watch, frame);
    }
  }

  async #poll(watch) {
    if (watch.polling) return;
    watch.polling = true;
    watch.polledAt = Date.now();
    const answer = await this.get(watch.id, { token: watch.token }).catch((error) => error);
    watch.polling = false;
    if (!this.#watches.has(watch)) return;
    if (!(answer instanceof Error)) this.#deliver(watch, answer);
    else if ([401, 403, 404].includes(answer.status)) {
      this.#forget(watch);
      watch.onRefused?.(answer);
    } else if (!watch.offline) watch.onConnection?.(!(watch.offline = true));
  }

  #deliver(watch, snapshot) {
    watch.heardAt = Date.now();
    if (watch.offline) watch.onConnection?.(!(watch.offline = false));
    if (snapshot.version <= watch.version) return;
    watch.version = snapshot.version;
    if (isFinished(snapshot)) this.#forget(watch);
    watch.onUpdate?.(snapshot);
  }

  #forget(watch) {
    if (!this.#watches.delete(watch) || this.#socket?.readyState !== WebSocket.OPEN) return;
    if (![...this.#watches].some((other) => other.id === watch.id)) {
      this.#socket.send(JSON.stringify({ unsubscribe: watch.id }));
    }
  }
}

const clients = new Map();
const fill = (text, values) => text.replace(/{(\w+)}/g, (_, name) => values[name]);

function readResult(result) {
  const link = /^(https?:\/\/|\/(?![/\\\s]))/i;
  if (typeof result === "string") {
    result = link.test(result) && !/\s/.test(result) ? { url: result } : { message: result };
  }
  const text = (key) => (typeof result?.[key] === "string" ? result[key] : "");
  return { url: link.test(text("url")) && result.url, label: text("label"), message: text("message") };
}

function roughly(seconds, language) {
  const [unit, size] = seconds < 90 ? ["second", 1] : seconds < 5400 ? ["minute", 60] : ["hour", 3600];
  const step = unit === "second" && seconds > 15 ? 5 : 1;
  const amount = Math.max(1, Math.round(seconds / size / step) * step);
  return amount.toLocaleString(language, { style: "unit", unit });
}

export class JobflowProgress extends (globalThis.HTMLElement ?? Object) {
  static observedAttributes = ["run", "data-snapshot"];
  snapshot = null;
  #stop = null;
  #run = null;
  #texts;
  #flags;

  constructor() {
    super();
    this.addEventListener("click", ({ target }) => target.closest(".jobflow-cancel") && this.cancel());
  }

  // A swap that morphs the page keeps the element, and changes only its attributes and children.
  attributeChangedCallback(name, old, value) {
    if (this.#run !== null && value !== JSON.stringify(this.snapshot)) this.connectedCallback();
  }

  async connectedCallback() {
    await null; // Let a swap finish with the other attributes and the children.
    this.disconnectedCallback();
    if (!this.isConnected) return;
    const run = this.getAttribute("run");
    const state = this.getAttribute("state");
    const rendered = JSON.parse(this.dataset.snapshot ?? "null");
    if (run !== this.#run || rendered?.version > this.snapshot?.version) this.snapshot = rendered;
    this.#run = run;
    this.#texts = JSON.parse(this.dataset.texts);
    this.#flags = { stopping: state === "stopping" };
    if (state === "missing") return;
    if (this.snapshot) this.#render();
    if (this.snapshot && isFinished(this.snapshot)) return;
    this.#stop = this.#client.watch(run, {
      token: this.#credentials.token,
      onUpdate: (snapshot) => this.#update(snapshot),
      onConnection: (online) => this.#render({ offline: !online }),
      onRefused: ({ error }) => {
        this.#render({ missing: true, problem: error === "token_expired" && "tokenExpired" });
        this.#emit("missing");
      },
    });
  }

  disconnectedCallback() {
    this.#stop?.();
  }

  async cancel() {
    if (this.#flags.stopping) return;
    const run = this.#run;
    this.#render({ stopping: true, problem: null });
    const answer = await this.#client.cancel(run, this.#credentials).catch((error) => error);
    if (run !== this.#run) return;
    if (!(answer instanceof Error)) this.#update(answer);
    else if (answer.status !== 409) this.#render({ stopping: false, problem: "notCancelled" });
  }

  get #client() {
    const [api, socket] = ["api", "socket"].map((name) => this.getAttribute(name));
    const key = `${api} ${socket}`;
    if (!clients.has(key)) clients.set(key, new JobflowClient({ api, socket }));
    return clients.get(key);
  }

  get #credentials() {
    return { token: this.getAttribute("token") ?? undefined, csrf: this.getAttribute("csrf") };
  }

  #update(snapshot) {
    if (snapshot.version <= this.snapshot?.version) return;
    this.snapshot = snapshot;
    this.dataset.snapshot = JSON.stringify(snapshot); // for pages that are restored from their HTML
    this.#render(isFinished(snapshot) ? { stopping: false, problem: null } : {});
    this.#emit("update");
    if (isFinished(snapshot)) [snapshot.status, "finished"].forEach((name) => this.#emit(name));
  }

  #emit(name) {
    const init = { detail: this.snapshot, bubbles: true, composed: true };
    this.dispatchEvent(new CustomEvent(`jobflow:${name}`, init));
  }

  #render(changes) {
    const flags = Object.assign(this.#flags, changes);
    const texts = this.#texts;
    const run = (!flags.missing && this.snapshot) || { status: "loading", progress: null };
    const state = ["missing", "offline", "stopping"].find((name) => flags[name]) ?? run.status;
    const result = readResult(run.result);
    const percent = Math.floor(run.progress ?? 0);
    const part = (name) => this.querySelector(`.jobflow-${name}`);
    const write = (name, text) => {
      // A live region is read out again whenever its text is set.
      if (part(name) && part(name).textContent !== (text || "")) part(name).textContent = text || "";
    };
    this.setAttribute("state", state);
    write("state", texts[state]);
    write("percent", run.progress !== null && `${percent}%`);
    write("count", this.#count(run));
    write("message", result.message || run.last_message);
    write("eta", state === "running" && run.eta && fill(texts.eta, { time: roughly(run.eta, this.lang) }));
    write("error", texts[flags.problem] ?? (run.error === texts.siteError ? texts.error : run.error));
    write("link", result.url && (result.label || texts.download));
    if (result.url) part("link")?.setAttribute("href", result.url);
    part("link")?.toggleAttribute("hidden", !result.url);
    part("cancel")?.toggleAttribute("hidden", isFinished(run));
    part("cancel")?.setAttribute("aria-disabled", flags.stopping);
    if (run.status === "running" && run.progress === null) part("bar")?.removeAttribute("value");
    else part("bar")?.setAttribute("value", percent);
  }

  #count({ status, done, total }) {
    const kind = this.getAttribute("kind");
    if (status !== "running" || done === null || !total) return "";
    if (kind !== "chain" && kind !== "batch" && total === 100) return "";
    const [text, now] = kind === "chain" ? ["step", done + 1] : ["count", done];
    const number = (value) => value.toLocaleString(this.lang);
    return fill(this.#texts[text], { done: number(Math.min(now, total)), total: number(total) });
  }
}

if (globalThis.customElements && !customElements.get("jobflow-progress")) {
  customElements.define("jobflow-progress", JobflowProgress);
}
