// Keeps a page current: fetches it again, and patches each [data-live] element in place, so that
// focus, scrolling, ticked boxes and opened tracebacks survive.
"use strict";
{
    let timer;
    let latest = 0;

    function patch(old, fresh) {
        if (old.nodeType !== Node.ELEMENT_NODE) {
            if (old.nodeValue !== fresh.nodeValue) {
                old.nodeValue = fresh.nodeValue;
            }
            return;
        }
        const names = new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()]);
        names.delete("open");
        for (const name of names) {
            if (!fresh.hasAttribute(name)) {
                old.removeAttribute(name);
            } else if (old.getAttribute(name) !== fresh.getAttribute(name)) {
                old.setAttribute(name, fresh.getAttribute(name));
            }
        }
        patchChildren(old, fresh);
    }

    // Moving an element would lose its focus and scroll position, so what is gone goes first.
    function patchChildren(old, fresh) {
        const key = (node) => `${node.nodeName} ${node.id ?? ""}`;
        const wanted = new Set([...fresh.childNodes].map(key));
        for (const node of [...old.childNodes].filter((node) => !wanted.has(key(node)))) {
            node.remove();
        }
        let place = old.firstChild;
        for (const node of [...fresh.childNodes]) {
            while (node.nodeType === Node.ELEMENT_NODE && place?.nodeType === Node.TEXT_NODE) {
                place = drop(place);
            }
            if (place && key(place) === key(node)) {
                patch(place, node);
                place = place.nextSibling;
            } else {
                old.insertBefore(node, place);
            }
        }
        while (place) {
            place = drop(place);
        }
    }

    function drop(node) {
        const next = node.nextSibling;
        node.remove();
        return next;
    }

    async function refresh() {
        clearTimeout(timer);
        const turn = ++latest;
        const began = performance.now();
        const listed = [...document.querySelectorAll("[data-run]")].map((row) => row.dataset.run);
        let page = null;
        try {
            const response = await fetch(location.href, {
                headers: { "X-Jobflow-Poll": listed.join() || "page" },
                redirect: "error",
                signal: AbortSignal.timeout(30000),
            });
            if (response.ok) {
                page = new DOMParser().parseFromString(await response.text(), "text/html");
            }
        } catch {
            // The notice below says so, and the next turn tries again.
        }
        if (turn !== latest) {
            return;
        }
        document.getElementById("jf-stale").hidden = Boolean(page);
        for (const old of page ? document.querySelectorAll("[data-live]") : []) {
            const fresh = page.getElementById(old.id);
            if (fresh) {
                patch(old, fresh);
            }
        }
        // A slow server is asked less often.
        plan(page ? 4 * (performance.now() - began) : 5000);
    }

    function plan(atLeast = 0) {
        clearTimeout(timer);
        const seconds = Number(document.querySelector("[data-poll]")?.dataset.poll);
        if (seconds && !document.hidden) {
            timer = setTimeout(refresh, Math.max(seconds * 1000, atLeast));
        }
    }

    document.addEventListener("click", async (event) => {
        const link = event.target.closest("a[data-in-place]");
        if (link && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
            event.preventDefault();
            const box = link.closest(".jf-box");
            history.replaceState(null, "", link.href);
            await refresh();
            if (!box.contains(document.activeElement)) {
                box.querySelector("a").focus({ preventScroll: true });
            }
        }
    });
    document.addEventListener("visibilitychange", () => plan());

    const canvas = document.querySelector(".jf-canvas");
    const urgent = canvas?.querySelector(".jf-card.jf-failed, .jf-card.jf-running");
    if (urgent) {
        const hidden = urgent.getBoundingClientRect().right - canvas.getBoundingClientRect().right;
        canvas.scrollLeft = hidden > 0 ? hidden + 40 : 0;
    }
    plan();
}
