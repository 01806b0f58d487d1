import fc from 'fast-check';
import { patchEdit } from '../../server/agents/common/patch/patch-edit';

export const patchOf = (...lines) => ['*** Begin Patch', ...lines, '*** End Patch'].join('\n');

/** What each file that the patch names would hold. */
export function applied(patch, files = {}) {
  const edit = patchEdit(patch, (path) => path);
  const afters = edit.propose(
    edit.files.map(({ path }) => ((files[path] ?? null) === null ? null : Buffer.from(files[path]))),
  );
  return Object.fromEntries(edit.files.map(({ path }, at) => [path, afters[at]?.toString() ?? null]));
}

/** Lines that look like the patch format's own, or that a loose match would confuse. */
export const trickyLine = fc.oneof(
  fc.constantFrom(
    '',
    ' ',
    'a',
    'a ',
    ' a',
    '\ta',
    '@@',
    '@@ a',
    '+a',
    '-a',
    'PATCH',
    '\u2014',
    '-',
    '\u0085',
    '\u2028',
  ),
  fc.constantFrom(
    '*** End Patch',
    '*** End of File',
    '*** Add File: other',
    '*** Move to: other',
    '$HOME `a` \\',
  ),
  fc.string({ unit: 'grapheme', maxLength: 4 }),
);

/** A file's bytes, or null for no file. Most can be pinned. */
export const trickyFile = fc.option(
  fc
    .tuple(fc.array(trickyLine, { maxLength: 6 }), fc.constantFrom('\n', '\n', '\n', '\n', '\n', '', '\r\n'))
    .map(([lines, last]) => Buffer.from(lines.join('\n') + last)),
);
