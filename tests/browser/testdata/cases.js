// The nodes keep the channels kept.*. Each case has users and channels of its own.
// Users named small.* get a node with very little history, so that other cases lose none.
import { User, codeOf, command, publish, same, test, until } from "/harness.js";

test("messages keep their text and bytes", async () => {
  const { client } = new User("bytes");
  const got = [];
  client.subscribe({ pattern: "bytes.*" }, { onMessage: (m) => got.push([m.pattern, m.channel, m.payload instanceof Uint8Array ? [...m.payload] : m.payload]) });
  same(await Promise.all([client.publish("bytes.1", 'a\n"é"'), client.publish("bytes.1", ""), client.publish("bytes.2", Uint8Array.of(0, 255))]), [1, 1, 1]);
  await until(() => got, [["bytes.*", "bytes.1", 'a\n"é"'], ["bytes.*", "bytes.1", ""], ["bytes.*", "bytes.2", [0, 255]]]);
  same(await codeOf(client.publish("bytes.1", { not: "text" })), "TypeError");
});

test("a kept subscription resumes, and a live one has a gap", async () => {
  const user = new User("resume");
  const subscriptions = [user.listen("kept.resume.1"), user.listen({ pattern: "kept.resume.*" }), user.listen("kept.resume.quiet"), user.listen("resume")];
  await Promise.all(subscriptions.map(({ ready }) => ready));
  await publish("kept.resume.1", "1");
  await user.without(async () => {
    await publish("kept.resume.1", "2");
    await publish("kept.resume.quiet", "3");
    await publish("resume", "lost");
  });
  await until(() => subscriptions[3].heard, ["(gap)"]);
  await publish("kept.resume.1", "4");
  await publish("resume", "5");
  await until(() => subscriptions.map(({ heard }) => heard), [["1", "2", "4"], ["1", "2", "3", "4"], ["3"], ["(gap)", "5"]]);
  same(user.states, ["open", "reconnecting", "open"]);
  same(user.tokens, 1);
});

test("a pattern that is kept in part resumes that part, and has a gap", async () => {
  const user = new User("part");
  const subscription = user.listen({ pattern: "*.part" });
  await subscription.ready;
  await user.without(async () => {
    await publish("live.part", "lost");
    await publish("kept.part", "1");
  });
  await until(() => subscription.heard, ["(gap)", "1"]);
});

test("a kept subscription that has lost messages has a gap", async () => {
  const [user, sender] = [new User("small.1"), new User("small.2")];
  const subscription = user.listen("kept.lost");
  await subscription.ready;
  await user.without(() => sender.client.publish("kept.lost", "x".repeat(60000))); // more than history holds
  await until(() => subscription.heard.map((text) => text.slice(0, 9)), ["(gap)"]);
  await sender.client.publish("kept.lost", "next");
  await until(() => subscription.heard, ["(gap)", "next"]);
});

test("subscriptions to one channel each get their own messages", async () => {
  await publish("kept.several", "1", "2", "3");
  const user = new User("several");
  const [first, second] = [user.listen("kept.several"), user.listen("kept.several")];
  await second.ready;
  same(user.openSockets, 1);
  const { cursor } = first;
  await publish("kept.several", "4");
  const [recent, resumed] = [user.listen("kept.several", { last: 2 }), user.listen("kept.several", { cursor })];
  const heard = () => [first, second, recent, resumed].map((each) => each.heard.join(""));
  await until(heard, ["4", "4", "34", "4"]);
  first.unsubscribe();
  await user.without(() => publish("kept.several", "5"));
  await until(heard, ["4", "45", "345", "45"]);
  [second, recent, resumed].forEach((each) => each.unsubscribe());
  await until(() => user.openSockets, 1);
  await user.client.publish("several", "answered after the unsubscribe");
  same(await command("PUBSUB", "NUMSUB", "kept.several"), ["kept.several", 0]);
});

test("subscribing again at once repeats nothing", async () => {
  await publish("kept.again", "1", "2");
  const user = new User("again");
  await until(() => user.client.state, "open");
  const dropped = user.listen("kept.again", { last: 2 });
  dropped.unsubscribe();
  user.listen("kept.again", { last: 2 }).unsubscribe();
  const subscription = user.listen("kept.again", { last: 2 });
  await subscription.ready;
  await publish("kept.again", "3");
  await until(() => subscription.heard, ["1", "2", "3"]);
  same([dropped.heard, await codeOf(dropped.ready), user.sockets.length], [[], "closed", 1]);
});

