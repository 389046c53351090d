// What the cases need: a backend, and users whose network a case can break.
import { connect } from "/grapevine.js";

/** Each case's outcome, which is null while it runs. */
window.results = {};
window.uncaught = [];
addEventListener("error", (event) => uncaught.push(event.error.message));
addEventListener("unhandledrejection", (event) => uncaught.push(String(event.reason)));

const patience = 30000;

export function test(name, body) {
  results[name] = null;
  const timeout = new Promise((resolve) => setTimeout(resolve, 2 * patience, "it took too long"));
  Promise.race([timeout, body().then(() => "passed", (error) => error.stack)]).then((outcome) => (results[name] = outcome));
}

export function same(got, want) {
  if (JSON.stringify(got) !== JSON.stringify(want)) throw new Error(`got ${JSON.stringify(got)}, want ${JSON.stringify(want)}`);
}

/** Waits until a function returns this value. */
export async function until(get, want = true) {
  for (const began = performance.now(); JSON.stringify(get()) !== JSON.stringify(want); await new Promise((go) => setTimeout(go, 20))) {
    if (performance.now() - began > patience) same(get(), want);
  }
}

export const codeOf = (promise) => promise.then(() => "no error", (error) => error.code ?? error.name);

async function post(path, body) {
  const response = await fetch(path, { method: "POST", body: JSON.stringify(body) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export const command = (...args) => post("/command", args);

export async function publish(channel, ...payloads) {
  for (const payload of payloads) await command("PUBLISH", channel, payload);
}

const users = new Map();

export class User {
  sockets = [];
  states = [];
  errors = [];
  tokens = 0;
  offline = false;

  constructor(name, { claims, ...options } = {}) {
    users.set(name, this);
    this.claims = { subject: name, seconds: 3600, subscribe: ["*"], publish: ["*"], ...claims };
    this.client = connect(`/?user=${name}`, {
      getToken: () => this.getToken(),
      onState: (state) => this.states.push(state),
      onError: (error) => this.errors.push(error.code),
      ...options,
    });
  }

  getToken() {
    this.tokens++;
    return post("/token", this.claims);
  }

  /** Subscribes, and returns the subscription with a list of all that it is told. */
  listen(target, options) {
    const heard = [];
    const subscription = this.client.subscribe(target, {
      onMessage: ({ payload }) => heard.push(payload),
      onGap: () => heard.push("(gap)"),
      onError: ({ code }) => heard.push(`(${code})`),
      onJoin: ({ user }) => heard.push(`+${user}`),
      onLeave: ({ user }) => heard.push(`-${user}`),
      ...options,
    });
    return Object.assign(subscription, { heard });
  }

  get openSockets() {
    return this.sockets.filter((socket) => socket.readyState === WebSocket.OPEN).length;
  }

  /** Keeps the user without a connection while something is done. */
  async without(action) {
    this.offline = true;
    this.sockets.forEach((socket) => socket.close());
    await until(() => this.client.state, "reconnecting");
    await action();
    this.offline = false;
  }
}

window.WebSocket = class extends WebSocket {
  /** While it is set, nothing arrives, as on a dead network. */
  deaf = false;
  sent = [];

  constructor(url) {
    super(url);
    this.user = users.get(new URL(url).searchParams.get("user"));
    this.user.sockets.push(this);
    this.addEventListener("message", (event) => this.deaf && event.stopImmediatePropagation());
  }

  send(text) {
    if (this.user.offline) return this.close();
    this.sent.push(JSON.parse(text).op);
    super.send(text);
  }
};

// The clock is a day behind.
window.Date = class extends Date {
  constructor() {
    super(Date.now());
  }

  static now() {
    return super.now() - 86400000;
  }
};
