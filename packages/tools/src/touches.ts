/** What a call would act on. Permission rules are matched against this, and name no tool. */
export interface Touches {
  /** Files or folders. Relative paths start at the session's directory. */
  readonly reads?: readonly string[] | undefined;
  readonly writes?: readonly string[] | undefined;
  /** Shell commands. */
  readonly commands?: readonly string[] | undefined;
  /** Where the commands start, if not in the session's directory. */
  readonly directory?: string | undefined;
  readonly hosts?: readonly string[] | undefined;
  /** What a rule such as `Agent(Explore)` or `Skill(deploy *)` is matched against. */
  readonly subject?: string | undefined;
}
