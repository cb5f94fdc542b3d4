// Keeps the page current, and adds keys and a choice of theme. Every page also works without it.
"use strict";

const IDLE_PAUSE_MS = 1500;
const LIVE_PAUSE_MS = 400;
const AT_END_PIXELS = 80;
const THEMES = ["auto", "light", "dark"];
const root = document.documentElement;
const one = (selector) => document.querySelector(selector);

root.dataset.theme = localStorage.getItem("theme") ?? "auto";

function nextTheme() {
  root.dataset.theme = THEMES[(THEMES.indexOf(root.dataset.theme) + 1) % THEMES.length];
  localStorage.setItem("theme", root.dataset.theme);
  nameTheme();
}

function nameTheme() {
  one("#theme").textContent = `Theme: ${root.dataset.theme}`;
}

// Make a node like a fresh one in place, so that focus, selection and what the reader opened stay.
function update(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
    return;
  }
  if (node.hasAttribute("data-keep") || node.isEqualNode(fresh)) return;
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  updateChildren(node, fresh);
}

function updateChildren(parent, fresh) {
  const wanted = new Set([...fresh.children].map((child) => child.id));
  for (const child of [...parent.children]) {
    if (child.id && !wanted.has(child.id)) child.remove();
  }
  let next = parent.firstChild;
  for (const child of [...fresh.childNodes]) {
    const match = child.id ? parent.children.namedItem(child.id) : next;
    if (match?.nodeName !== child.nodeName || match.id !== child.id) {
      parent.insertBefore(child, next);
      continue;
    }
    while (child.id && next !== match && next?.nodeType === Node.TEXT_NODE) next = removed(next);
    if (match === next) next = next.nextSibling;
    else parent.insertBefore(match, next);
    update(match, child);
  }
  while (next) next = removed(next);
}

// Remove a node, and return the one after it.
function removed(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

async function refresh() {
  const headers = { "If-None-Match": document.body.dataset.version };
  const response = await fetch(location.href, { headers, cache: "no-store" });
  if (response.status === 304) return;
  if (response.status === 404) return location.reload();
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!fresh.querySelector(".frame")) throw new Error("The page is no longer served.");
  const atEnd = scrollY > 0 && scrollY + innerHeight > root.scrollHeight - AT_END_PIXELS;
  document.title = fresh.title;
  update(document.body, fresh.body);
  if (atEnd && one(".talk")) scrollTo(0, root.scrollHeight);
}

async function follow() {
  for (;;) {
    const pause = one("main .working") ? LIVE_PAUSE_MS : IDLE_PAUSE_MS;
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (document.hidden) continue;
    try {
      await refresh();
      one("#lost").hidden = true;
    } catch {
      one("#lost").hidden = false;
    }
  }
}

// Move the focus to the next or the previous message, row or match.
function step(direction) {
  const stops = [...document.querySelectorAll("main [data-stop]")];
  const current = stops.indexOf(document.activeElement);
  const firstInSight = stops.find((stop) => stop.getBoundingClientRect().top > 60);
  (current < 0 ? firstInSight : stops[current + direction])?.focus();
}

const KEYS = new Map([
  ["j", () => step(1)],
  ["k", () => step(-1)],
  ["/", () => one("input[type=search]")?.select()],
  ["t", nextTheme],
  ["?", () => one("#keys").showModal()],
]);

function onKey(event) {
  if (event.key === "Escape") {
    one(".menu")?.removeAttribute("open");
    if (event.target.matches("input")) event.target.blur();
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input")) return;
  const link = one(`a[data-key="${CSS.escape(event.key)}"]`);
  const action = link ? () => link.click() : KEYS.get(event.key);
  if (action) {
    event.preventDefault();
    action();
  }
}

addEventListener("DOMContentLoaded", () => {
  if (!one(".frame")) return;
  nameTheme();
  one("#theme").addEventListener("click", nextTheme);
  one("#show-keys").addEventListener("click", KEYS.get("?"));
  addEventListener("keydown", onKey);
  document.getElementById(location.hash.slice(1))?.setAttribute("open", "");
  follow();
});
