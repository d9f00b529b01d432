/** For the `catch` of a file operation: `undefined` if there is no such path, and any other failure is thrown on. */
export function unlessMissing(error: { readonly code?: string | undefined }): undefined {
  // The second means that a file stands where the path has a folder.
  if (error.code !== "ENOENT" && error.code !== "ENOTDIR") throw error;
}
