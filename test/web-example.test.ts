// examples/web as a user meets it: its own process, the file store, and a real browser.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { tempFolder } from "./support/index.js";

const main = ["--import", "tsx", fileURLToPath(new URL("../examples/web/main.ts", import.meta.url))];
const MARKUP = `<img src="/injected" onerror="window.injected = true"><script>window.injected = true</script>`;

async function startServer(folder = tempFolder(), port = "0") {
  const env = { PATH: process.env.PATH, HOME: folder, TMPDIR: folder };
  const args = [...main, "--port", port, "--data", join(folder, "data")];
  const child = spawn(process.execPath, args, { env, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const kill = async () => {
    child.kill("SIGKILL");
    await exited;
  };
  onTestFinished(kill);
  const [output] = await Promise.race([once(child.stdout, "data"), exited]);
  const url = new URL(/http:\S+/.exec(String(output))[0]);
  const cart = () =>
    join(
      folder,
      readdirSync(folder).find((name) => name.startsWith("halyard-sample-")),
      "src/cart.mjs",
    );
  return { url, cart, kill, restart: () => startServer(folder, url.port) };
}

describe.runIf(process.env.HALYARD_TEST_FULL)("the web example", { timeout: 180_000 }, () => {
  let browser;
  beforeAll(async () => {
    const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
    const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
    // No name resolves, so the browser reaches nothing but loopback.
    args.push("--disable-sync", "--no-first-run", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
    browser = await chromium.launch({ executablePath, args });
  }, 60_000);
  afterAll(() => browser?.close());

  async function open({ url }) {
    // With the policy off, it is the page's own rendering that must keep markup out.
    const page = await browser.newPage({ bypassCSP: true });
    const errors = [];
    page.on("pageerror", (error) => errors.push(error));
    onTestFinished(async () => {
      await page.close();
      expect(errors).toEqual([]);
    });
    page.setDefaultTimeout(30_000);
    await page.goto(url.href);
    const button = (name) => page.getByRole("button", { name, exact: true });
    return {
      page,
      button,
      // Checked at every frame, since some text shows only briefly.
      sees: (text) => page.waitForFunction((wanted) => document.body.textContent.includes(wanted), text),
      cards: () => page.locator(".tool summary :is(b, span)").allTextContents(),
      async type(text) {
        await page.getByLabel("Message").fill(text);
        await page.keyboard.press("Enter");
      },
    };
  }

  test("approvals and a run in mid-reply outlast restarts and reloads, and markup stays text", async () => {
    let server = await startServer();
    const { page, button, sees, cards, type } = await open(server);
    await type("A test fails. Fix it.");
    await button("Approve").waitFor();
    appendFileSync(server.cart(), `// ${MARKUP}\n`);

    await server.kill();
    await sees("Reconnecting");
    server = await server.restart();
    await button("Approve").click();
    await sees("This reply is about");
    await type(MARKUP);
    await sees("The quantity test fails");
    expect(await page.getByText("This reply is about").count()).toBe(0);

    await sees("The sum adds each");
    await server.kill();
    server = await server.restart();
    await button("Approve").nth(1).waitFor();
    const beforeReload = await page.locator("main").textContent();
    await page.reload();
    await button("Approve").nth(1).click();
    expect(readFileSync(server.cart(), "utf8")).not.toContain("quantity");
    expect(beforeReload.match(/The sum adds each/g)).toHaveLength(1);
    await button("Approve").click();
    await page.locator(".tool.output-available .diff").waitFor();
    await page.reload();
    await sees("Both tests pass.");
    await button("Stop").waitFor({ state: "hidden" });

    // The steer cancels the reads that it overtakes, and the script then asks for them again.
    const cancelled = await page.getByText("because the user sent a message").count();
    const calls = `^Bash Failed (\\w+ Failed ){${cancelled}}Grep Done Read Done Edit Done Bash Done$`;
    expect((await cards()).join(" ")).toMatch(new RegExp(calls));
    expect(readFileSync(server.cart(), "utf8").match(/item\.quantity/g)).toHaveLength(1);
    expect(await page.locator('[data-sign="+"]').textContent()).toContain("item.cents * item.quantity");
    expect(await page.getByLabel("Cost").textContent()).toMatch(/^\$0\.\d*[1-9]/);
    for (const place of [".steer", ".assistant > p:not([class])", ".tool pre:not(.diff)", ".diff"]) {
      expect(await page.locator(place).allTextContents(), place).toContainEqual(expect.stringContaining(MARKUP));
    }
    expect(await page.locator("main :is(img, script)").count()).toBe(0);
    expect(await page.evaluate(() => window.injected)).toBeUndefined();
  });

  test("denies a call, stops a paused run and a live one, and a second tab follows", async () => {
    const { page, button, sees, cards, type } = await open(await startServer());
    const other = await open({ url: new URL(page.url()) });
    const stopped = page.getByText("Stopped", { exact: true });
    await button("A test fails. Fix it.").click();
    await button("Deny").click();
    await sees("Tell me when to try again.");
    await button("Stop").waitFor({ state: "hidden" });

    await type("Try again");
    await button("Approve").waitFor();
    await button("Stop").click();
    await stopped.waitFor();

    await type(`Once more, ${"and slowly ".repeat(100)}`);
    await sees("You said “Once more");
    await button("Stop").click();
    await stopped.nth(1).waitFor();
    expect(await page.getByText("You said “Once more").count()).toBe(0);
    expect((await cards()).join(" ")).toBe("Bash Denied Bash Denied");
    const shown = await page.locator("main").textContent();
    await expect.poll(() => other.page.locator("main").textContent(), { timeout: 20_000 }).toBe(shown);
  });

  test("refuses other hosts, other origins and bad requests", async () => {
    const { url } = await startServer();
    async function statusOf(path, headers, body) {
      const sent = request(new URL(path, url), { method: body === undefined ? "GET" : "POST", headers }).end(body);
      const [response] = await once(sent, "response");
      return response.resume().statusCode;
    }
    expect(await statusOf("/api/chat/a/messages", { origin: url.origin })).toBe(200);
    expect(await statusOf("/", { host: `other.example:${url.port}` })).toBe(403);
    expect(await statusOf("/api/chat/a/messages", { "sec-fetch-site": "same-site" })).toBe(403);
    for (const origin of ["https://other.example", "http://127.0.0.1:1", "null"]) {
      expect(await statusOf("/api/chat/a/steer", { origin }, "Hi")).toBe(403);
    }
    for (const body of ["{", "{}"]) expect(await statusOf("/api/chat", {}, body)).toBe(400);
    expect(await statusOf("/api/chat/a/stream", {})).toBe(204);
    expect(await statusOf("/main.ts", {})).toBe(404);
  });

  test("--live without a key says what to set", () => {
    const env = { PATH: process.env.PATH, HOME: tempFolder() };
    const { status, stderr } = spawnSync(process.execPath, [...main, "--live"], { env, encoding: "utf8" });
    expect([status, stderr]).toEqual([1, expect.stringContaining("export ANTHROPIC_API_KEY")]);
  });
});
