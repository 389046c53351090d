const POLL_MS = 1000;
const POLL_TIMEOUT_MS = 5000;

// poll passes the JSON at path() to show, again and again. The element trouble gets the text that
// show returns, or else why there was no answer.
export async function poll(path, show, trouble) {
  try {
    // Not a relative URL: fetch refuses one that inherits a password from the address bar.
    const url = new URL(path(), location.origin + location.pathname);
    const response = await fetch(url, { signal: AbortSignal.timeout(POLL_TIMEOUT_MS) });
    trouble.textContent = response.ok ? show(await response.json()) : `These figures are old: ${await response.text()}`;
  } catch (error) {
    trouble.textContent = `These figures are old: the node does not answer (${error.message}).`;
  }
  setTimeout(poll, POLL_MS, path, show, trouble);
}
