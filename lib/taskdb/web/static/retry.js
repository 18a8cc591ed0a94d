// On the page for a store that is down: loads the page that was asked for as soon as it can be had.
"use strict";

(async () => {
  for (;;) {
    await new Promise((resume) => setTimeout(resume, 2000));
    if (document.hidden) continue;
    // Not a plain reload, which would end on the browser's own error page if the server is gone too.
    const response = await fetch(location.href, { signal: AbortSignal.timeout(30000) }).catch(() => null);
    if (response && response.status < 500) return location.reload();
  }
})();
