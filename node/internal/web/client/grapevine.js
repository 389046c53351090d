// Grapevine's client for browsers.
//
//   const client = connect("https://push.example.com", { getToken });
//   client.subscribe("room.7", { last: 50, onMessage: ({ payload }) => show(payload), onGap: reload });
//   await client.publish("room.7", "hello");

/**
 * @typedef {"connecting" | "open" | "reconnecting" | "closed"} State
 *
 * @typedef {object} Options
 * @property {() => string | Promise<string>} getToken Fetches a token from your backend. It is called again well before that one expires, and after it fails.
 * @property {(state: State) => void} [onState]
 * @property {(error: GrapevineError) => void} [onError] Hears of failures that the client tries again by itself, of "kicked", and of those of a subscription without its own onError. By default they go to the console.
 * @property {number} [pingInterval] Milliseconds between checks of the connection; 15000.
 * @property {number} [timeout] Milliseconds to wait for a token, a connection or the answer to a ping; 10000.
 *
 * @typedef {object} Message
 * @property {string | Uint8Array} channel Bytes only if a pattern has matched a name that is not UTF-8.
 * @property {string | Uint8Array} payload Bytes if it is not UTF-8.
 * @property {string} [pattern]
 * @property {string} [cursor] Where the channel is kept, the place after this message.
 *
 * @typedef {object} Member
 * @property {string} user The sub of the member's token.
 * @property {any} [info] Its info.
 *
 * @typedef {object} SubscribeOptions
 * @property {(message: Message) => void} [onMessage]
 * @property {() => void} [onGap] Messages may have been missed, so reload what you derive from them. The subscription goes on.
 * @property {(error: GrapevineError) => void} [onError] The subscription was refused or revoked, and has ended.
 * @property {number} [last] Start with this many of the kept messages.
 * @property {string} [cursor] Start after this place, which an earlier subscription to the same name gave.
 * @property {boolean} [presence] Be a member of the channel, and follow its members.
 * @property {(members: Member[]) => void} [onMembers] All members, at first and after every change.
 * @property {(member: Member) => void} [onJoin] Also called for one who came while the connection was down.
 * @property {(member: Member) => void} [onLeave] Likewise.
 *
 * @typedef {Record<string, any>} Frame A JSON object of the WebSocket protocol.
 */

const closeCodes = { busy: 1013, expired: 4001, kicked: 4003 };
/** The close codes that blame something which this client sent. */
const faultCodes = [1002, 1003, 1007, 1009];
/** A subscribe that gets one of these is sent again. */
const passingErrors = ["unavailable", "rate_limited", "unauthorized"];
const maxWaitingPublishes = 1000;
/** The bounds of the pause between attempts, which doubles with each. All times are in milliseconds. */
const firstPause = 500;
const longestPause = 15000;
/** A connection that lasts this long resets the pause between attempts. */
const stableAfter = 5000;
/** A timer of more than 24 days would fire at once. */
const longestTimer = 24 * 3600 * 1000;

/**
 * Opens a connection, and keeps it open until close().
 * @param {string | URL} url A node or a proxy, such as "https://push.example.com" or "/". If the path ends in a slash, "ws" is added.
 * @param {Options} options
 * @returns {Client}
 */
export function connect(url, options) {
  if (typeof options?.getToken !== "function") throw new TypeError("connect needs the option getToken, a function");
  const address = new URL(url, globalThis.location?.href);
  address.protocol = address.protocol.replace("http", "ws");
  if (!/^wss?:$/.test(address.protocol)) throw new TypeError("connect needs a URL with http, https, ws or wss");
  if (address.pathname.endsWith("/")) address.pathname += "ws";
  address.hash = "";
  return new Client(address.href, options);
}

export class GrapevineError extends Error {
  /**
   * @param {string} code One of the node's (bad_request, unauthorized, forbidden, limit, rate_limited, unavailable), or
   *   "unknown" (a publish may or may not have happened), "token" (getToken failed), "revoked", "kicked" or "closed".
   * @param {string} message
   * @param {unknown} [cause]
   */
  constructor(code, message, cause) {
    super(message, { cause });
    this.name = "GrapevineError";
    this.code = code;
  }
}

