import type { Skill } from "./skill.js";

const REVIEW_CHANGES = `Review a change for faults that would reach its users. Change no file unless you are asked to.

1. **Find the change.** If arguments name a commit, a branch or paths, review those. If not, review the work that is not committed (\`git status\`, \`git diff HEAD\`, and the new files), or else the current branch against the one that it started from.
2. **Learn what it is for**, from the request, the commit messages and the project's instructions. A change can be correct line by line and still not do its job.
3. **Read round the diff.** Open each changed function whole. Search for its callers, and for other places that hold the same logic and should have changed with it.
4. **Try to break it.** For each new branch, think of the input that takes it, and of the input that nobody expected: empty, huge, repeated, concurrent, malformed. Follow every error to where it is handled. Follow outside text to any query, command, path or page that it reaches. Ask what happens to data and callers from before the change.
5. **Check the tests.** Would one fail if the change were taken back? Run the relevant ones if you can.
6. **Confirm each suspicion** in the code, or by running it. Drop what you cannot tie to a concrete input and a wrong result. Leave style to the formatter.

Report the worst first. For each finding give the file and line, the input that triggers it, what goes wrong, and the smallest fix. End with what you ran and what you could not check. If you found nothing, say so.`;

export const BUNDLED_SKILLS: readonly Skill[] = [
  {
    name: "review-changes",
    description:
      "Reviews uncommitted work, a commit or a branch for bugs, and reports confirmed findings with file and line. " +
      "Use it when asked to review or check a change.",
    argumentHint: "[commit, branch or paths]",
    body: REVIEW_CHANGES,
    kind: "skill",
    source: "bundled",
    isTrusted: true,
  },
];
