export interface Cost {
  /** This process's, without its children's. */
  readonly cpuMs: number;
  readonly wallMs: number;
}

export interface Plan {
  readonly rounds?: number;
  /** Calls in a round, for work that is too short to time alone. */
  readonly calls?: number;
  /** Runs before each round, off the clock. */
  readonly prepare?: (() => void) | undefined;
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

/** What one call of `work` costs, in the median round. */
export async function costOf(work: () => unknown, { rounds = 5, calls = 1, prepare }: Plan = {}): Promise<Cost> {
  const costs: Cost[] = [];
  for (let round = 0; round < rounds; round++) {
    prepare?.();
    const [cpuBefore, wallBefore] = [process.cpuUsage(), performance.now()];
    for (let call = 0; call < calls; call++) await work();
    const { user, system } = process.cpuUsage(cpuBefore);
    costs.push({ cpuMs: (user + system) / 1000 / calls, wallMs: (performance.now() - wallBefore) / calls });
  }
  return { cpuMs: median(costs.map(({ cpuMs }) => cpuMs)), wallMs: median(costs.map(({ wallMs }) => wallMs)) };
}

export async function cpuMs(work: () => unknown, plan?: Plan): Promise<number> {
  return (await costOf(work, plan)).cpuMs;
}
