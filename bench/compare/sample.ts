import { deepStrictEqual } from "node:assert";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { scratchFolder } from "../support/scratch.js";
import { startLightApi } from "./light-api.js";
import type { Job, Report } from "./worker.js";
import { type Readings, WORKLOADS, type Workload, workOf } from "./workloads.js";

const TIME_LIMIT_MS = 180_000;
/** A process per session would not fit in memory at the full size. */
const CROWD_OF_PROCESSES = 6;

export interface Contestant {
  readonly name: string;
  /** Its file in bench/peers. */
  readonly driver: string;
  readonly threads?: boolean;
  /** It runs a program of its own for each session. */
  readonly spawns?: boolean;
}

function throwawayCertificate(folder: string): { key: Buffer; cert: Buffer } {
  const request = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=bench -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...request.split(" "), "-keyout", "key.pem", "-out", "cert.pem"], {
    cwd: folder,
    stdio: "pipe",
  });
  return { key: readFileSync(join(folder, "key.pem")), cert: readFileSync(join(folder, "cert.pem")) };
}

/** Runs a workload in a fresh process. Throws unless the contestant did exactly the scripted work. */
export async function sample(workerFile: string, contestant: Contestant, name: string): Promise<Readings> {
  const workload = WORKLOADS[name] as Workload;
  const { threads = false, spawns } = contestant;
  using home = scratchFolder();
  using api = await startLightApi(workload, workload.overTls ? throwawayCertificate(home.path) : undefined);
  const crowd = Math.min(workload.crowd ?? 0, spawns ? CROWD_OF_PROCESSES : Infinity);
  const driver = new URL(`../peers/${contestant.driver}.js`, import.meta.url).href;
  const job: Job = { driver, threads, workload: name, crowd, baseURL: api.baseURL };
  const trust = workload.overTls && { NODE_EXTRA_CA_CERTS: join(home.path, "cert.pem") };
  const env = { HOME: home.path, TMPDIR: home.path, NODE_ENV: "production", ...trust };

  const startedAt = performance.now();
  const worker = spawn(process.execPath, [workerFile, JSON.stringify(job)], {
    env,
    cwd: home.path,
    timeout: TIME_LIMIT_MS,
  });
  const [[code, signal], output, errors] = await Promise.all([
    once(worker, "close"),
    text(worker.stdout),
    text(worker.stderr),
  ]);
  const { arrivals, faults, bytes, continuedThreads } = api.traffic;
  if (code !== 0 || faults.length > 0)
    throw new Error(faults[0] ?? `It ended with ${code ?? signal}. ${errors.slice(-1000)}`);

  const { work, cpuMs, peakMb }: Report = JSON.parse(output.slice(output.lastIndexOf("\n")));
  const sessions = crowd + 1;
  const requests = sessions * workload.replies.length;
  deepStrictEqual(
    { ...work, requests: arrivals.length, continuedThreads },
    { ...workOf(workload, sessions), requests, continuedThreads: threads ? requests - sessions : 0 },
  );
  return { cpuMs, peakMb, sessions, uploadedMb: bytes / 1e6, requestMs: arrivals.map((at) => at - startedAt) };
}
