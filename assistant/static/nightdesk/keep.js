// A live update replaces whole pieces. This hands on what the user had in one: focus, text, folds and scroll.
"use strict";

{
  const frame = document.getElementById("frame");
  const TYPED = "textarea, select, input:not([type=checkbox], [type=radio], [type=file])";
  let kept = [];
  let anchor;

  // What tells an element from its neighbours, and is the same in the next drawing.
  const mark = (element) => {
    const value = element.matches("button, [type=checkbox], [type=radio]") && element.value;
    const names = ["href", "hx-post", "name"].map((name) => element.getAttribute(name));
    return element.id || JSON.stringify([element.tagName, names, value]);
  };
  const alike = (piece, tag, wanted) => [...piece.querySelectorAll(tag)].filter((each) => mark(each) === wanted);

  const scrolled = new Set();
  frame.addEventListener("scroll", (event) => scrolled.add(event.target), true);
  const folded = new Set();
  frame.addEventListener("click", (event) => folded.add(event.target.closest("summary")?.parentElement));
  const typed = new Set();
  frame.addEventListener("input", (event) => event.target.matches(TYPED) && typed.add(event.target));
  // What has been sent is the server's to show, unless it is refused.
  let sent = [];
  frame.addEventListener("submit", (event) => (sent = [...event.target.elements].filter((field) => typed.delete(field))), true);
  frame.addEventListener("htmx:afterRequest", (event) => {
    if (event.detail.xhr.status !== 200) sent.forEach((field) => typed.add(field));
    sent = [];
  });

  frame.addEventListener("htmx:wsBeforeMessage", () => {
    const top = document.activeElement.getBoundingClientRect().top;
    const inSight = document.activeElement.closest("[data-version]") && top > 0 && top < innerHeight;
    anchor = inSight ? top : undefined;
    kept = [...new Set([document.activeElement, ...typed, ...folded, ...scrolled])].flatMap((old) => {
      const piece = old?.isConnected && old.parentElement?.closest("[data-version]");
      if (!piece) return [];
      const state = {
        focused: old === document.activeElement,
        typed: typed.has(old),
        selection: [old.selectionStart, old.selectionEnd],
        scroll: [old.scrollLeft, old.scrollTop],
      };
      return [{ old, piece: piece.id, place: alike(piece, old.tagName, mark(old)).indexOf(old), ...state }];
    });
  });

  frame.addEventListener("htmx:wsAfterMessage", () => {
    const pairs = kept.flatMap((was) => {
      const piece = !was.old.isConnected && document.getElementById(was.piece);
      const heir = piece && alike(piece, was.old.tagName, mark(was.old))[was.place];
      return heir ? [[was, heir]] : [];
    });
    // Folds first, since nothing in a closed one can be focused or scrolled.
    for (const [was, heir] of pairs.filter(([was]) => folded.has(was.old))) {
      heir.open = was.old.open;
      folded.add(heir);
    }
    for (const [was, heir] of pairs) {
      if (was.typed) {
        heir.value = was.old.value;
        typed.add(heir);
      }
      if (was.focused) heir.focus({ preventScroll: true });
      if (was.focused && was.selection[0] != null) heir.setSelectionRange(...was.selection);
      if (scrolled.has(was.old)) {
        heir.scrollTo(...was.scroll);
        scrolled.add(heir);
      }
    }
    // What has the focus stays where it is on the screen, whatever came or went above it.
    if (anchor && document.activeElement !== document.body) {
      scrollBy(0, document.activeElement.getBoundingClientRect().top - anchor);
    }
    for (const set of [folded, scrolled, typed]) set.forEach((each) => each?.isConnected || set.delete(each));
    kept = [];
  });
}
