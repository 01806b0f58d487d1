/**
 * The system accepts no path over 4,096 bytes, though a program can build one by descending folder by folder.
 * Airlock handles folders whose path is up to this long. That leaves room for a name, and for the longer prefix
 * that the same file has in an overlay or in the store.
 */
const MAX_FOLDER_PATH_BYTES = 3400;

export function isTooDeep(folder: string): boolean {
  return folder.length * 3 > MAX_FOLDER_PATH_BYTES && Buffer.byteLength(folder) > MAX_FOLDER_PATH_BYTES;
}
