import type {
  BlockPlace,
  ContentBlock,
  DocumentBlock,
  Failure,
  ImageBlock,
  Message,
  ModelRequest,
  PrepareAnswer,
  RunScope,
  Transition,
  ViewEdit,
} from "@halyard/core";
import { imageFacts, reminder, textBlock } from "@halyard/core";
import { toGetBack } from "./archive.js";
import { blocksIn, changingBlocks } from "./blocks.js";
import { Draft } from "./draft.js";
import { SAFE_EDGE_PIXELS } from "./images.js";
import { restated, standingTexts } from "./restating.js";

const REASON = "media_shed_retry";
const MAX_SHED_TRIES = 4;
const MAX_IMAGES_OF_ANY_SIZE = 20;

interface Placed {
  readonly at: BlockPlace;
  readonly block: ImageBlock | DocumentBlock;
}

/** Takes out of history what this model would refuse: too many images, or what only another model understands. */
export async function mendForModel(request: ModelRequest, run: RunScope): Promise<PrepareAnswer | undefined> {
  const { view } = run;
  const facts = run.deps.modelFacts(request.model);
  const foreign = [
    ...(facts.signedCompaction ? [] : summaryAsText(view.messages)),
    ...(facts.toolReferences ? [] : referencesAsText(view.messages)),
  ];
  const maxImages = facts.contextWindow > 200_000 ? 600 : 100;
  const surplus = surplusImages(mediaIn(view.messages), maxImages);
  const cannotClear = view.transcript.serverClearing !== undefined && !facts.contextEditing;
  if (foreign.length === 0 && surplus.length === 0 && !cannotClear) return undefined;

  const draft = new Draft(request, run, 0);
  draft.apply("model_switch", cannotClear ? [{ type: "server_clearing", clearing: null }, ...foreign] : foreign);
  shed(draft, surplusImages(mediaIn(draft.messages), maxImages));
  const tools = standingTexts(run).filter(({ heading }) => heading.startsWith("tool "));
  const hasLostTools = foreign.some(({ type }) => type === "replace_blocks") && tools.length > 0;
  return { append: [...(await draft.commit("auto")), ...(hasLostTools ? [reminder(restated(tools))] : [])] };
}

/** Sheds what the provider named, or else the older half by size, and at the last try all of it. */
export async function shedAfterFailure(
  failure: Failure,
  request: ModelRequest,
  run: RunScope,
): Promise<Transition | undefined> {
  const tries = run.view.attempts(REASON);
  if (tries >= MAX_SHED_TRIES) return undefined;
  const draft = new Draft(request, run, 0);
  const media = mediaIn(draft.messages);
  const named = media.filter(({ at }) =>
    failure.paths?.some((path) => `${pathOf(at)}.`.startsWith(`${path}.`) || path.startsWith(`${pathOf(at)}.`)),
  );
  shed(draft, tries === MAX_SHED_TRIES - 1 ? media : named.length > 0 ? named : olderHalf(media));
  const append = await draft.commit(failure.kind);
  return append.length > 0 ? { reason: REASON, append } : undefined;
}

function shed(draft: Draft, media: readonly Placed[]): void {
  const blocks = media.map(({ at, block }) => ({
    at,
    block: textBlock(
      `[This ${block.type} was taken out, since the provider would not accept the request. ${toGetBack(draft.keep(block))}]`,
    ),
  }));
  if (blocks.length > 0) draft.apply("shed_media", [{ type: "replace_blocks", blocks }]);
}

/** Half of the allowance is freed at once, so that the next image does not break the cache again. */
function surplusImages(media: readonly Placed[], maxImages: number): Placed[] {
  const images = media.filter(({ block }) => block.type === "image");
  if (images.length > maxImages) return images.slice(0, -maxImages / 2);
  const isLarge = ({ block: { source } }: Placed): boolean => {
    const facts = source.type === "base64" ? imageFacts(source.data) : undefined;
    return facts !== undefined && Math.max(facts.width, facts.height) > SAFE_EDGE_PIXELS;
  };
  if (images.length <= MAX_IMAGES_OF_ANY_SIZE || !images.some(isLarge)) return [];
  return images.slice(0, -MAX_IMAGES_OF_ANY_SIZE / 2);
}

function olderHalf(media: readonly Placed[]): Placed[] {
  const sizeOf = ({ block: { source } }: Placed): number => ("data" in source ? source.data.length : 1);
  let left = media.reduce((sum, placed) => sum + sizeOf(placed), 0) / 2;
  return media.filter((placed) => {
    const isShed = left > 0;
    left -= sizeOf(placed);
    return isShed;
  });
}

function mediaIn(messages: readonly Message[]): Placed[] {
  const placed = (block: ContentBlock, at: BlockPlace): Placed[] =>
    block.type === "image" || block.type === "document" ? [{ at, block }] : [];
  return messages.flatMap(({ content }, index) =>
    content.flatMap((block, at) =>
      block.type === "tool_result" && typeof block.content !== "string"
        ? block.content.flatMap((part, partAt) => placed(part, [index, at, partAt]))
        : placed(block, [index, at]),
    ),
  );
}

function pathOf([message, ...within]: BlockPlace): string {
  return `messages.${message}${within.map((at) => `.content.${at}`).join("")}`;
}

function summaryAsText([first]: readonly Message[]): ViewEdit[] {
  const [block] = first?.content ?? [];
  if (block?.type !== "compaction") return [];
  const content = [textBlock(`<summary>\n${String(block.content)}\n</summary>`)];
  return [{ type: "replace", from: 0, to: 1, messages: [{ role: "user", content }] }];
}

function referencesAsText(messages: readonly Message[]): ViewEdit[] {
  return changingBlocks(messages, [0, messages.length], (block) => {
    if (block.type !== "tool_result") return undefined;
    const names = blocksIn([{ role: "user", content: [block] }]).flatMap((part) =>
      part.type === "tool_reference" ? part.tool_name : [],
    );
    return names.length > 0 ? { ...block, content: `Found: ${names.join(", ")}.` } : undefined;
  });
}
