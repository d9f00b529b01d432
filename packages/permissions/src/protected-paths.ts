const names = (text: string): readonly string[] => text.split(" ");

/** Writing in these can make another program run code later, or change what the agent may do. */
export const PROTECTED_FOLDERS = names(".git .config/git .vscode .idea .husky .cargo .devcontainer .yarn .mvn .claude");

export const PROTECTED_FILES = names(
  ".gitconfig .gitmodules .bashrc .bash_profile .bash_login .bash_aliases .bash_logout .zshrc .zprofile .zshenv " +
    ".zlogin .zlogout .profile .envrc .npmrc .yarnrc .yarnrc.yml .pnp.cjs .pnp.loader.mjs .pnpmfile.cjs bunfig.toml " +
    ".bunfig.toml .bazelrc .bazelversion .bazeliskrc .pre-commit-config.yaml lefthook.yml lefthook.yaml " +
    ".lefthook.yml .lefthook.yaml gradle-wrapper.properties maven-wrapper.properties .devcontainer.json .ripgreprc " +
    "pyrightconfig.json .mcp.json .claude.json",
);

export function isProtected(path: string): boolean {
  const route = `${path.toLowerCase().replaceAll("\\", "/")}/`.replaceAll("/.claude/worktrees/", "/");
  return (
    PROTECTED_FOLDERS.some((folder) => route.includes(`/${folder}/`)) ||
    PROTECTED_FILES.some((file) => route.endsWith(`/${file}/`))
  );
}
