// Runs the contestants in turn, round after round, and prints the medians. bench/compare.ts starts it.
import { parseArgs } from "node:util";
import { median } from "../support/measure.js";
import { header, row } from "../support/table.js";
import { type Contestant, sample } from "./sample.js";
import { type Readings, WORKLOADS, type Workload } from "./workloads.js";

const HALYARD: Contestant = { name: "Halyard", driver: "halyard" };
const HALYARD_THREADS: Contestant = { name: "Halyard, threads", driver: "halyard", threads: true };
const PEERS: readonly Contestant[] = [
  { name: "Tool runner", driver: "tool-runner" },
  { name: "Tool runner, threads", driver: "tool-runner", threads: true },
  { name: "pi", driver: "pi" },
  { name: "pi, threads", driver: "pi", threads: true },
  { name: "AI SDK", driver: "ai-sdk" },
  { name: "Claude Agent SDK", driver: "claude-agent-sdk", spawns: true },
];

const { values: flags } = parseArgs({
  options: {
    worker: { type: "string", default: "" },
    isolated: { type: "boolean" },
    rounds: { type: "string", default: "3" },
    only: { type: "string", default: Object.keys(WORKLOADS).join() },
    help: { type: "boolean" },
  },
});
const rounds = Number(flags.rounds);
const names = flags.only.split(",");
if (flags.help || !(rounds >= 1) || names.some((name) => !Object.hasOwn(WORKLOADS, name))) {
  console.error(`Usage: npm run bench -- compare [--rounds 3] [--only ${Object.keys(WORKLOADS).join()}]`);
  process.exit(flags.help ? 0 : 2);
}

const peers = PEERS.filter(({ spawns }) => flags.isolated || !spawns);
const contestants = [HALYARD, HALYARD_THREADS, ...peers];
if (!flags.isolated)
  console.log("The Claude Agent SDK is left out: without `unshare -n` its program could reach the network.");

/** A contestant that fails a round gets no figure. */
async function measure(name: string, entered: readonly Contestant[]): Promise<Map<Contestant, Readings[]>> {
  const samples = new Map(entered.map((contestant): [Contestant, Readings[]] => [contestant, []]));
  for (let round = 0; round < rounds; round++) {
    // The order alternates, so that a machine that slows down favours nobody.
    for (const contestant of round % 2 === 0 ? entered : entered.toReversed()) {
      try {
        samples.get(contestant)?.push(await sample(flags.worker, contestant, name));
      } catch (error) {
        console.error(`${contestant.name} failed "${name}": ${String(error)}`);
        samples.delete(contestant);
        process.exitCode = 1;
      }
    }
  }
  return samples;
}

console.log(`Medians of ${rounds}, less is better. A ratio is to the best peer on its row.`);
header(
  "Measure",
  ...contestants.map(({ name }) => name),
  "Ratio",
  "Ratio to peers without threads",
  "Ratio with threads",
);
for (const name of names) {
  const { withThreads, measures } = WORKLOADS[name] as Workload;
  const samples = await measure(
    name,
    contestants.filter(({ threads }) => withThreads || !threads),
  );
  for (const [label, read] of Object.entries(measures)) {
    const figures = new Map([...samples].map(([contestant, all]) => [contestant, median(all.map(read))]));
    const ratio = (ours: Contestant, rivals: readonly Contestant[]): number | undefined => {
      const figure = figures.get(ours);
      return figure && figure / Math.min(...rivals.flatMap((rival) => figures.get(rival) ?? []));
    };
    const plainPeers = peers.filter(({ threads }) => !threads);
    const ratios = [ratio(HALYARD, peers), ratio(HALYARD, plainPeers), ratio(HALYARD_THREADS, peers)];
    row(label, ...contestants.map((contestant) => figures.get(contestant)), ...ratios);
  }
}
