import type { VNode } from 'preact';
import type { TracedDiff } from '../protocol/trace';
import { oneLine, visible } from '../support/text';
import { changesWithinLines, countLines, type PatchLine, readPatch, type Stretch } from './patch';
import { colourLines, type Piece } from './syntax';

const SIGNS = { added: '+', removed: '−', context: ' ', remark: '' };

export function LineCounts({ added, removed }: { added: number; removed: number }): VNode {
  return (
    <span class="line-counts">
      {added > 0 && <span class="plus">{` +${added}`}</span>}
      {removed > 0 && <span class="minus">{` −${removed}`}</span>}
    </span>
  );
}

/** Draws the pieces of a line that lie in a stretch of it. */
function drawPieces(pieces: Piece[], [from, to]: Stretch): (VNode | string)[] {
  let start = 0;
  return pieces.flatMap(({ text, colour }) => {
    const part = text.slice(Math.max(0, from - start), Math.max(0, to - start));
    start += text.length;
    if (!part) return [];
    return colour ? <span class={`syntax-${colour}`}>{part}</span> : part;
  });
}

function Hunk({ path, lines }: { path: string; lines: PatchLine[] }): VNode {
  const pieces = new Map<PatchLine, Piece[]>();
  for (const side of ['before', 'after'] as const) {
    const own = lines.filter((line) => line[side] !== undefined);
    const coloured = colourLines(
      path,
      own.map(({ text }) => text),
    );
    for (const [index, line] of own.entries()) pieces.set(line, coloured[index] ?? []);
  }
  const changed = changesWithinLines(lines);
  return (
    <div class="hunk">
      {lines.map((line) => {
        const own = pieces.get(line) ?? [{ text: line.text }];
        const [from, to] = changed.get(line) ?? [0, 0];
        return (
          <div class={`line ${line.kind}`}>
            <span class="number">{line.before}</span>
            <span class="number">{line.after}</span>
            <span class="number">{SIGNS[line.kind]}</span>
            <span class="code">
              {drawPieces(own, [0, from])}
              {to > from && <mark>{drawPieces(own, [from, to])}</mark>}
              {drawPieces(own, [to, Infinity])}
            </span>
          </div>
        );
      })}
    </div>
  );
}

function Patch({ path, title, text }: { path: string; title: string; text: string }): VNode {
  return (
    <figure>
      <figcaption>
        {title}
        <LineCounts {...countLines(text)} />
      </figcaption>
      <div class="patch">
        {readPatch(visible(text.replaceAll('\r\n', '\n'))).map((lines) => (
          <Hunk path={path} lines={lines} />
        ))}
      </div>
    </figure>
  );
}

export function Diff(props: { diff: TracedDiff; pending: boolean; isDrafted: boolean }): VNode {
  const { path, proposed, landed } = props.diff;
  const arrived = props.isDrafted ? 'Went to the draft' : 'Landed';
  const fate =
    landed === undefined && !props.pending
      ? 'Proposed; did not land'
      : landed === proposed
        ? `${arrived} as proposed`
        : 'Proposed';
  return (
    <>
      <h3 class="target">{oneLine(path, 1000)}</h3>
      <Patch path={path} title={fate} text={proposed} />
      {landed !== undefined && landed !== proposed && <Patch path={path} title={arrived} text={landed} />}
    </>
  );
}