test("members stay right across a reconnect", async () => {
  const [watcher, leaver, joiner] = [new User("watcher"), new User("leaver"), new User("__proto__", { claims: { info: { a: 1 } } })];
  await leaver.listen("members", { presence: true }).ready;
  let members, late;
  const subscription = watcher.listen("members", { presence: true, onGap: undefined, onMembers: (all) => (members = all) });
  const sorted = (all) => all?.toSorted((a, b) => (a.user < b.user ? -1 : 1));
  await until(() => sorted(members), [{ user: "leaver" }, { user: "watcher" }]);
  await watcher.without(async () => {
    const inside = joiner.listen("members", { presence: true });
    leaver.client.close();
    await until(() => inside.members.map(({ user }) => user), ["__proto__"]);
  });
  await until(() => sorted(members), [{ user: "__proto__", info: { a: 1 } }, { user: "watcher" }]);
  watcher.listen("members", { presence: true, onMembers: (all) => (late = all) });
  await until(() => late, members);
  joiner.client.close();
  await until(() => subscription.heard, ["-leaver", "+__proto__", "-__proto__"]);
  same([members, subscription.members], [[{ user: "watcher" }], [{ user: "watcher" }]]);
});

test("a token is refreshed with a wrong clock and a failing backend", async () => {
  const user = new User("refresh", { claims: { seconds: 8 } });
  const subscription = user.listen("refresh");
  await subscription.ready;
  const expired = performance.now() + 8500;
  user.getToken = () => (user.errors.length < 2 ? Promise.reject(new Error("the backend is down")) : User.prototype.getToken.call(user));
  await until(() => performance.now() > expired);
  await user.client.publish("refresh", "still here");
  await until(() => subscription.heard, ["still here"]);
  same([user.states, user.errors], [["open"], ["token", "token"]]);
});

test("a token that expires meanwhile is replaced when the backend returns", async () => {
  const user = new User("expiry", { claims: { seconds: 3 } });
  const subscription = user.listen("kept.expiry");
  await subscription.ready;
  user.getToken = () => undefined;
  await until(() => user.client.state, "reconnecting");
  await publish("kept.expiry", "1");
  user.claims.seconds = 3600;
  delete user.getToken;
  await until(() => subscription.heard, ["1"]);
});

test("a refused token is reported and replaced", async () => {
  const user = new User("refused", { claims: { seconds: -1 } });
  await until(() => user.errors[0], "unauthorized");
  same(user.client.state, "connecting");
  user.claims.seconds = 3600;
  await until(() => user.client.state, "open");
});

test("a refresh grants and revokes", async () => {
  const user = new User("rights", { claims: { subscribe: ["rights.old"], publish: [] } });
  const [old, early] = [user.listen("rights.old"), user.listen("rights.new")];
  same([await codeOf(early.ready), early.heard, await codeOf(user.client.publish("rights.old", ""))], ["forbidden", ["(forbidden)"], "forbidden"]);
  user.claims.subscribe = ["rights.new"];
  await user.client.refresh();
  await user.listen("rights.new").ready;
  same([old.heard, user.states], [["(revoked)"], ["open"]]);
});

test("a dead connection is replaced, and its publish is not repeated", async () => {
  const user = new User("dead", { pingInterval: 200, timeout: 3000 });
  const subscription = user.listen("kept.dead");
  await subscription.ready;
  user.sockets.at(-1).deaf = true;
  same(await codeOf(user.client.publish("kept.dead", "once")), "unknown");
  await until(() => user.client.state, "open");
  await publish("kept.dead", "end");
  await until(() => subscription.heard, ["once", "end"]);
});

test("a publish without a connection fails, and is never sent", async () => {
  const user = new User("unsent", { timeout: 3000 });
  await until(() => user.client.state, "open");
  await user.without(async () => same(await codeOf(user.client.publish("unsent", "")), "unavailable"));
  dispatchEvent(new Event("online"));
  await until(() => user.client.state, "open");
  same(user.sockets.some(({ sent }) => sent.includes("publish")), false);
});

test("a callback that throws harms no other", async () => {
  const user = new User("throws");
  const faulty = user.listen("throws", {
    onMessage() {
      faulty.unsubscribe();
      throw new Error("thrown by a callback");
    },
  });
  const other = user.listen("throws");
  await other.ready;
  await publish("throws", "1", "2");
  await until(() => other.heard, ["1", "2"]);
});

test("a kicked user stays out", async () => {
  const user = new User("kicked");
  await user.listen("kicked").ready;
  await command("MESH", "KICK", "kicked");
  await until(() => user.states, ["open", "closed"]);
  same([user.errors, await codeOf(user.client.publish("kicked", ""))], [["kicked"], "closed"]);
});

test("close ends what waits", async () => {
  const user = new User("closed");
  const waiting = [user.listen("closed").ready, user.client.publish("closed", "")].map(codeOf);
  user.client.close();
  same([await Promise.all(waiting), user.states, user.sockets.length], [["closed", "closed"], ["closed"], 0]);
});
