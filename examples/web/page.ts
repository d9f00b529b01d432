import { join } from "node:path";
import { build } from "esbuild";
import type { Routes } from "./serve.js";

const HTML = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Halyard</title>
<link rel="stylesheet" href="/main.css">
<script type="module" src="/main.js"></script>
<div id="app"></div>`;

/** Bundles the client in memory, and serves it. */
export async function pageRoutes(): Promise<Routes> {
  const { outputFiles } = await build({
    entryPoints: [join(import.meta.dirname, "client/main.tsx")],
    bundle: true,
    minify: true,
    format: "esm",
    outdir: "/",
    write: false,
  });
  const built = (name: string): string | undefined => outputFiles.find(({ path }) => path.endsWith(name))?.text;
  const serving = (type: string, text?: string) => () =>
    new Response(text, { headers: { "content-type": `${type}; charset=utf-8` } });
  return {
    "GET /": serving("text/html", HTML),
    "GET /main.js": serving("text/javascript", built("main.js")),
    "GET /main.css": serving("text/css", built("main.css")),
    "GET /favicon.ico": () => new Response(null, { status: 204 }),
  };
}
