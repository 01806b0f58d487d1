// A draft outlasts its agent's sessions, each of which is tied to it as it makes its first call.
import type { Draft } from '../../drafts/draft';
import type { ConfinedAgent } from '../../sandbox/linux/confinement/confined-agent';
import type { Session } from '../../sessions/session';
import type { Services } from '../services';
import { writesIn } from './snapshot';

/** A resumed conversation expects its earlier changes. So a draft that is still empty takes over the one that has them. */
async function takeOverEarlierDraft({ drafts }: Services, draft: Draft, conversation: string): Promise<void> {
  const earlier = drafts.all.findLast(
    (one) =>
      one !== draft &&
      !one.agent &&
      one.workspace.root === draft.workspace.root &&
      one.record.conversations.includes(conversation),
  );
  if (!earlier || earlier.files.changed.length === 0) return;
  if (draft.files.changed.length > 0 || earlier.files.mounts > 0)
    return draft.tell(
      `your earlier changes in this conversation are in ${earlier.id}, which has not landed. You do not see them here.`,
    );
  await earlier.reviewing.runExclusive(async () => {
    earlier.review?.withdraw();
    await earlier.review?.ended;
    await earlier.files.lock.runExclusive(async () => {
      // The content is linked and not moved, so that a crash leaves the earlier draft whole.
      const writes = await draft.files.copiesOf(writesIn(earlier));
      await draft.files.lock.runExclusive(() => draft.files.write(writes, Date.now()));
      const { record } = earlier;
      draft.save({
        ...record,
        sessions: [...record.sessions, ...draft.record.sessions],
        conversations: [...new Set([...record.conversations, ...draft.record.conversations])],
      });
      draft.takeEarlierRoundOf(earlier);
      await earlier.files.forget(earlier.files.all.map(({ path }) => path));
    });
  });
  await drafts.removeIfSpent(earlier);
}

/** Has a session work in a draft from now on. `agent` is set where that session is the agent's. */
export async function joinDraft(
  services: Services,
  session: Session,
  draft: Draft,
  agent?: ConfinedAgent,
): Promise<void> {
  session.draft = draft;
  session.confinedAgent = agent;
  if (!agent) return;
  const { identity } = session.state;
  const { sessions, conversations } = draft.record;
  const { conversation } = services.sessions.bindingOf(session);
  if (!sessions.some((one) => one.session === identity.session))
    draft.save({ sessions: [...sessions, identity] });
  if (conversation === undefined || conversations.includes(conversation)) return;
  draft.save({ conversations: [...conversations, conversation] });
  await takeOverEarlierDraft(services, draft, conversation);
}
