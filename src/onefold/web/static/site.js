// Keys, and decisions. In a review the next pair is fetched ahead and shown at once, while the
// decisions are saved behind it, in order.

const find = (selector) => document.querySelector(selector);
const decidedIn = new Map(); // a vertex's id -> the commit of its last decision here
const undoable = []; // of {number, address}, oldest first
let saving = Promise.resolve();
let unsaved = 0;
let ahead = null;

async function fetchView(address) {
  const text = await (await fetch(address)).text();
  return new DOMParser().parseFromString(text, "text/html").querySelector("main");
}

async function show(address, view) {
  view ??= await fetchView(address);
  find("main").replaceWith(view);
  history.replaceState(null, "", address);
  view.focus({ preventScroll: true });
  prepare();
}

function prepare() {
  const next = find("#skip")?.dataset.next;
  ahead = next && fetchView(next).catch(() => null);
  if (find("#who")) find("#who").value = localStorage.who ?? "";
  if (find("[aria-busy]")) setTimeout(() => poll(find("main")), 300);
}

async function poll(waiting) {
  const view = await fetchView(location.href).catch(() => null);
  if (!view) return fail("The server does not answer.");
  if (view.querySelector("[aria-busy]")) return setTimeout(() => poll(waiting), 500);
  if (waiting.isConnected) await show(location.href, view);
}

async function send(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(path, { method, headers, body: JSON.stringify(body) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function button(label, onclick) {
  return Object.assign(document.createElement("button"), { textContent: label, onclick });
}

function say(message) {
  find("#status").replaceChildren(message);
  if (!undoable.length) return;
  const undo = button(`Undo ${undoable.at(-1).number} (U)`);
  Object.assign(undo.dataset, { key: "u", action: "undoLast" });
  find("#status").append(undo);
}

// A failure stays until it is dismissed, so that no decision is lost unnoticed.
function fail(message, address) {
  const line = document.createElement("p");
  line.append(message);
  if (address) line.append(button("Look at it again", () => (line.remove(), show(address))));
  line.append(button("Dismiss", () => line.remove()));
  find("#failures").append(line);
  say("");
}

async function save(path, body, address, ids) {
  const slow = setTimeout(() => say("Still saving. An ingest may hold the store…"), 2000);
  let commit = 0;
  try {
    const answer = await send("POST", path, body);
    const [number] = answer.numbers;
    commit = answer.commit;
    if (number) undoable.push({ number, address });
    say(number ? `Saved decision ${number}: ${body.verdict ?? "taken out"}.` : "That was decided before.");
  } catch (error) {
    fail(`Not saved: ${error.message}.`, address);
  }
  clearTimeout(slow);
  for (const id of ids) decidedIn.set(id, commit);
  unsaved -= 1;
}

function idsIn(view) {
  return JSON.parse(view.querySelector("#pair")?.dataset.ids ?? "[]");
}

function isCurrent(view) {
  const pair = view?.querySelector("#pair");
  return pair && idsIn(view).every((id) => (decidedIn.get(id) ?? 0) <= Number(pair.dataset.commit));
}

const actions = {
  async decide({ path, body }) {
    const [address, ids] = [location.href, idsIn(document)];
    localStorage.who = find("#who").value;
    const signed = { ...JSON.parse(body), note: find("#note").value, who: localStorage.who };
    for (const id of ids) decidedIn.set(id, Infinity);
    unsaved += 1;
    say("Saving…");
    saving = saving.then(() => save(path, signed, address, ids));
    if (find("#skip")) return actions.skip(find("#skip").dataset);
    await saving;
    await show(address);
  },

  async skip({ next }) {
    const view = await ahead;
    if (isCurrent(view)) return show(next, view);
    await saving;
    await show(next);
  },

  async undo({ number, address = location.href }) {
    await send("DELETE", `/api/decisions/${number}`);
    const place = undoable.findIndex((each) => each.number === Number(number));
    if (place >= 0) undoable.splice(place, 1);
    say(`Undid decision ${number}.`);
    await show(address);
  },

  async undoLast() {
    await saving;
    if (undoable.length) await actions.undo(undoable.at(-1));
  },

  async renew({ body, next }) {
    await send("POST", "/api/queues", JSON.parse(body));
    await show(next);
  },
};

// One at a time, so that a second press never judges a pair that has not been seen.
async function act(name, data) {
  const view = find("main");
  if (view.inert) return;
  view.inert = true;
  await actions[name](data).catch((error) => fail(`That failed: ${error.message}.`));
  view.inert = false;
}

addEventListener("click", ({ target }) => {
  const data = target.closest("[data-action]")?.dataset;
  if (data) act(data.action, data);
});

addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.isComposing) return;
  if (target.matches("input")) {
    if (key === "Escape" || (key === "Enter" && !target.form)) target.blur();
    return;
  }
  if (key.toLowerCase() === "u" && unsaved) return act("undoLast");
  const control = find(`[data-key="${CSS.escape(key.toLowerCase())}"]`);
  if (!control) return;
  event.preventDefault();
  if (control.matches("input")) control.focus();
  else control.click();
});

addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

prepare();
