import { createHash } from 'node:crypto';
import type { VNode } from 'preact';
import type { AlertGroup, CallDetails, StoredEvent, TracedSession } from '../../protocol/trace';
import type { TimelineData } from '../../protocol/trace-panel';
import { Block, CallLine, CallView, NoticeLine } from '../../trace-view/call-view';
import { kindOf } from '../../trace-view/event-kinds';
import { AlertList, SessionHeader, TouchedTable } from '../../trace-view/session-parts';
import { SHARED_STYLES } from '../../trace-view/styles';
import { Timeline } from '../../trace-view/timeline';
import { TimelineBuilder } from '../../trace-view/timeline-data';
import { clockTime, describeNotice } from '../../trace-view/wording';
import { Refusal } from '../../support/errors';
import { fileNameFor } from '../../support/ids';
import { count, oneLine } from '../../support/text';
import { addToAlertGroups } from '../alerts/groups';
import { type FoundTrace, type Query, readSelection, type Selection } from '../find';
import { titleIn } from '../fold';
import { toHtml } from './html';
import { TouchTally } from '../panel/touched';
import { verifyTrace } from '../verify';

const MAX_CALLS = 10_000;

const STYLES = `
:root {
  color-scheme: light dark;
  --vscode-font-family: system-ui, sans-serif; --vscode-font-size: 14px;
  --vscode-editor-font-family: ui-monospace, monospace;
  --vscode-foreground: CanvasText; --vscode-editor-background: Canvas;
  --vscode-descriptionForeground: light-dark(#5c6370, #a0a6b0); --vscode-panel-border: #8884;
  --vscode-textLink-foreground: light-dark(#0b5fc0, #6cb2ff); --vscode-errorForeground: light-dark(#c0262d, #ff8078);
  --vscode-charts-green: light-dark(#2a7d3b, #72c983); --vscode-charts-blue: var(--vscode-textLink-foreground);
  --vscode-charts-purple: light-dark(#7a3fb8, #c39bf0); --vscode-charts-yellow: light-dark(#a86a00, #e3b341);
  --vscode-editorWarning-foreground: var(--vscode-charts-yellow);
  --vscode-diffEditor-insertedLineBackground: #3fb95030; --vscode-diffEditor-removedLineBackground: #f8514930;
}
${SHARED_STYLES}
body { max-width: 1100px; margin: 24px auto; padding: 0 16px; }
article { margin-top: 28px; }
h1, h2 { margin: 0 0 6px; }
.alerts, .touched { margin: 16px 0; }
.touched { display: grid; grid-template-columns: 3fr 2fr; gap: 24px; align-items: start; }
summary { cursor: pointer; }
summary:hover, details:has(:target) > summary { background: #8882; }
details > div, details > pre { scroll-margin-top: 60px; margin: 4px 0 12px 28px; padding: 4px 12px; border-left: 2px solid var(--line); }
`;

const anchor = (call: string): string => `call-${fileNameFor(call)}`;
const refusedIn = (call: CallDetails): number =>
  call.accesses.filter(({ outcome }) => outcome === 'denied').length;

function timelineOf(session: TracedSession, calls: CallDetails[]): TimelineData {
  const builder = new TimelineBuilder(Date.parse(session.started), Date.parse(session.updated));
  const lanes = new Map<string | null, string>([[null, session.agent]]);
  for (const [row, call] of calls.entries()) {
    if (!lanes.has(call.subagent)) lanes.set(call.subagent, call.agent);
    const lane = [...lanes.keys()].indexOf(call.subagent);
    builder.add(lane, call.outcome, row, Date.parse(call.time), Date.parse(call.finished ?? call.time));
    for (const { time, waited } of call.answers)
      builder.add(lane, 'waiting', row, Date.parse(time) - waited, Date.parse(time));
  }
  return builder.finish([...lanes.values()]);
}

