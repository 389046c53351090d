import { connect } from "/grapevine.js";

const maxLines = 500;
const query = new URLSearchParams(location.search);
const room = query.get("room") || "lobby";
const status = query.get("status") ?? "";
const $ = (id) => document.getElementById(id);

showRooms();
start().catch(showProblem);

async function start() {
  const me = await enter();
  const client = connect("/", {
    getToken: async () => (await api("token")).token,
    onState: showState,
    onError: showProblem,
  });

  client.subscribe({ pattern: me.lines }, {
    last: 50,
    // The node lets a user publish only to the channel that ends in their name.
    onMessage: ({ channel, payload }) => showLine(channel.split("/").at(-1), asText(payload), me.user),
    onGap: () => showLine("server", "Some lines are missing here."),
  });
  client.subscribe(me.online, { presence: true, onMembers: (members) => showMembers(members, me.user) });

  $("say").onsubmit = async (event) => {
    event.preventDefault();
    const text = $("text").value;
    $("text").value = $("problem").textContent = "";
    try {
      await client.publish(me.own, text);
    } catch (error) {
      $("text").value ||= text; // whether to send it again is for the user to decide
      showProblem(error);
    }
  };
  $("roll").onclick = () => api("roll").catch(showProblem);
  $("send").disabled = $("roll").disabled = false;
  $("text").placeholder = `Write as ${me.user}`;
}

/** Logs in, unless this tab has a session that the backend knows. */
async function enter() {
  const me = sessionStorage.session && (await api("token").catch((error) => (error.status === 401 ? null : Promise.reject(error))));
  if (me) return me;
  sessionStorage.session = (await api("login")).session;
  return api("token");
}

async function api(action) {
  const response = await fetch(`/api/${action}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${sessionStorage.session}` },
    body: new URLSearchParams({ room, status }),
  });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response.json();
}

/** Another user's program may publish any bytes. */
function asText(payload) {
  return typeof payload === "string" ? payload : new TextDecoder().decode(payload);
}

/** Strings among the children become text, never markup. All that users write reaches the page this way. */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function avatar(user) {
  const number = user.split("-").at(-1);
  const made = element("span", "avatar", number);
  made.style.setProperty("--hue", (Number(number) * 67 + 200) % 360);
  return made;
}

function showRooms() {
  document.title = `${room} · Grapevine chat`;
  $("room").textContent = $("enter").elements.room.value = room;
  $("enter").elements.status.value = status;
  for (const name of new Set(["lobby", "releases", "support", room])) {
    const link = element("a", "", name);
    link.href = `?${new URLSearchParams({ room: name, status })}`;
    if (name === room) link.ariaCurrent = "page";
    $("rooms").append(element("li", "", link));
  }
}

function showLine(sender, text, self) {
  const lines = $("lines");
  const atEnd = lines.scrollHeight - lines.scrollTop - lines.clientHeight < 40;
  const body = element("p", "text", text);
  if (sender === "server") lines.append(element("div", "notice", body));
  else lines.append(element("div", sender === self ? "line own" : "line", avatar(sender), element("div", "", element("b", "sender", sender), body)));
  if (lines.childElementCount > maxLines) lines.firstElementChild.remove();
  if (atEnd || sender === self) lines.scrollTop = lines.scrollHeight;
}

function showMembers(members, self) {
  members.sort((a, b) => a.user.localeCompare(b.user, "en", { numeric: true }));
  $("count").textContent = members.length;
  $("members").replaceChildren(
    ...members.map(({ user, info }) =>
      element("li", user === self ? "own" : "", avatar(user), element("div", "", element("b", "user", user), element("p", "status", info?.status ?? ""))),
    ),
  );
}

function showState(state) {
  $("state").textContent = state === "open" ? "connected" : state;
  $("state").className = state;
  if (state === "open") $("problem").textContent = "";
}

function showProblem(error) {
  $("problem").textContent = error.message;
}
