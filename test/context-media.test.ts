import { estimateContentTokens, imageFacts } from "halyard/core";
import { callsTool, fault, says, thinks, together } from "halyard/testing";
import sharp from "sharp";
import { expect, onTestFinished, test, vi } from "vitest";
import { textIn, withFacts, working } from "./support/context.js";
import { resultsIn, scriptedAgent, simpleTool } from "./support/index.js";

const canvas = (width, height, channels = 3) => sharp({ create: { width, height, channels, background: "#3a78" } });
const block = (bytes, media_type = "image/png") => ({
  type: "image",
  source: { type: "base64", media_type, data: bytes.toString("base64") },
});
const png = async (width, height) => block(await canvas(width, height).png().toBuffer());
const imagesIn = (request) =>
  resultsIn(request)
    .flatMap(({ content }) => content)
    .filter(({ type }) => type === "image");
const shoots = (n) => together(thinks("Look"), callsTool("shot", { n }));

function withoutSharp() {
  vi.doMock("sharp", () => Promise.reject(new Error("Cannot find package 'sharp'")));
  onTestFinished(() => vi.doUnmock("sharp"));
}

test.each([
  ["png", (image) => image.png()],
  ["gif", (image) => image.gif()],
  ["jpeg", (image) => image.withExif({ IFD0: { Copyright: "x".repeat(5000) } }).jpeg({ progressive: true })],
  ["webp", (image) => image.webp()],
  ["webp", (image) => image.webp({ lossless: true })],
  ["webp", () => canvas(301, 77, 4).webp()],
])("a %s that claims another type is sent as what it is", async (format, encode) => {
  const image = block(await encode(canvas(301, 77)).toBuffer(), "image/bmp");
  expect(imageFacts(image.source.data)).toEqual({ mediaType: `image/${format}`, width: 301, height: 77 });
  const { agent, model } = scriptedAgent([says("Ok")]);
  await agent.run([image]);
  expect(model.requests[0].messages[0].content[0].source).toEqual({ ...image.source, media_type: `image/${format}` });
});

test("wrapped base64, a data URL and a TIFF are all made fit", async () => {
  const { source } = await png(40, 30);
  const variants = [source.data.replace(/.{20}/g, "$&\r\n"), `data:image/png;base64,${source.data}`];
  const { agent, model } = scriptedAgent([says("Ok")]);
  await agent.run([
    ...variants.map((data) => ({ type: "image", source: { ...source, data } })),
    block(await canvas(40, 30).tiff().toBuffer()),
  ]);
  expect(model.requests[0].messages[0].content.map((image) => imageFacts(image.source.data).width)).toEqual([
    40, 40, 40,
  ]);
});

test("bytes that are no image are refused in a prompt, and become a note in a result", async () => {
  const broken = block(Buffer.from("<html>Not found</html>"));
  const { agent, model } = scriptedAgent([callsTool("shot"), says("Ok")], {
    tools: [simpleTool("shot", () => [{ type: "text", text: "Page" }, broken])],
  });
  await expect(agent.run([broken])).rejects.toMatchObject({ code: "invalid_prompt" });
  await agent.run("Go");
  expect(resultsIn(model.requests[1])[0].content).toMatchObject([
    { text: "Page" },
    { text: expect.stringContaining("not a readable image") },
  ]);
});

test("HIST-4: a 3000-pixel screenshot is shrunk before it is first sent, so later images cannot make it invalid", async () => {
  const [large, icon] = [await png(3000, 1500), await png(20, 20)];
  const { agent, model, eventsOf } = scriptedAgent(working(25, shoots), {
    tools: [simpleTool("shot", ({ n }) => (n === 1 ? large : icon))],
  });
  await agent.run("Go");
  expect(imageFacts(imagesIn(model.requests.at(-1))[0].source.data)).toMatchObject({ width: 2000, height: 1000 });
  expect(eventsOf("compacted")).toEqual([]);
});

test("HIST-4: without sharp it is sent whole, and the oldest give way to notes when images pile up", async () => {
  const [large, icon, huge] = [await png(3000, 100), await png(20, 20), await png(9000, 10)];
  withoutSharp();
  const { agent, model } = scriptedAgent(working(25, shoots), {
    tools: [simpleTool("shot", ({ n }) => (n === 1 ? large : icon))],
  });
  await agent.run("Go");
  expect(imagesIn(model.requests[20])[0]).toEqual(large);
  expect(resultsIn(model.requests[21])[0].content[0].text).toContain("taken out");
  await expect(agent.run([huge])).rejects.toThrow(/9000×10 pixels.*install sharp/);
});

test("HIST-4: forty screenshots pass the byte limit, the oldest are shed, and ReadResult brings one back", async () => {
  const heavy = block(Buffer.concat([await canvas(50, 50).png().toBuffer(), Buffer.alloc(700_000)]));
  const script = working(41, (n) =>
    n <= 40 ? shoots(n) : callsTool("ReadResult", { handle: /media-\d+-\d+/.exec(textIn(model.requests.at(-1)))[0] }),
  );
  const { agent, model } = scriptedAgent(
    script,
    { tools: [simpleTool("shot", () => heavy)] },
    { expectRejections: true },
  );
  expect((await agent.run("Go")).text).toBe("Done");
  const kinds = resultsIn(model.requests.at(-1)).map(({ content }) => content[0].type);
  expect(model.rejections).toEqual(["Request exceeds the maximum size"]);
  expect(kinds).toEqual([...Array(18).fill("text"), ...Array(23).fill("image")]);
});

test("more images than the model takes are never sent", async () => {
  const icon = await png(8, 8);
  const { agent, model } = scriptedAgent(working(11, shoots), {
    tools: [simpleTool("shot", () => Array(10).fill(icon))],
    ...withFacts({ contextWindow: 200_000 }),
  });
  await agent.run("Go");
  expect(imagesIn(model.requests.at(-1))).toHaveLength(50);
});

test("only the image that the provider names is shed, and a 413 without media fails", async () => {
  const icon = await png(20, 20);
  const script = [
    shoots(1),
    shoots(2),
    fault.mediaRejected("messages.4.content.0.content.0"),
    says("Ok"),
    fault.requestTooLarge(),
  ];
  const { agent, model } = scriptedAgent(script, { tools: [simpleTool("shot", () => icon)] });
  await agent.run("Go");
  expect(resultsIn(model.requests[3]).map(({ content }) => content[0].type)).toEqual(["image", "text"]);
  await expect(agent.run("Text only")).rejects.toMatchObject({ code: "request_too_large" });
});

test("images are counted by their pixels and PDFs by their pages, not by their bytes", async () => {
  const pdf = Buffer.from(`%PDF-1.4 /Type /Pages ${"/Type /Page ".repeat(3)}${" ".repeat(1e6)}`).toString("base64");
  expect(estimateContentTokens([await png(1500, 1000)])).toBe(2008);
  expect(
    estimateContentTokens([{ type: "document", source: { type: "base64", media_type: "application/pdf", data: pdf } }]),
  ).toBe(9008);
});
