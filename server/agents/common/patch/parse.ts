import { Refusal } from '../../../support/errors';

export interface PatchLine {
  kind: ' ' | '-' | '+';
  text: string;
}

export interface Hunk {
  /** Lines to find first, in order, such as the heading of a function. */
  anchors: string[];
  lines: PatchLine[];
  atEnd: boolean;
}

export type Section =
  | { kind: 'add'; path: string; lines: string[] }
  | { kind: 'delete'; path: string }
  | { kind: 'update'; path: string; moveTo?: string; hunks: Hunk[] };

const HEADING = /^\*\*\* (Add|Delete|Update) File: (.+)$/;
const MOVE = '*** Move to: ';

function sectionOf(verb: string, path: string): Section {
  if (verb === 'Add') return { kind: 'add', path, lines: [] };
  return verb === 'Delete' ? { kind: 'delete', path } : { kind: 'update', path, hunks: [] };
}

/** Returns false for a line that has no place here. */
function addToUpdate(section: Extract<Section, { kind: 'update' }>, line: string): boolean {
  const last = section.hunks.at(-1);
  const open = (isUsable: boolean): Hunk => {
    const hunk = last && isUsable ? last : { anchors: [], lines: [], atEnd: false };
    if (hunk !== last) section.hunks.push(hunk);
    return hunk;
  };
  const kind = line[0] ?? ' ';
  if (line.startsWith(MOVE) && !last && !section.moveTo) {
    section.moveTo = line.slice(MOVE.length).trim();
    return section.moveTo !== '';
  }
  if (line === '@@' || line.startsWith('@@ ')) {
    const { anchors } = open(last?.lines.length === 0);
    if (line.slice(3).trim() !== '') anchors.push(line.slice(3));
  } else if (line.trimEnd() === '*** End of File' && last) last.atEnd = true;
  else if (line === '' && (!last || last.atEnd)) return true;
  else if (kind === ' ' || kind === '-' || kind === '+')
    open(!last?.atEnd).lines.push({ kind, text: line.slice(1) });
  else return false;
  return true;
}

function addLine(section: Section | undefined, line: string): boolean {
  if (section?.kind === 'update') return addToUpdate(section, line);
  if (section?.kind !== 'add' || !line.startsWith('+')) return line.trim() === '';
  section.lines.push(line.slice(1));
  return true;
}

/** Reads the format of the `apply_patch` tool, which several agents have. */
export function parsePatch(text: string): Section[] {
  const lines = text.trim().split(/\r?\n/);
  if (lines[0]?.trim() !== '*** Begin Patch' || lines.at(-1)?.trim() !== '*** End Patch')
    throw new Refusal('a patch starts with "*** Begin Patch" and ends with "*** End Patch"');
  const sections: Section[] = [];
  for (const [index, line] of lines.slice(1, -1).entries()) {
    const [, verb, path] = HEADING.exec(line.trimEnd()) ?? [];
    if (verb && path) sections.push(sectionOf(verb, path.trim()));
    else if (!addLine(sections.at(-1), line))
      throw new Refusal(`line ${index + 2} of the patch is not understood: ${line.slice(0, 80)}`);
  }
  if (sections.length === 0) throw new Refusal('the patch names no file');
  const empty = sections.find((one) => one.kind === 'update' && !one.moveTo && one.hunks.length === 0);
  if (empty) throw new Refusal(`the patch has no change for ${empty.path}`);
  return sections;
}

/** The paths that a patch names, even one that cannot be read as a whole. */
export function pathsInPatch(text: string): string[] {
  return [...text.matchAll(/^\*\*\* (?:\w+ File|Move to): (.+)$/gm)].map(([, path = '']) => path.trim());
}
