// How a hook's message finds its session. The agent's own id for the conversation is the key. An open session is
// used again, unless the message comes from another process or with another session token: then the conversation
// gets a second session, or goes on in a new one. `sessions/conversations.ts` decides what restricts a new session.
import { existsSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Draft } from '../drafts/draft';
import type { ProcessFacts } from '../sandbox/processes';
import { isAlive, sessionTokenOf } from '../sessions/agent-process';
import { type Arrival, nameOfKnownToken, openConversation } from '../sessions/conversations';
import type { Session } from '../sessions/session';
import { Refusal, unlessMissing } from '../support/errors';
import { canonicalise } from '../workspace/paths/canonical';
import { findWorkspace, type Workspace } from '../workspace/workspace';
import { joinDraft } from './drafts/sessions';
import type { Services } from './services';

/** What is known of the agent that sent a message. */
export interface Sender {
  sessionToken?: string;
  process?: ProcessFacts;
  /** Set where it is confined to a draft. */
  draft?: Draft;
}

export class SessionFinder {
  constructor(
    private readonly services: Services,
    private readonly end: (session: Session, reason: string) => Promise<unknown>,
  ) {}

  async find(
    agent: string,
    key: string,
    cwd: string,
    target: string | undefined,
    sender: Sender,
  ): Promise<Session | null> {
    let session = await this.conversation({ agent, key }, cwd, sender);
    if (!session && target !== undefined) {
      let folder = canonicalise(target, cwd, { followLast: true }).path;
      while (!unlessMissing(() => statSync(folder).isDirectory())) folder = dirname(folder);
      const root = this.workspaceOf(folder)?.root;
      if (root)
        session = await this.conversation({ agent, key: `${key} in ${root}`, visitor: key }, root, sender);
    }
    if (session && sender.draft) await joinDraft(this.services, session, sender.draft, sender.draft.agent);
    else if (session?.confinedAgent)
      throw new Refusal('another process has this conversation open, in a draft');
    if (session && sender.process) this.services.sessions.follow(session, sender.process);
    return session;
  }

  private async conversation(
    who: Pick<Arrival<null>, 'agent' | 'key' | 'visitor'>,
    cwd: string,
    sender: Sender,
  ): Promise<Session | null> {
    const { sessions, policies } = this.services;
    const governed = (workspace: Workspace | null): Workspace | null =>
      workspace && policies.get(workspace).status.governed ? workspace : null;
    // Where two processes have one conversation open, the later one has a session of its own.
    const second = {
      ...who,
      key: `${who.key} of ${sender.process?.identity}`,
      visitor: who.visitor ?? who.key,
    };
    const open = sessions.find(who.agent, second.key) ?? sessions.find(who.agent, who.key);
    const bound = open ? sessions.bindingOf(open) : {};
    const isNewProcess = sender.process?.identity !== bound.agent?.identity;
    const presented =
      sender.sessionToken ?? (sender.process && isNewProcess ? sessionTokenOf(sender.process) : undefined);
    const token = presented === undefined ? undefined : nameOfKnownToken(sessions, presented);
    if (!open)
      return openConversation(sessions, {
        ...who,
        sessionToken: token,
        claims: true,
        place: (last) => governed(last ?? this.workspaceOf(cwd)),
      });
    const earlierProcess = sender.process && isNewProcess && token === undefined && !open.halt && bound.agent;
    if (earlierProcess && isAlive(earlierProcess)) {
      if (bound.sessionToken ?? open.state.scopes.length > 0)
        throw new Refusal(
          'another process has this conversation open, in a session that the user started for it',
        );
      return this.conversation(second, cwd, sender);
    }
    if (!earlierProcess && (token === undefined || token === bound.sessionToken || open.state.frozen)) {
      const isRestricted = bound.sessionToken ?? open.halt ?? open.state.scopes.length > 0;
      return isRestricted || governed(open.workspace) ? open : null;
    }
    await this.end(open, 'its conversation went on in another session');
    return this.conversation(who, cwd, sender);
  }

  private workspaceOf(cwd: string): Workspace | null {
    const { home, config, machinePolicy } = this.services.folders;
    try {
      return findWorkspace(cwd, home);
    } catch (error) {
      // The home folder is no workspace. That matters only where a policy is meant to hold everywhere.
      if (error instanceof Refusal && !existsSync(join(config, 'policy.yaml')) && !existsSync(machinePolicy))
        return null;
      throw error;
    }
  }
}