/** Calls under their prompts, with the notices in between. The first problem is open. */
function rowsOf(calls: CallDetails[], others: StoredEvent[], notices: StoredEvent[]): VNode[] {
  const prompts = new Map(
    others.flatMap((event) => (event.type === 'prompt' ? [[event.prompt, event.text]] : [])),
  );
  const problem = calls.find(
    (call) => call.outcome === 'denied' || call.outcome === 'failed' || refusedIn(call) > 0,
  );
  let heading: string | null = null;
  const items = [...calls, ...notices].sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
  return items.map((item) => {
    const time = <span class="time">{clockTime(item.time)}</span>;
    if ('type' in item) {
      const isAlert = kindOf(item).row === 'alert';
      return (
        <div class={`row ${isAlert ? 'alert' : 'notice'}`}>
          {time}
          <NoticeLine text={describeNotice(item) ?? ''} alert={isAlert} />
        </div>
      );
    }
    const prompt = item.prompt === null || item.prompt === heading ? undefined : prompts.get(item.prompt);
    heading = item.prompt ?? heading;
    return (
      <>
        {prompt !== undefined && (
          <details>
            <summary class="row prompt">
              <span class="text">{oneLine(prompt, 300)}</span>
            </summary>
            <Block text={prompt} />
          </details>
        )}
        <details open={item === problem}>
          <summary class="row">
            {time}
            <CallLine call={item} refused={refusedIn(item)} />
          </summary>
          {/* A link to something inside opens the details. */}
          <div id={anchor(item.id)}>
            <CallView call={item} />
          </div>
        </details>
      </>
    );
  });
}

function Integrity({ trace }: { trace: FoundTrace }): VNode {
  const { events, hash, problem } = verifyTrace(trace);
  if (problem)
    return <p class="denied">{`This trace is broken at line ${problem.line}: ${problem.message}.`}</p>;
  return (
    <p class="dim">
      {`The chain of ${count(events, 'event')} is whole, and ends in `}
      <code>{hash}</code>
    </p>
  );
}

function SessionReport({ trace, calls, others, notices }: Selection & { trace: FoundTrace }): VNode {
  const ids = new Set(calls.map(({ id }) => id));
  const alerts: AlertGroup[] = [];
  for (const event of notices) if (event.type === 'alert') addToAlertGroups(alerts, event);
  const tally = new TouchTally(trace.identity.workspace);
  for (const call of calls) tally.add(call);
  const { files, hosts } = tally.result();

  const amount = (outcome: string): number => calls.filter((call) => call.outcome === outcome).length;
  const started = new Date(trace.started).toISOString();
  const times = calls.map((call) => call.finished ?? call.time);
  const session = {
    ...trace.identity,
    title: others.map(titleIn).find((title) => title !== null) ?? null,
    started,
    updated: times.reduce((latest, time) => (time > latest ? time : latest), started),
    ended: others.some(({ type }) => type === 'teardown'),
    counts: {
      attempted: calls.length,
      denied: amount('denied'),
      modified: amount('modified'),
      executed: amount('executed'),
    },
  };
  const last = calls.at(-1);
  return (
    <article>
      <h2>{oneLine(session.session)}</h2>
      <SessionHeader session={session} level={last?.level ?? null} policy={last?.policy ?? null} />
      <Timeline
        timeline={timelineOf(session, calls)}
        link={(row, mark) => <a href={`#${anchor(calls[row]?.id ?? '')}`}>{mark}</a>}
      />
      <AlertList
        alerts={alerts}
        link={(call, text) => (ids.has(call) ? <a href={`#${anchor(call)}`}>{text}</a> : <span>{text}</span>)}
      />
      {rowsOf(calls, others, notices)}
      <div class="touched">
        <TouchedTable title="Files" touched={files} />
        <TouchedTable title="Hosts" touched={hosts} />
      </div>
      <Integrity trace={trace} />
    </article>
  );
}

/** One page with no script, which loads nothing. */
export function htmlReport(traces: FoundTrace[], query: Query): string {
  let total = 0;
  const sessions = traces.map((trace) => {
    const selection = readSelection(trace, query);
    if (!selection) return '';
    if ((total += selection.calls.length) > MAX_CALLS) {
      throw new Refusal(
        `a report holds at most ${count(MAX_CALLS, 'call')}; narrow it with --session, --since or --outcome`,
      );
    }
    return toHtml(<SessionReport trace={trace} {...selection} />);
  });
  const about = [
    traces[0]?.identity.workspace,
    count(total, 'call'),
    `times in ${Intl.DateTimeFormat().resolvedOptions().timeZone}`,
  ];
  const styleHash = createHash('sha256').update(STYLES).digest('base64');
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-${styleHash}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width">
<title>Airlock trace</title>
<style>${STYLES}</style>
<h1>Airlock trace</h1>
${toHtml(<p class="dim">{oneLine(about.filter(Boolean).join(' · '), 1000)}</p>)}
${sessions.join('\n')}
</html>
`;
}
