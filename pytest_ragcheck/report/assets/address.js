// The state of the report is in the hash of its address, as in #status=lost&sort=fall&case=q7, so that a view can be
// linked to, reloaded and gone back to. `at` is the id of the element to scroll to.

const address = {
  state: {},

  // `accepts` has a test for the values of each key. `draw` is called whenever the state changes.
  start(accepts, draw) {
    const follow = () => {
      const entries = [...new URLSearchParams(location.hash.slice(1))];
      this.state = Object.fromEntries(entries.filter(([key, value]) => accepts.get(key)?.(value)));
      this.draw();
      this.scroll();
    };
    this.draw = () => {
      draw(this.state);
      for (const link of document.querySelectorAll("a[data-at]")) {
        link.href = hashOf({ ...this.state, at: link.dataset.at });
      }
    };
    addEventListener("hashchange", follow);
    // A link to the present address changes no hash, and must still scroll.
    addEventListener("click", (event) => event.target.closest("a")?.href === location.href && follow());
    follow();
  },

  // Changes some keys of the state, and leaves the page where it is. An empty value removes its key.
  change(changes, { replace = false } = {}) {
    this.state = Object.fromEntries(Object.entries({ ...this.state, at: "", ...changes }).filter(([, value]) => value));
    history[replace ? "replaceState" : "pushState"](null, "", hashOf(this.state));
    this.draw();
  },

  scroll() {
    if (Object.keys(this.state).length === 0) return;
    const target = document.getElementById(this.state.at ?? "open-case") ?? document.getElementById("cases");
    if (!target) return;
    for (let fold = target.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
    target.scrollIntoView();
    // The next Tab goes on from here, as after a link to an anchor.
    target.tabIndex = -1;
    target.focus({ preventScroll: true });
  },
};

function hashOf(state) {
  return `#${new URLSearchParams(state)}`;
}

// A link to an element of the page. It keeps the filters as they are.
function linkTo(id, ...children) {
  return el("a", { href: hashOf({ at: id }), "data-at": id }, children);
}

// A link to the cases that these filters choose.
function linkToCases(filters, ...children) {
  return el("a", { href: hashOf({ ...filters, at: "cases" }) }, children);
}
