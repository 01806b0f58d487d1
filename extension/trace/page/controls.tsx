import type { VNode } from 'preact';
import { ACTIONS } from '../../../server/protocol/decision';
import { OUTCOMES } from '../../../server/protocol/trace';
import type { RowFilter } from '../../../server/protocol/trace-panel';
import { oneLine } from '../../../server/support/text';

export function Problem({ error }: { error: string | undefined }): VNode | null {
  if (!error) return null;
  return (
    <p class="message" role="alert">
      {oneLine(error, 1000)}
    </p>
  );
}

export function Link({ text, open }: { text: string; open: () => void }): VNode {
  return (
    <button class="link" onClick={open}>
      {oneLine(text, 500)}
    </button>
  );
}

export function Filters({
  filter,
  change,
}: {
  filter: RowFilter;
  change: (filter: RowFilter) => void;
}): VNode {
  const bind = (field: keyof RowFilter, label: string): object => ({
    'aria-label': label,
    value: filter[field] ?? '',
    onInput: (event: Event) =>
      change({ ...filter, [field]: (event.target as HTMLInputElement).value || undefined }),
  });
  const options = (any: string, values: readonly string[]): VNode[] =>
    ['', ...values].map((value) => <option value={value}>{value || any}</option>);
  return (
    <>
      <input type="search" class="search" placeholder="Search" {...bind('text', 'Search')} />
      <input type="search" placeholder="Path" {...bind('path', 'Path')} />
      <input type="search" placeholder="Host" {...bind('host', 'Host')} />
      <select {...bind('outcome', 'Outcome')}>{options('Any outcome', OUTCOMES)}</select>
      <select {...bind('action', 'Action')}>{options('Any action', ACTIONS)}</select>
    </>
  );
}
