import type { VNode } from 'preact';
import { ACTIONS } from '../../../server/protocol/decision';
import type { RowFilter } from '../../../server/protocol/trace-panel';
import { oneLine } from '../../../server/support/text';
import { clockTime, duration } from '../../../server/trace-view/formats';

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
  const bind = (field: 'text' | 'path' | 'host' | 'action', label: string): object => ({
    'aria-label': label,
    value: filter[field] ?? '',
    onInput: (event: Event) =>
      change({ ...filter, [field]: (event.target as HTMLInputElement).value || undefined }),
  });
  const options = (any: string, values: readonly string[]): VNode[] =>
    ['', ...values].map((value) => <option value={value}>{value || any}</option>);
  const { period } = filter;
  return (
    <>
      <input type="search" class="search" placeholder="Search" {...bind('text', 'Search')} />
      <input type="search" placeholder="Path" {...bind('path', 'Path')} />
      <input type="search" placeholder="Host" {...bind('host', 'Host')} />
      <select {...bind('action', 'Action')}>{options('Any action', ACTIONS)}</select>
      {period && (
        <button
          aria-pressed
          title="Show calls of any time"
          onClick={() => change({ ...filter, period: undefined })}
        >
          {`${duration(period.to - period.from)} from ${clockTime(period.from)} ✕`}
        </button>
      )}
    </>
  );
}
