import type { Review } from '../../server/protocol/reviews';
import type { DaemonConnection } from '../daemon/daemon-connection';
import { shownSides, textName, unseenChanges } from '../text/file-sides';
import { CALL } from './proposal-uris';

/** One file of a review, or its call, as the daemon has it. */
export interface ProposalContent {
  /** The editor takes a document's title and language from this. */
  name: string;
  before: string;
  /** This is the agent's text, and `hash` is its hash. */
  proposed: string;
  hash: string;
  /** This is the text that would land: the agent's, with whatever a person has changed in any window. */
  shared: string;
  /** This is false if the sides only describe a large or binary file, a link or a folder. */
  isText: boolean;
  isEditable: boolean;
  /** These describe the parts of the change that its lines do not show. */
  notes: string[];
}

function callContent({ editable, args, action, target, progress }: Review): ProposalContent {
  const isCommand = editable === 'command' || (!editable && action === 'run');
  const [name, text] = isCommand ? ['command.sh', target] : ['arguments.json', JSON.stringify(args, null, 2)];
  const texts = { before: text, proposed: text, shared: progress.editedCall ?? text };
  return { name, ...texts, hash: '', isText: true, isEditable: editable !== null, notes: [] };
}

export async function loadContent(
  daemon: DaemonConnection,
  review: Review,
  path: string,
): Promise<ProposalContent> {
  if (path === CALL) return callContent(review);
  const { id, files, whole } = review;
  const diff = await daemon.request('review/file', { id, path });
  const oldName = files.find((file) => file.path === path)?.renamedFrom;
  if (oldName) diff.before = (await daemon.request('review/file', { id, path: oldName })).before;
  const { before, after, isText } = shownSides(diff);
  return {
    name: textName(path, isText),
    before,
    proposed: after,
    hash: diff.after?.hash ?? '',
    shared: diff.edited ?? after,
    isText,
    isEditable: isText && diff.after !== null && !whole,
    notes: [...(oldName ? [`The file is renamed from ${oldName}.`] : []), ...unseenChanges(diff)],
  };
}

/** Returns a value that differs whenever `loadContent` would give something else. */
export function contentVersion({ revision, progress }: Review, path: string): string {
  const edit = path === CALL ? progress.editedCall : progress.edited.find((one) => one.path === path)?.hash;
  return JSON.stringify([revision, edit]);
}
