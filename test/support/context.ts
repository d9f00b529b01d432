import { callsTool, says, thinks, together } from "halyard/testing";
import { simpleTool } from "./index.js";

const MODEL = "claude-sonnet-5-6";
export const withFacts = (facts) => ({ models: { [MODEL]: facts } });

/** About 1,100 tokens that name their call. */
export const page = (n, chars = 4000) => `page ${n} `.padEnd(chars, "lorem ipsum ");
export const read = simpleTool("read", ({ n, chars }) => page(n, chars), {
  isReadOnly: true,
  maxResultSizeChars: Infinity,
});
export const write = simpleTool("write", ({ n, chars }) => page(n, chars));

/** Makes `turns` replies with `reply(n)`, then says "Done". It answers requests for a summary with `summary`. */
export function working(turns, reply, summary = () => says("SUMMARY")) {
  let n = 0;
  return (input) => {
    if (input.purpose === "summary" || input.request.compaction) return summary(input);
    return ++n > turns ? says("Done") : reply(n);
  };
}

export const reads = (n) => together(thinks(`About ${n}`), callsTool("read", { n }, { id: `call_${n}` }));
export const readsAloud = (n) =>
  together(thinks(`About ${n}`), says(`Step ${n}`), callsTool("read", { n }, { id: `call_${n}` }));
export const writes = (n) => together(thinks(`About ${n}`), callsTool("write", { n }, { id: `call_${n}` }));

export const SUMMARIES_ALONE = { snip: false, microCompact: false, collapse: false };
export const turnsOf = (model) => model.requests.filter(({ purpose }) => purpose === "turn");
export const summariesOf = (model) => model.requests.filter(({ purpose }) => purpose === "summary");
export const textIn = (request) => JSON.stringify(request.messages);
export const thoughtsIn = ({ messages }) =>
  messages.flatMap(({ content }) => content.filter(({ type }) => type === "thinking"));
