export interface SecretOptions {
  /** More to remove: values, or patterns. */
  readonly secrets?: readonly (string | RegExp | undefined)[] | undefined;
  /** The values of its variables with names like API_KEY are removed. Default: `process.env`. */
  readonly env?: Readonly<Record<string, string | undefined>> | undefined;
}

const SECRET_NAME = /(?:^|_)(?:API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(?:_|$)/i;
/** A shorter value, such as "true", is a setting, and removing it would mangle the recording. */
const MIN_ENV_SECRET_CHARS = 8;

const KNOWN_FORMS: readonly RegExp[] = [
  /-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]{0,16384}?-----END [A-Z ]*PRIVATE KEY-----/g,
  /(?<=^|\W|\\[nt])(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|hf_|gsk_|xai-|AIza)(?=[\w-]{0,64}\d)[\w-]{16,}/g,
  /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/g,
  /(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}/g,
  /(?<=\b(?:Bearer|[Aa]uthorization: Basic) )[\w.~+/=-]{16,}/g,
  /(?<=:\/\/[^\s:/@]{0,64}:)[^\s/@"]+(?=@)/g,
  // As in an .env file. A value without a digit is more likely code, such as `process.env.API_KEY`.
  /(?<=(?:KEY|TOKEN|SECRET|PASSWORD)=\\?["']?)(?=[\w.~+/=-]{0,64}\d)[\w.~+/=-]{8,}/g,
];

export type Scrub = (text: string) => string;

export function secretRemover({ secrets = [], env = process.env }: SecretOptions): Scrub {
  const fromEnv = Object.entries(env).flatMap(([name, value = ""]) =>
    SECRET_NAME.test(name) && value.length >= MIN_ENV_SECRET_CHARS ? value : [],
  );
  const values = [...fromEnv, ...secrets.filter((secret) => typeof secret === "string")]
    // A call's input is JSON text, in which a value may be escaped.
    .flatMap((value) => (value ? [value, JSON.stringify(value).slice(1, -1)] : []))
    .sort((a, b) => b.length - a.length);
  const all = [
    ...new Set(values),
    ...secrets.filter((secret) => secret instanceof RegExp).map(everywhere),
    ...KNOWN_FORMS,
  ];
  return (text) => all.reduce<string>((rest, secret) => rest.replaceAll(secret, "[secret]"), text);
}

export function everywhere(pattern: RegExp): RegExp {
  return pattern.global ? pattern : new RegExp(pattern, `${pattern.flags}g`);
}
