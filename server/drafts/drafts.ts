// The list of drafts. Each has a folder in Airlock's state, and stays until a person has answered for all that it holds.
import { mkdirSync, realpathSync, renameSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { SessionIdentity } from '../protocol/trace';
import { removeTree } from '../sandbox/files';
import { Refusal } from '../support/errors';
import { newId } from '../support/ids';
import { logError } from '../support/log';
import { oneLine } from '../support/text';
import { REAL_FILES } from '../workspace/files/file-view';
import { type Workspace, workspaceAt } from '../workspace/workspace';
import { Draft, DRAFT_RECORD, recordPathOf } from './draft';

/** No draft is dropped to make room, so a new one is refused. */
const MAX_DRAFTS = 100;
const REMOVED = '.removed';

export class Drafts {
  private readonly byId = new Map<string, Draft>();
  private readonly folder: string;

  /** `changed` is told the workspace of a draft whose files or state have changed. */
  constructor(
    state: string,
    readonly changed: (workspace: string) => void,
  ) {
    this.folder = join(state, 'drafts');
  }

  /** Oldest first. */
  get all(): Draft[] {
    return [...this.byId.values()].sort((a, b) => a.record.created.localeCompare(b.record.created));
  }

  find(id: string): Draft | undefined {
    return this.byId.get(id.trim().toLowerCase());
  }

  get(id: string): Draft {
    const draft = this.find(id);
    if (!draft) throw new Refusal(`there is no draft ${oneLine(id)}. See \`airlock draft list\`.`);
    return draft;
  }

  /** Runs at the daemon's start. A draft that cannot be opened is left as it is, for a later start. */
  async load(): Promise<void> {
    for (const name of REAL_FILES.list(this.folder)) {
      try {
        const folder = realpathSync.native(join(this.folder, name));
        const record = name.endsWith(REMOVED) ? undefined : DRAFT_RECORD.read(recordPathOf(folder));
        if (!record) {
          await removeTree(folder);
          continue;
        }
        const draft = new Draft(name, folder, workspaceAt(record.sessions[0]?.workspace ?? ''), record);
        await draft.files.load();
        this.add(draft);
      } catch (error) {
        logError(error);
      }
    }
  }

  create(workspace: Workspace, identity: SessionIdentity): Draft {
    if (this.byId.size >= MAX_DRAFTS)
      throw new Refusal(
        `${MAX_DRAFTS} drafts are open, which is the most. Review or discard some: see \`airlock draft list\``,
      );
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    const folder = join(realpathSync.native(this.folder), newId('draft'));
    const now = new Date().toISOString();
    const draft = new Draft(basename(folder), folder, workspace, {
      created: now,
      sessions: [identity],
      conversations: [],
      prompts: [],
      since: now,
      closing: null,
      round: 1,
      unheard: [],
      isSentBack: false,
    });
    draft.save();
    return this.add(draft);
  }

  /** Removes a draft that holds nothing, and that nobody is using. */
  async removeIfSpent(draft: Draft): Promise<void> {
    const { agent, review, files, folder, workspace } = draft;
    const isInUse = agent ?? review ?? (files.mounts > 0 || draft.hasUncollected);
    if (isInUse || files.changed.length > 0 || !this.byId.delete(draft.id)) return;
    // After the rename, a crash leaves nothing that would be taken for a draft.
    renameSync(folder, folder + REMOVED);
    this.changed(workspace.root);
    await removeTree(folder + REMOVED);
  }

  private add(draft: Draft): Draft {
    this.byId.set(draft.id, draft);
    draft.files.afterChange.add(() => this.changed(draft.workspace.root));
    return draft;
  }
}
