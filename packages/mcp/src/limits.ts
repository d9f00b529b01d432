export const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;
export const MESSAGE_TOO_LARGE = "it sent a message of more than 32 MiB, which is the limit";

const MAX_DESCRIPTION_CHARS = 4000;

/** Bounds what a server adds to every request, or to an error. */
export function clipped(text: string, maxChars = MAX_DESCRIPTION_CHARS): string {
  return (text.length > maxChars ? `${text.slice(0, maxChars)}… [cut short]` : text).toWellFormed();
}
