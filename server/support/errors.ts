/** A request that cannot be carried out, with a message written for the person or agent who made it. */
export class Refusal extends Error {}

export function errorCode(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

export function describeError(error: unknown): string {
  const code = errorCode(error);
  if (code === 'ENOSPC' || code === 'EDQUOT') return `the disk is full (${code})`;
  if (code === 'E2BIG')
    return 'the command and its variables are too long for this system (E2BIG); write it to a file, and run that';
  return error instanceof Error ? error.message : String(error);
}

/** The result of a file operation, or undefined where its path does not exist. */
export function unlessMissing<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    const code = errorCode(error);
    if (code === 'ENOENT' || code === 'ENOTDIR') return undefined;
    throw error;
  }
}
