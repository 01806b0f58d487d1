import type { CallDetails } from '../../server/protocol/trace';
import { oneLine, visible } from '../../server/support/text';

/** Writes out what a call landed, and also what it proposed if the two differ. */
export function diffText({ diffs }: CallDetails): string {
  const titled = (title: string, path: string, diff: string): string =>
    `# ${title}: ${oneLine(path)}\n${visible(diff.replaceAll('\r\n', '\n').trimEnd())}\n`;
  return diffs
    .flatMap(({ path, proposed, landed }) => [
      ...(landed === proposed
        ? []
        : [titled(landed === undefined ? 'Proposed, and did not land' : 'Proposed', path, proposed)]),
      ...(landed === undefined ? [] : [titled('Landed', path, landed)]),
    ])
    .join('\n');
}
