import { isUtf8 } from 'node:buffer';
import { admitEdit, type Call, type OwnToolResult } from '../gate';
import type { InputOf } from '../protocol/mcp-tools';
import { Refusal } from '../support/errors';
import { asModelsSeeIt, restoreEndings } from '../workspace/files/text-edits';

async function change(
  call: Call,
  path: string,
  tool: 'write' | 'edit' | 'delete',
  propose: (before: Buffer | null) => Buffer | null,
): Promise<OwnToolResult> {
  const action = tool === 'delete' ? tool : 'write';
  let fits = true;
  const ruling = await admitEdit<never>(call, {
    files: [{ path, action }],
    isBlind: tool !== 'edit',
    // No agent's tool is involved, so Airlock itself writes the file.
    exactArguments: () => null,
    needsExactArguments: true,
    advice: '',
    propose([before]) {
      fits = false;
      const after = propose(before ?? null);
      fits = true;
      return [after];
    },
  }).catch(async (error: unknown) => {
    // The gate records a refusal from `propose`, but no other error.
    if (!fits) await call.attempt(call.judge().access({ action, target: path, cwd: call.request.cwd }));
    throw error;
  });
  if (!ruling.allowed) return ruling;
  return {
    allowed: true,
    text: `${action === 'write' ? 'Wrote' : 'Deleted'} ${path}.`,
    notes: [ruling.note],
  };
}

export function writeFile(call: Call, { path, content }: InputOf<'write'>): Promise<OwnToolResult> {
  return change(call, path, 'write', (before) => {
    if (!before?.length || !isUtf8(before) || content.includes('\r')) return Buffer.from(content);
    // Models write LF and no byte-order mark. They mean to change those only where they change nothing else.
    const old = before.toString();
    const restored = restoreEndings(asModelsSeeIt(content), old);
    return Buffer.from(restored === old && !old.startsWith('\ufeff') ? content : restored);
  });
}

export function editFile(
  call: Call,
  { path, oldText, newText, replaceAll }: InputOf<'edit'>,
): Promise<OwnToolResult> {
  return change(call, path, 'edit', (before) => {
    if (!before) throw new Refusal(`${path} does not exist. Use the write tool.`);
    if (!isUtf8(before)) throw new Refusal(`${path} is not UTF-8 text. Use a command.`);
    const old = before.toString();
    const parts = asModelsSeeIt(old).split(asModelsSeeIt(oldText));
    if (parts.length === 1)
      throw new Refusal(`oldText is not in ${path}. Read it again, and copy the text exactly.`);
    if (parts.length > 2 && !replaceAll)
      throw new Refusal(
        `oldText is in ${path} ${parts.length - 1} times. Give more of it, or set replaceAll.`,
      );
    return Buffer.from(restoreEndings(parts.join(asModelsSeeIt(newText)), old));
  });
}

export function deleteFile(call: Call, { path }: InputOf<'delete'>): Promise<OwnToolResult> {
  return change(call, path, 'delete', () => null);
}
