// The bars update themselves. This redraws what the server shows beside one: #outcome.
const outcome = document.getElementById("outcome");
let stale = false;
let loading = false;

async function redraw() {
  stale = true;
  if (loading) return;
  loading = true;
  try {
    while (stale) {
      stale = false;
      const html = await (await fetch(location.href)).text();
      const fresh = new DOMParser().parseFromString(html, "text/html").getElementById("outcome");
      if (fresh && !fresh.isEqualNode(outcome)) outcome.replaceChildren(...fresh.childNodes);
    }
  } finally {
    loading = false;
  }
}

if (outcome) document.addEventListener("jobflow:update", redraw);
