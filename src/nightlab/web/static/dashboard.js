// Every page works without this. It adds the theme switch, fits charts to their boxes, and keeps a page up to date.
"use strict";

const root = document.documentElement;
const home = document.currentScript.getAttribute("src").split("/static/")[0];
if (localStorage.theme) root.dataset.theme = localStorage.theme;
if (home) localStorage.home = home;  // unlike a cookie, this belongs to one port; the locked page reads it

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
}

function withoutPicture({ target }) {
  if (target.dataset?.otherwise) target.parentElement.dataset.missing = target.dataset.otherwise;
}

async function drawCharts() {
  for (const box of document.querySelectorAll(".chart")) {
    const address = `${box.dataset.src}&width=${Math.min(Math.max(20 * Math.floor(box.clientWidth / 20), 240), 2000)}`;
    if (box.dataset.drawn === address) continue;
    const answer = await fetch(address).catch(() => null);
    if (!answer?.ok) continue;
    box.replaceChildren(new DOMParser().parseFromString(await answer.text(), "image/svg+xml").documentElement);
    box.dataset.drawn = address;
  }
}

const KEPT = ["open", "data-drawn", "data-missing"];  // attributes that the reader or this script has set
const kindOf = (node) => [node.nodeName, node.id, node.classList?.[0], node.nodeName === "DETAILS" && node.firstChild.textContent].join();

// Changes only what differs, so that what the reader is typing, has selected or has opened stays as it is.
function update(old, fresh) {
  if (old.isEqualNode(fresh) || old.name === "seen") return;  // an approval is of the evidence that the reader began with
  if (!old.attributes) return void (old.nodeValue = fresh.nodeValue);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (KEPT.includes(name) || old.getAttribute(name) === fresh.getAttribute(name)) continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  if (old.matches(".chart")) return;  // the old drawing stays until a new one has come
  const children = [...fresh.childNodes], kinds = children.map(kindOf), rest = [...old.childNodes];
  children.forEach((child, place) => {
    const wantedLater = (node) => node.attributes && kinds.includes(kindOf(node), place);
    while (rest.length && kindOf(rest[0]) !== kinds[place] && !wantedLater(rest[0])) rest.shift().remove();
    if (rest.length && kindOf(rest[0]) === kinds[place]) update(rest.shift(), child);
    else old.insertBefore(child, rest[0] ?? null);
  });
  rest.forEach((node) => node.remove());
}

// Gives why the page is stale, or nothing if it is fresh.
async function refresh() {
  let answer, text;
  try {
    answer = await fetch(location.href, { signal: AbortSignal.timeout(30000) });
    text = await answer.text();
  } catch {
    return "The dashboard does not answer. If it has stopped, run COMMAND and reload this page.";
  }
  if (answer.status === 403) return "The dashboard has been restarted, and has a new link. Run COMMAND and reload this page.";
  if (!answer.ok) return "The dashboard answers with an error. Reload this page to read it.";
  const fresh = new DOMParser().parseFromString(text, "text/html");
  update(document.querySelector("main"), fresh.querySelector("main"));
  document.getElementById("as-of").replaceWith(fresh.getElementById("as-of"));
  drawCharts();
}

function sayStale(why) {
  const box = document.getElementById("stale");
  root.classList.toggle("stale", Boolean(why));
  if (!why) return box.replaceChildren();
  const since = document.getElementById("as-of").textContent;
  const textContent = `Not updated since ${since}. ${why.replace("COMMAND", () => `\`${box.dataset.command}\``)}`;
  if (box.textContent !== textContent) box.replaceChildren(Object.assign(document.createElement("p"), { className: "notice warn", textContent }));
}

async function keepFresh() {
  const main = document.querySelector("main");
  let wake;
  document.addEventListener("visibilitychange", () => wake?.());
  while (main.dataset.live) {
    await new Promise((resolve) => setTimeout((wake = resolve), 1000 * main.dataset.live));
    if (!document.hidden) sayStale(await refresh());
  }
}

let resizing;
addEventListener("resize", () => { clearTimeout(resizing); resizing = setTimeout(drawCharts, 200); });
addEventListener("error", withoutPicture, true);
addEventListener("DOMContentLoaded", () => {
  Object.assign(document.getElementById("theme"), { hidden: false, onclick: switchTheme });
  const back = document.getElementById("back");  // after a refused form, a reload must not send it again
  if (back) history.replaceState(null, "", back.href);
  keepFresh();
  drawCharts();
});
