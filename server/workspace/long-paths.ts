/**
 * The system takes no path of over 4,096 bytes, though a program that goes down folder by folder can make one.
 * Airlock handles what is in a folder of up to this length, which leaves room for a name and for the longer
 * prefix that the same file has in an overlay or in the store.
 */
export const MAX_FOLDER_PATH_BYTES = 3400;

export function isTooDeep(folder: string): boolean {
  return folder.length * 3 > MAX_FOLDER_PATH_BYTES && Buffer.byteLength(folder) > MAX_FOLDER_PATH_BYTES;
}
