// Reads from a session's trace what lies behind a change: the call, the prompt that it served, and who let it through.
import type { Cause, Drafter, SentPrompt } from '../protocol/changes';
import { keyOfLine } from '../protocol/line-cause';
import type { StoredEvent } from '../protocol/trace';
import { callOf, type EventOf } from './fold';
import { PROMPT } from './panel/row-file';
import { keyOf, type SessionIndex } from './panel/session-index';
import { parseEvent, readLines } from './trace-files';

/** Reads the events between two offsets that mention an id, without parsing the others. */
function* eventsAbout(
  { files }: SessionIndex,
  id: string,
  from?: number,
  to?: number,
): Generator<StoredEvent> {
  for (const { bytes } of readLines(files.events, from, to)) {
    const event = bytes.includes(JSON.stringify(id)) ? parseEvent(bytes) : undefined;
    if (event) yield event;
  }
}

function sentPrompt(index: SessionIndex, event: StoredEvent): SentPrompt | undefined {
  const { session, agent } = index.summary.session;
  return event.type === 'prompt'
    ? { prompt: event.prompt, text: event.text, time: event.time, session, agent }
    : undefined;
}

export function findPrompt(index: SessionIndex, prompt: string): SentPrompt | undefined {
  const [row] = index.rows.find(keyOf('prompt', prompt)) ?? [];
  return row && sentPrompt(index, index.firstEvent(row));
}

/** Lists a session's last prompts, the latest first. */
export function lastPrompts(index: SessionIndex, limit: number): SentPrompt[] {
  // A prompt has a further row wherever a subagent goes on working for it.
  const found = new Map<number, SentPrompt | undefined>();
  for (const [row] of index.rows.backwards()) {
    if (found.size >= limit) break;
    if (row.state === PROMPT && !found.has(row.key))
      found.set(row.key, sentPrompt(index, index.firstEvent(row)));
  }
  return [...found.values()].flatMap((prompt) => prompt ?? []).sort((a, b) => b.time.localeCompare(a.time));
}

/** Lists the calls of this session that wrote a file in a draft, before the call that landed it. */
export function findDrafters(index: SessionIndex, draft: string, path: string, before: string): Drafter[] {
  const drafters: Drafter[] = [];
  for (const event of eventsAbout(index, draft)) {
    if (event.type !== 'call' || event.draft !== draft || event.time > before) continue;
    const { id, session, agent, time, tool, action, target, prompt, accesses, diffs } = index.details(
      index.rows.get(index.locate(event.call)),
    );
    if (!accesses.some((one) => one.kind && one.target === path && /executed|modified/.test(one.outcome)))
      continue;
    const patch = diffs
      .find((diff) => diff.path === path)
      ?.landed?.split('\n')
      .slice(2);
    const lines =
      patch?.filter((line) => line.startsWith('+')).map((line) => keyOfLine(line.slice(1))) ?? null;
    const promptText = (prompt && findPrompt(index, prompt)?.text) ?? null;
    drafters.push({ call: id, session, agent, time, tool, action, target, prompt, promptText, lines });
  }
  return drafters;
}

function approverOfGrant(index: SessionIndex, grant: string, to: number): string | undefined {
  for (const event of eventsAbout(index, grant, 0, to))
    if (event.type === 'grant' && event.grant === grant) return event.approver;
  return undefined;
}

/** Finds who accepted a file in the review of a turn, at some time after an offset. */
function accepterOf(index: SessionIndex, path: string, from: number): string | undefined {
  for (const event of eventsAbout(index, path, from)) {
    if (event.type !== 'answer' || !event.bound?.files.some((file) => file.path === path)) continue;
    const [row] = index.findCall(event.call) ?? [];
    const opening = row && index.firstEvent(row);
    if (opening?.type === 'call' && opening.tool === 'turn' && event.approver) return event.approver;
  }
  return undefined;
}

/** `path` is as people see it. `granterOf` knows the grants that were made outside this session. */
export function findCause(
  index: SessionIndex,
  call: string,
  path: string,
  granterOf: (grant: string) => string | undefined,
): Cause | null {
  const [row] = index.findCall(call) ?? [];
  if (!row) return null;
  const details = index.details(row);
  const answers = [...eventsAbout(index, call, row.from, row.to)].filter(
    (event): event is EventOf<'answer'> =>
      event.type === 'answer' && callOf(event) === call && event.bound !== undefined,
  );
  // One call can have several reviews. Only one that showed this file says who approved its lines.
  const answer = answers.findLast(({ bound }) => bound?.files.some((file) => file.path === path));
  const access = details.accesses.findLast(({ kind, target }) => kind && target === path);
  const { rule } = access ?? details;
  const granter = rule?.startsWith('grant-')
    ? (granterOf(rule) ?? approverOfGrant(index, rule, row.to) ?? null)
    : undefined;
  const prompt = details.prompt === null ? undefined : findPrompt(index, details.prompt);
  const { tool, action, target } = details;
  const common = { tool, action, target, prompt: details.prompt, promptText: prompt?.text ?? null, rule };

  if (answer?.approver) {
    const isEdited = answer.answer === 'modified' && access?.outcome !== 'executed';
    return { ...common, approval: isEdited ? 'edited' : 'review', approver: answer.approver };
  }
  if (answer) return { ...common, approval: 'standing', approver: null, why: answer.reason ?? undefined };
  if (granter !== undefined) return { ...common, approval: 'grant', approver: granter };
  if (access && access.effect !== 'allow') return { ...common, approval: 'nobody', approver: null };
  const accepter = accepterOf(index, path, row.from);
  if (accepter) return { ...common, approval: 'accepted', approver: accepter };
  // A call that was allowed outright may still have had reviews, as of its connections.
  const opening = index.firstEvent(row);
  const approver = (opening.type === 'call' && opening.effect === 'ask' && answers[0]?.approver) || null;
  return { ...common, approval: approver ? 'call' : 'policy', approver };
}
