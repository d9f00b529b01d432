import { realpathSync } from "node:fs";
import { tmpdir } from "node:os";

/** The directories of the process that made a request. */
export interface Places {
  readonly cwd: string;
  readonly temp: readonly string[];
}

export function ownPlaces(): Places {
  return { cwd: process.cwd(), temp: [...new Set([realpathSync(tmpdir()), tmpdir()])] };
}

const DATE = String.raw`\b\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?`;
const MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}";
const WRITTEN_DATE = String.raw`\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6},? )?(?:${MONTH} \d\d?,?|\d\d? ${MONTH}) \d{4}(?: \d\d:\d\d:\d\d)?`;
const UUID = String.raw`[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}`;
const HEX_ID = String.raw`(?<![\da-z])(?=\d{0,63}[a-f])[\da-f]{12,64}(?![\da-z])`;
const LOOPBACK = String.raw`(?:127\.0\.0\.1|localhost):\d{5}\b`;

/** Finds what differs from one run to the next without anything having changed. */
export class Volatile {
  readonly #pattern: RegExp;

  constructor({ cwd, temp }: Places) {
    const folders = [...temp, "/tmp"].map((root) => String.raw`${literal(root)}[/\\][\w-]+(?:\.[\w-]+)*`);
    const places = [...(cwd.length > 1 ? [String.raw`${literal(cwd)}(?![\w-])`] : []), ...folders];
    // The working directory can itself be a temporary folder, so both get the same mask.
    const path = String.raw`(?<=^|[^\w.-]|\\[nt])(?:${places.join("|")})`;
    this.#pattern = new RegExp(`(?<path>${path})|(?<id>${UUID}|${HEX_ID}|${LOOPBACK})|${DATE}|${WRITTEN_DATE}`, "g");
  }

  mask(text: string): string {
    return text.replace(this.#pattern, (_, path?: string, id?: string) => (path ? "<dir>" : id ? "<id>" : "<date>"));
  }

  /** The directories and ids in `text`, in order. */
  values(text: string): string[] {
    return [...text.matchAll(this.#pattern)].flatMap(({ groups }) => groups?.path ?? groups?.id ?? []);
  }

  translate(text: string, known: ReadonlyMap<string, string>): string {
    return text.replace(this.#pattern, (value) => known.get(value) ?? value);
  }
}

function literal(text: string): string {
  return text.replace(/[^\w/-]/g, "\\$&");
}