export class Client {
  /** @type {Session} */
  #session;

  /** Use connect. @param {string} url @param {Options} options */
  constructor(url, options) {
    this.#session = new Session(url, options);
  }

  /** @returns {State} */
  get state() {
    return this.#session.state;
  }

  /**
   * Subscribes until unsubscribe(), through any number of reconnects.
   *
   * Subscriptions to one name share a place in its messages if they agree on presence and none has last or cursor.
   * Otherwise the later one takes another WebSocket, since a node keeps one place for each name on each.
   * @param {string | {pattern: string}} target A channel or a pattern.
   * @param {SubscribeOptions} [options]
   * @returns {Subscription}
   */
  subscribe(target, options = {}) {
    const isPattern = typeof target !== "string";
    const name = isPattern ? target?.pattern : target;
    if (typeof name !== "string") throw new TypeError("subscribe needs a channel's name, or {pattern}");
    if (isPattern && options.presence) throw new TypeError("presence needs a channel, not a pattern");
    if (this.state === "closed") throw closedError();
    // The node sends a name back as UTF-8, which has no lone surrogates.
    return this.#session.feedFor(name.replace(/\p{Surrogate}/gu, "\ufffd"), isPattern, options).add(options);
  }

  /**
   * Publishes at most once. Without a connection it waits for one, and then fails with "unavailable".
   * If the connection breaks before the answer it fails with "unknown", and is not sent again.
   * @param {string} channel
   * @param {string | Uint8Array} payload
   * @returns {Promise<number>} The number of receivers.
   */
  async publish(channel, payload) {
    if (typeof channel !== "string") throw new TypeError("publish needs a channel's name");
    if (typeof payload === "string") return this.#session.publish({ op: "publish", channel, payload });
    if (payload instanceof Uint8Array) return this.#session.publish({ op: "publish", channel, payload_base64: toBase64(payload) });
    throw new TypeError("a payload is a string or a Uint8Array; use JSON.stringify for other values");
  }

  /**
   * Fetches a token now, as when the user has been given another channel. What is requested after it resolves uses that token.
   * @returns {Promise<void>}
   */
  refresh() {
    return this.#session.refresh();
  }

  /** Ends the connection and all subscriptions for good. */
  close() {
    this.#session.close();
  }
}

export class Subscription {
  /** @type {Feed} */
  #feed;
  /** @type {Listener} */
  #listener;

  /** Use Client.subscribe. @param {Feed} feed @param {Listener} listener @param {Promise<void>} ready */
  constructor(feed, listener, ready) {
    this.#feed = feed;
    this.#listener = listener;
    /** Resolves once what is published on any node will arrive, and rejects if the subscription ends before that. */
    this.ready = ready;
    ready.catch(() => {}); // awaiting it is optional
  }

  /** The place up to which messages have arrived, if the name is kept. @returns {string | undefined} */
  get cursor() {
    return this.#feed.cursor;
  }

