import { randomBytes } from "node:crypto";
import type { PageHandler } from "../options.js";

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32" fill="none" stroke="#15897a" stroke-width="3"
stroke-linejoin="round"><path d="M4 29V14L16 3l12 11v15zM4 15h24M12 15v14M20 15v14"/></svg>`;

/** The editor makes its own style sheet, which only the nonce lets in. */
const pageOf = (nonce: string): string => `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Glasshouse</title>
<link rel="icon" href="play/icon.svg">
<link rel="stylesheet" href="play/style.css">
<script type="module" src="play/main.js" nonce="${nonce}"></script>
<noscript>The workbench needs JavaScript.</noscript>
</html>
`;

const policyOf = (nonce: string): string =>
  `default-src 'none'; script-src 'self'; style-src 'self' 'nonce-${nonce}'; connect-src 'self'; img-src 'self'; ` +
  "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

/** The workbench. `/` comes here as `/play` if the client asks for HTML. */
export const builtInPages: PageHandler = async (path, _request, response) => {
  if (path !== "/play" && !path.startsWith("/play/")) return false;
  const { script, style } = (await import("glasshouse:workbench")).default;
  const nonce = randomBytes(16).toString("base64");
  const files = new Map([
    ["/play", ["text/html", pageOf(nonce)]],
    ["/play/main.js", ["text/javascript", script]],
    ["/play/style.css", ["text/css", style]],
    ["/play/icon.svg", ["image/svg+xml", ICON]],
  ]);
  const [type, body] = files.get(path) ?? [];
  if (body === undefined) return false;
  response.writeHead(200, {
    "Content-Type": `${type}; charset=UTF-8`,
    "Content-Length": Buffer.byteLength(body),
    "Content-Security-Policy": policyOf(nonce),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
  });
  response.end(body);
  return true;
};
