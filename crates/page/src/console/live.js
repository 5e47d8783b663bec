// Fetches the view again every few seconds, and changes only what differs, so that typed text and open details stay.
(() => {
  const PAUSE_MS = 4000;
  const live = document.getElementById("live");
  let readAt = live.textContent.replace("Read at ", "");

  function show(state, text) {
    live.dataset.state = state;
    live.textContent = text;
  }

  // The property `id` will not do: on a form that has a field named "id", it is that field.
  function idOf(node) {
    return node.nodeType === Node.ELEMENT_NODE ? node.getAttribute("id") : null;
  }

  function isSame(old, fresh) {
    return old.nodeName === fresh.nodeName && idOf(old) === idOf(fresh);
  }

  function update(old, fresh) {
    if (old.isEqualNode(fresh)) return;
    if (old.nodeType !== Node.ELEMENT_NODE) {
      old.nodeValue = fresh.nodeValue;
      return;
    }
    for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      if (name === "open" || old.getAttribute(name) === value) continue;
      if (value === null) old.removeAttribute(name);
      else old.setAttribute(name, value);
    }
    const children = [...fresh.childNodes];
    const ids = new Set(children.map(idOf));
    for (const child of [...old.children]) if (idOf(child) && !ids.has(idOf(child))) child.remove();
    children.forEach((child, place) => {
      const here = old.childNodes[place];
      const match = idOf(child) ? [...old.children].find((other) => isSame(other, child)) : here;
      if (!match || !isSame(match, child)) {
        old.insertBefore(child, here ?? null);
        return;
      }
      // What stands in the way is removed, because moving the match would take the focus from its field.
      while (old.childNodes[place] !== match) old.childNodes[place].remove();
      update(match, child);
    });
    while (old.childNodes.length > children.length) old.lastChild.remove();
  }

  async function refresh() {
    const reply = await fetch(location.href, { signal: AbortSignal.timeout(30000) });
    // The token was revoked, or the reader signed out in another tab.
    if (reply.status === 401 || reply.status === 403) return location.reload();
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    if (!page.getElementById("view")) throw new Error(`status ${reply.status}`);
    update(document.getElementById("view"), page.getElementById("view"));
    document.title = page.title;
    readAt = page.getElementById("live").textContent.replace("Read at ", "");
    show("on", `Live · ${readAt}`);
  }

  let isBusy = false;
  async function tick() {
    if (isBusy || document.hidden) return;
    if (!getSelection().isCollapsed) return show("paused", `Paused for your selection · ${readAt}`);
    isBusy = true;
    await refresh().catch(() => show("off", `Not updated since ${readAt}`));
    isBusy = false;
  }

  show("on", `Live · ${readAt}`);
  setInterval(tick, PAUSE_MS);
  document.addEventListener("visibilitychange", tick);
})();