  /** The members as last known, with presence. @returns {Member[]} */
  get members() {
    return [...(this.#feed.members?.values() ?? [])];
  }

  /** No callback is called after this. */
  unsubscribe() {
    this.#feed.remove(this.#listener);
  }
}

/** The state behind a Client: its token, its connections and the publishes that wait for one. */
class Session {
  /** @type {State} */
  state = "connecting";
  /** The token to connect with. It outlives a connection, so that a node's failure sends nobody to the backend. */
  token = "";
  /** The first carries the publishes, and gives the state. @type {Connection[]} */
  #connections = [];
  /** @type {Set<{send: () => void, fail: (error: GrapevineError) => void}>} */
  #waiting = new Set();
  /** @type {Promise<void> | undefined} */
  #fetching;
  #refreshTimer = new Timer();
  #refreshFailures = 0;
  /** By performance.now(), from the lifetime that the node gave, so the browser's clock does not matter. */
  #expires = 0;
  #listening = new AbortController();
  #options;

  /** @param {string} url @param {Options} options */
  constructor(url, options) {
    this.url = url;
    this.#options = options;
    this.pingInterval = options.pingInterval ?? 15000;
    this.timeout = options.timeout ?? 10000;
    this.#connections.push(new Connection(this));
    const check = () => this.#connections.forEach((connection) => connection.check());
    const { signal } = this.#listening;
    globalThis.addEventListener?.("online", check, { signal });
    // A browser may keep a page that was left, and its socket, for the back button. Its user would stay a member.
    globalThis.addEventListener?.("pagehide", () => this.#connections.forEach((connection) => connection.suspend()), { signal });
    globalThis.addEventListener?.("pageshow", check, { signal });
    globalThis.document?.addEventListener("visibilitychange", () => document.hidden || check(), { signal });
  }

  /** @param {string} name @param {boolean} isPattern @param {SubscribeOptions} options */
  feedFor(name, isPattern, options) {
    const key = keyOf(name, isPattern);
    const shared = this.#connections.map(({ feeds }) => feeds.get(key)).find((feed) => feed?.suits(options));
    if (shared) return shared;
    let connection = this.#connections.find(({ feeds }) => !feeds.has(key));
    if (!connection) this.#connections.push((connection = new Connection(this)));
    const feed = new Feed(connection, name, isPattern, options);
    connection.add(feed);
    return feed;
  }

  /** @param {Frame} request @returns {Promise<number>} */
  publish(request) {
    return new Promise((resolve, reject) => {
      if (this.state === "closed") throw closedError();
      const send = () =>
        this.#connections[0].request(
          request,
          (reply) => (reply.error ? reject(refusal(reply)) : resolve(reply.receivers)),
          () => reject(new GrapevineError("unknown", "the connection ended before the answer, so the message may or may not have been published")),
        );
      if (this.#connections[0].ready) return send();
      if (this.#waiting.size >= maxWaitingPublishes) throw new GrapevineError("unavailable", "too many messages wait for a connection");
      const timer = new Timer();
      const leave = () => (timer.stop(), this.#waiting.delete(entry));
      const entry = { send: () => (leave(), send()), fail: (/** @type {GrapevineError} */ error) => (leave(), reject(error)) };
      timer.start(this.timeout, () => entry.fail(new GrapevineError("unavailable", "there is no connection, so the message was not published")));
      this.#waiting.add(entry);
    });
  }

  /** Calls getToken, unless a call is under way. */
  fetchToken() {
    const timer = new Timer();
    return (this.#fetching ??= new Promise((resolve, reject) => {
      timer.start(this.timeout, () => reject(new Error("it took too long")));
      // Not at once, since getToken may use the client that connect has yet to return.
      Promise.resolve().then(() => this.#options.getToken()).then(resolve, reject);
    })
      .then((token) => {
        if (typeof token !== "string" || !token.trim()) throw new Error("it must return the token as a string");
        this.token = token.trim();
      })
      .catch((cause) => {
        throw new GrapevineError("token", `getToken failed: ${cause?.message ?? cause}`, cause);
      })
      .finally(() => {
        timer.stop();
        this.#fetching = undefined;
      }));
  }

  async refresh() {
    await this.#fetching?.catch(() => {}); // which may have begun before the user's rights changed
    if (this.state === "closed") throw closedError();
    await this.fetchToken();
    await Promise.all(this.#connections.map((connection) => connection.authenticate()));
  }

  /** A node has taken the token. @param {number} lifetime What is left of it, in milliseconds. */
  accepted(lifetime = longestTimer) {
    this.#expires = performance.now() + lifetime;
    this.#refreshFailures = 0;
    // The rest is for getToken's failures, and for a background tab, whose timers may be a minute late.
    this.#refreshIn(lifetime * (0.5 + Math.random() / 10));
  }

  /** @param {number} delay */
  #refreshIn(delay) {
    if (this.state === "closed") return;
    this.#refreshTimer.start(Math.max(200, Math.min(delay, longestTimer)), () =>
      this.refresh().catch((error) => {
        this.report(error);
        const left = this.#expires - performance.now();
        // Past its end, the node closes the connection, and reconnecting fetches a token.
        if (left > 0) this.#refreshIn(Math.min(backoff(++this.#refreshFailures), left / 2));
      }),
    );
  }

  /** @param {Connection} connection */
  opened(connection) {
    if (connection !== this.#connections[0]) return;
    this.#waiting.forEach((entry) => entry.send());
    this.#setState("open");
  }

  /** @param {Connection} connection */
  broke(connection) {
    if (connection === this.#connections[0] && this.state === "open") this.#setState("reconnecting");
  }

  /** Closes a further connection that has lost its last feed. @param {Connection} connection */
  release(connection) {
    const index = this.#connections.indexOf(connection);
    if (index > 0 && connection.feeds.size === 0) this.#connections.splice(index, 1)[0].close();
  }

  /** @param {GrapevineError} error */
  report(error) {
    if (this.state !== "closed") call(this.#options.onError ?? console.warn, error);
  }

  close(reason = closedError()) {
    if (this.state === "closed") return;
    this.state = "closed";
    this.#listening.abort();
    this.#refreshTimer.stop();
    this.#connections.splice(0).forEach((connection) => connection.close(reason));
    this.#waiting.forEach((entry) => entry.fail(reason));
    call(this.#options.onState, this.state);
  }

  /** @param {State} state */
  #setState(state) {
    if (this.state !== "closed") call(this.#options.onState, (this.state = state));
  }
}

/** One WebSocket at a time, replaced whenever it ends, and the feeds on it. */
class Connection {
  /** By keyOf. @type {Map<string, Feed>} */
  feeds = new Map();
  /** @type {WebSocket | undefined} */
  #socket;
  /** When the socket's first token was taken. @type {number | undefined} */
  #openedAt;
  /** The token last sent on the socket. */
  #token = "";
  /** By id. @type {Map<number, {answered: (reply: Frame) => void, lost?: () => void}>} */
  #requests = new Map();
  #lastID = 0;
  /** The keys whose unsubscribe is unanswered. What arrives for one is of the old subscription. @type {Set<string>} */
  #leaving = new Set();
  #failures = 0;
  #closed = false;
  #retryTimer = new Timer();
  #pingTimer = new Timer();
  #silenceTimer = new Timer();

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    this.#retryTimer.start(0, () => this.#open());
  }

  get ready() {
    return this.#openedAt !== undefined && this.#socket?.readyState === WebSocket.OPEN;
  }

  /**
   * @param {Frame} request
   * @param {(reply: Frame) => void} answered Is called before any later frame is handled.
   * @param {() => void} [lost] Is called instead if the socket ends first.
   */
  request(request, answered, lost) {
    const id = ++this.#lastID;
    this.#socket?.send(JSON.stringify({ id, ...request }));
    this.#requests.set(id, { answered, lost });
  }

  /** Sends the session's token. A socket that is not open will send it when it is. @returns {Promise<void>} */
  authenticate() {
    return new Promise((resolve, reject) => {
      if (this.#socket?.readyState !== WebSocket.OPEN) return resolve();
      const token = (this.#token = this.session.token);
      const answered = (/** @type {Frame} */ reply) => {
        if (reply.error) {
          if (reply.error.code === "unauthorized") this.#discard(token);
          return reject(refusal(reply));
        }
        this.session.accepted(reply.lifetime);
        if (this.#openedAt === undefined) this.#begin();
        resolve();
      };
      this.request({ op: "auth", token, lifetime: true }, answered, resolve);
    });
  }

  /** @param {Feed} feed */
  add(feed) {
    this.feeds.set(feed.key, feed);
    if (this.ready && !this.#leaving.has(feed.key)) feed.start();
  }

  /** @param {Feed} feed */
  remove(feed) {
    this.feeds.delete(feed.key);
    if (this.ready && !this.#leaving.has(feed.key)) {
      this.#leaving.add(feed.key);
      this.request({ op: "unsubscribe", ...feed.names }, () => {
        this.#leaving.delete(feed.key);
        this.feeds.get(feed.key)?.start();
      });
    }
    this.session.release(this);
  }

  /** Does now what would be done later, because the network or the page has just come back. */
  check() {
    if (this.ready) this.#ping();
    else if (this.#retryTimer.left > firstPause) this.#retryTimer.start(backoff(0), () => this.#open());
  }

  /** Stays without a socket until check. */
  suspend() {
    if (!this.#socket) return;
    this.#dropSocket();
    this.#retryTimer.start(longestTimer, () => this.#open());
    this.session.broke(this);
  }

  close(reason = closedError()) {
    this.#closed = true;
    this.#retryTimer.stop();
    this.#dropSocket();
    this.feeds.forEach((feed) => feed.end(reason));
  }

  async #open() {
    try {
      if (!this.session.token) await this.session.fetchToken();
      if (this.#closed) return;
      const socket = (this.#socket = new WebSocket(this.session.url));
      // The token goes in a frame, since proxies log URLs.
      socket.onopen = () => this.authenticate().catch((error) => socket === this.#socket && this.#reconnect(error));
      socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
      socket.onclose = ({ code, reason }) => this.#ended(code, reason);
      this.#expectFrame();
    } catch (error) {
      this.#reconnect(error instanceof GrapevineError ? error : new GrapevineError("unavailable", String(error), error));
    }
  }

  #begin() {
    this.#openedAt = performance.now();
    this.#pingTimer.start(this.session.pingInterval, () => this.#ping());
    this.feeds.forEach((feed) => feed.start());
    this.session.opened(this);
  }

  /** A page cannot see the node's pings, and TCP may take many minutes to give up on a dead peer. */
  #ping() {
    this.#pingTimer.start(this.session.pingInterval, () => this.#ping());
    this.#expectFrame();
    // The cursor keeps the place of a quiet channel fresh.
    this.request({ op: "ping" }, ({ cursor }) => cursor && this.feeds.forEach((feed) => feed.caughtUp(cursor)));
  }

  #expectFrame() {
    if (this.#silenceTimer.left === 0) this.#silenceTimer.start(this.session.timeout, () => this.#reconnect());
  }

  /** @param {Frame} frame */
  #receive(frame) {
    this.#silenceTimer.stop();
    const feed = (/** @type {string} */ name, isPattern = false) => {
      const key = keyOf(name, isPattern);
      return this.#leaving.has(key) ? undefined : this.feeds.get(key);
    };
    const listed = () => [...(frame.channels ?? []).map((/** @type {string} */ name) => feed(name)), ...(frame.patterns ?? []).map((/** @type {string} */ name) => feed(name, true))];
    if ("id" in frame) {
      const request = this.#requests.get(frame.id);
      this.#requests.delete(frame.id);
      request?.answered(frame);
    } else if (!frame.event) {
      ("pattern" in frame ? feed(frame.pattern, true) : feed(frame.channel))?.deliver(frame);
    } else if (frame.event === "gap") {
      const concerned = frame.channels || frame.patterns ? listed() : [...this.feeds.values()].filter((each) => each.active && each.live);
      concerned.forEach((each) => each?.gap(frame.cursor));
    } else if (frame.event === "revoked") {
      listed().forEach((each) => each?.fail(new GrapevineError("revoked", "the new token does not cover this subscription")));
    } else if (frame.event === "presence") {
      feed(frame.channel)?.setMembers(frame.members);
    } else if (frame.event === "join") {
      feed(frame.channel)?.join("info" in frame ? { user: frame.user, info: frame.info } : { user: frame.user });
    } else if (frame.event === "leave") {
      feed(frame.channel)?.leave(frame.user);
    }
  }

  /** @param {number} code @param {string} reason */
  #ended(code, reason) {
    if (code === closeCodes.kicked) {
      const error = new GrapevineError("kicked", "the backend has closed this user's connections");
      this.session.report(error);
      return this.session.close(error);
    }
    if (code === closeCodes.expired) this.#discard(this.#token);
    if (code === closeCodes.busy) this.#reconnect(new GrapevineError("unavailable", reason || "the node is busy"), 3);
    else if (faultCodes.includes(code)) this.#reconnect(new GrapevineError("bad_request", `the node closed the connection: ${reason || code}`));
    else this.#reconnect();
  }

  /** @param {string} token */
  #discard(token) {
    if (this.session.token === token) this.session.token = "";
  }

  /** @param {GrapevineError} [error] @param {number} [leastFailures] Lengthens the pause. */
  #reconnect(error, leastFailures = 0) {
    if (this.#closed) return;
    if (this.#openedAt !== undefined && performance.now() - this.#openedAt > stableAfter) this.#failures = 0;
    this.#dropSocket();
    this.#retryTimer.start(backoff(Math.max(this.#failures++, leastFailures)), () => this.#open());
    this.session.broke(this);
    if (error) this.session.report(error);
  }

  /** Does not wait for the close event, which on a dead network comes late. */
  #dropSocket() {
    const socket = this.#socket;
    if (socket) {
      socket.onopen = socket.onmessage = socket.onclose = null;
      socket.close(1000);
    }
    this.#socket = this.#openedAt = undefined;
    this.#pingTimer.stop();
    this.#silenceTimer.stop();
    this.#leaving.clear();
    this.feeds.forEach((feed) => feed.pause());
    this.#requests.forEach(({ lost }) => lost?.());
    this.#requests.clear();
  }
}

/** @typedef {{options: SubscribeOptions, resolve: () => void, reject: (error: GrapevineError) => void}} Listener */

/** One subscription as a node sees it, and the Subscriptions that share it. */
class Feed {
  /** The node has confirmed it on the present socket. */
  active = false;
  /** Some of its channels may not be kept, so a cursor does not bring back all that was missed. */
  live = true;
  /** By user. It is undefined until the node has sent them. @type {Map<string, Member> | undefined} */
  members;
  /** @type {Set<Listener>} */
  #listeners = new Set();
  #wasActive = false;
  #ended = false;
  #failures = 0;
  #retryTimer = new Timer();
  #connection;
  #last;
  #presence;
  #startsNow;

  /** @param {Connection} connection @param {string} name @param {boolean} isPattern @param {SubscribeOptions} options */
  constructor(connection, name, isPattern, { last, cursor, presence }) {
    this.key = keyOf(name, isPattern);
    this.names = isPattern ? { patterns: [name] } : { channels: [name] };
    this.cursor = cursor || undefined;
    this.#connection = connection;
    this.#last = last || undefined;
    this.#presence = Boolean(presence);
    this.#startsNow = !last && !cursor;
  }

  /** @param {SubscribeOptions} options */
  suits({ last, cursor, presence }) {
    return this.#startsNow && !last && !cursor && this.#presence === Boolean(presence);
  }

  /** @param {SubscribeOptions} options */
  add(options) {
    /** @type {Listener} */
    const listener = { options, resolve() {}, reject() {} };
    const ready = new Promise((resolve, reject) => Object.assign(listener, { resolve, reject }));
    this.#listeners.add(listener);
    if (this.active) listener.resolve();
    if (this.members) queueMicrotask(() => this.#listeners.has(listener) && call(options.onMembers, subscription.members));
    const subscription = new Subscription(this, listener, ready);
    return subscription;
  }

  /** @param {Listener} listener */
  remove(listener) {
    if (!this.#listeners.delete(listener)) return;
    listener.reject(new GrapevineError("closed", "unsubscribed"));
    if (this.#listeners.size > 0) return;
    this.end(closedError());
    this.#connection.remove(this);
  }

  /** Subscribes on the present socket. */
  start() {
    const { cursor } = this;
    const last = cursor || this.#wasActive ? undefined : this.#last;
    this.#connection.request({ op: "subscribe", ...this.names, cursor, last, presence: this.#presence || undefined }, (reply) => {
      if (this.#ended) return;
      if (reply.error) return this.#refused(refusal(reply));
      this.live = !reply.cursor || Boolean(reply.live);
      const missed = this.#wasActive && (!cursor || this.live);
      if (this.cursor === cursor) this.cursor = reply.cursor; // or a message has come before the reply
      this.active = this.#wasActive = true;
      this.#failures = 0;
      this.#listeners.forEach((listener) => listener.resolve());
      if (missed) this.gap();
    });
  }

  /** @param {GrapevineError} error */
  #refused(error) {
    if (passingErrors.includes(error.code)) {
      this.#retryTimer.start(backoff(++this.#failures), () => this.start());
    } else if (error.code === "bad_request" && this.#wasActive && this.cursor) {
      this.cursor = undefined; // this node does not keep the name, so go on after a gap
      this.start();
    } else {
      this.fail(error);
    }
  }

  pause() {
    this.active = false;
    this.#retryTimer.stop();
  }

  /** @param {GrapevineError} reason */
  end(reason) {
    this.#ended = true;
    this.pause();
    this.#listeners.forEach((listener) => listener.reject(reason));
    this.#listeners.clear();
  }

  /** Ends a feed that the node does not have. @param {GrapevineError} error */
  fail(error) {
    const listeners = [...this.#listeners];
    const { session, feeds } = this.#connection;
    this.end(error);
    feeds.delete(this.key);
    for (const { options } of listeners) options.onError ? call(options.onError, error) : session.report(error);
    session.release(this.#connection);
  }

  /** @param {Frame} frame */
  deliver({ pattern, cursor, ...frame }) {
    this.cursor = cursor ?? this.cursor;
    const field = (/** @type {string} */ name) => frame[name] ?? fromBase64(frame[`${name}_base64`]);
    this.#tell("onMessage", { channel: field("channel"), payload: field("payload"), pattern, cursor });
  }

  /** @param {string} cursor */
  caughtUp(cursor) {
    if (this.active && this.cursor) this.cursor = cursor;
  }

  /** @param {string} [cursor] */
  gap(cursor) {
    this.cursor = cursor ?? this.cursor;
    this.#tell("onGap");
  }

  /** After a reconnect it tells what changed meanwhile. @param {Member[]} members */
  setMembers(members) {
    const before = this.members;
    const now = (this.members = new Map(members.map((member) => [member.user, member])));
    before?.forEach((member, user) => now.has(user) || this.#tell("onLeave", member));
    if (before) now.forEach((member, user) => before.has(user) || this.#tell("onJoin", member));
    this.#tell("onMembers", [...now.values()]);
  }

  /** @param {Member} member */
  join(member) {
    if (!this.members) return;
    const isNew = !this.members.has(member.user);
    this.members.set(member.user, member);
    if (isNew) this.#tell("onJoin", member);
    this.#tell("onMembers", [...this.members.values()]);
  }

  /** @param {string} user */
  leave(user) {
    const member = this.members?.get(user);
    if (!this.members?.delete(user)) return;
    this.#tell("onLeave", member);
    this.#tell("onMembers", [...this.members.values()]);
  }

  /**
   * A callback may subscribe and unsubscribe. One that is added by it does not get this event.
   * @param {"onMessage" | "onGap" | "onMembers" | "onJoin" | "onLeave"} callback
   * @param {unknown[]} values
   */
  #tell(callback, ...values) {
    for (const listener of [...this.#listeners]) if (this.#listeners.has(listener)) call(listener.options[callback], ...values);
  }
}

/** A timeout that replaces its earlier one. */
class Timer {
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #id;
  #due = 0;

  /** The milliseconds until it fires, or 0 if it will not. */
  get left() {
    return this.#id === undefined ? 0 : Math.max(1, this.#due - performance.now());
  }

  /** @param {number} delay @param {() => void} action */
  start(delay, action) {
    this.stop();
    this.#due = performance.now() + delay;
    this.#id = setTimeout(() => {
      this.#id = undefined;
      action();
    }, delay);
  }

  stop() {
    clearTimeout(this.#id);
    this.#id = undefined;
  }
}

/** Returns a random pause, so that the clients of a failed node do not all return at once. @param {number} failures */
function backoff(failures) {
  return Math.min(longestPause, firstPause * 2 ** failures) * (0.2 + 0.8 * Math.random());
}

/** Keeps a callback's exception from the client's own state. @param {Function | undefined} callback @param {unknown[]} values */
function call(callback, ...values) {
  try {
    callback?.(...values);
  } catch (error) {
    (globalThis.reportError ?? console.error)(error);
  }
}

/** @param {string} name @param {boolean} isPattern */
function keyOf(name, isPattern) {
  return (isPattern ? "p" : "c") + name;
}

/** @param {Frame} reply */
function refusal({ error }) {
  return new GrapevineError(error.code, error.message);
}

function closedError() {
  return new GrapevineError("closed", "the client is closed");
}

/** @param {Uint8Array} bytes */
function toBase64(bytes) {
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

/** @param {string} text */
function fromBase64(text) {
  return Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
}
