import { createHash } from 'node:crypto';
import { basename } from 'node:path';
import type { VNode } from 'preact';
import type { AlertGroup, CallDetails, TracedSession } from '../../protocol/trace';
import type { TimelineData } from '../../protocol/trace-panel';
import { Block, CallLine, CallView, NoticeLine } from '../../trace-view/call-view';
import { countResults, isProblem, remarksOn } from '../../trace-view/account';
import { DigestView } from '../../trace-view/digest-view';
import { kindOf } from '../../trace-view/event-kinds';
import { AlertList, type CallLink, CountList, Identity, TouchedTable } from '../../trace-view/session-parts';
import { SHARED_STYLES } from '../../trace-view/styles';
import { Timeline } from '../../trace-view/timeline';
import { TimelineBuilder } from '../../trace-view/timeline-data';
import { clockTime, dateAndTime } from '../../trace-view/formats';
import { describeNotice } from '../../trace-view/wording';
import { Refusal } from '../../support/errors';
import { fileNameFor } from '../../support/ids';
import { count, oneLine } from '../../support/text';
import { addToAlertGroups } from '../alerts/groups';
import { type FoundTrace, narrowsCalls, type Query, readSelection, type Selection } from '../find';
import { actIn, titleIn } from '../fold';
import { DigestBuilder } from '../panel/digest';
import { labelOf, shownCall } from '../../protocol/words/targets';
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
  --vscode-diffEditor-insertedTextBackground: #3fb95050; --vscode-diffEditor-removedTextBackground: #f8514950;
}
${SHARED_STYLES}
body { max-width: 1100px; margin: 24px auto; padding: 0 16px; }
article + article { margin-top: 40px; }
h1, h2 { margin: 0 0 6px; overflow-wrap: anywhere; }
h1 { font-size: 1.7em; }
h2 { margin-top: 26px; font-size: 1.15em; }
article > h2:first-child { font-size: 1.4em; padding-top: 16px; border-top: 1px solid var(--line); }
.identity, .counts, .timeline { margin: 10px 0; }
.lanes { max-height: none; }
.touched { display: grid; grid-template-columns: 3fr 2fr; gap: 24px; align-items: start; }
footer { margin-top: 26px; }
summary:hover, details:has(:target) > summary { background: #8882; }
.calls > details > :not(summary) { scroll-margin-top: 60px; margin: 4px 0 12px 28px; padding: 4px 12px; }
`;

const anchor = (call: string): string => `call-${fileNameFor(call)}`;

function timelineOf(session: TracedSession, calls: CallDetails[]): TimelineData {
  const builder = new TimelineBuilder({ from: Date.parse(session.started), to: Date.parse(session.updated) });
  const lanes = new Map<string | null, string>([[null, session.agent]]);
  for (const [row, call] of calls.entries()) {
    if (!lanes.has(call.subagent)) lanes.set(call.subagent, call.agent);
    const lane = [...lanes.keys()].indexOf(call.subagent);
    builder.add(lane, call.result, row, Date.parse(call.time), Date.parse(call.finished ?? call.time));
    for (const { time, waited } of call.answers)
      builder.add(lane, 'waiting', row, Date.parse(time) - waited, Date.parse(time));
  }
  return builder.finish([...lanes.values()]);
}

/** Calls under their prompts, with the notices in between. The first problem is open. */
function rowsOf(workspace: string, { calls, others, notices }: Selection): VNode[] {
  const prompts = new Map(
    others.flatMap((event) => (event.type === 'prompt' ? [[event.prompt, event.text]] : [])),
  );
  const problem = calls.find(({ result }) => isProblem(result));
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
            <CallLine call={{ ...item, ...shownCall(workspace, item) }} remarks={remarksOn(item)} />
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

/** A session is headed by its task, or else by its first prompt. */
function headingOf({ identity, started }: FoundTrace, { others }: Selection): string {
  const title = others.map(titleIn).find((one) => one !== null);
  return title ?? oneLine(`${identity.agent}, ${dateAndTime(new Date(started).toISOString())}`);
}

function sessionOf(trace: FoundTrace, { calls, others }: Selection): TracedSession {
  const started = new Date(trace.started).toISOString();
  const times = calls.map((call) => call.finished ?? call.time);
  return {
    ...trace.identity,
    title: null,
    act: null,
    started,
    updated: times.reduce((latest, time) => (time > latest ? time : latest), started),
    ended: others.some(({ type }) => type === 'teardown'),
    frozen: others.some((event) => event.type === 'alert' && event.kind === 'frozen'),
    counts: countResults(calls),
  };
}

function SessionReport(props: { trace: FoundTrace; selection: Selection; isAlone: boolean }): VNode {
  const { trace, selection, isAlone } = props;
  const { calls, others, notices, level, policy } = selection;
  const { workspace } = trace.identity;
  const act = others.find((event) => actIn(trace.identity, event));
  if (act) return <p class="dim">{oneLine(`${dateAndTime(act.time)} ${describeNotice(act)}`, 1000)}</p>;

  const alerts: AlertGroup[] = [];
  for (const event of notices) if (event.type === 'alert') addToAlertGroups(alerts, event);
  const [tally, digest] = [new TouchTally(workspace), new DigestBuilder(workspace)];
  for (const event of others) digest.addEvent(event);
  for (const call of calls) {
    tally.add(call);
    digest.addCall(call);
  }
  const { files, hosts } = tally.result();
  const session = sessionOf(trace, selection);
  const labels = new Map(calls.map((call) => [call.id, labelOf(workspace, call)]));
  const link: CallLink = (call, text = labels.get(call)) =>
    text === undefined ? (
      <span class="dim">a call that is not in this report</span>
    ) : (
      <a href={`#${anchor(call)}`}>{text}</a>
    );
  return (
    <article>
      {!isAlone && <h2>{headingOf(trace, selection)}</h2>}
      <Identity session={session} level={level} policy={policy} />
      <h2>Summary</h2>
      <DigestView digest={digest.finish()} link={link} />
      {alerts.length > 0 && <h2>Alerts</h2>}
      <AlertList alerts={alerts} link={link} />
      <h2>Calls</h2>
      <CountList counts={session.counts} />
      <Timeline
        timeline={timelineOf(session, calls)}
        link={(row, mark) => <a href={`#${anchor(calls[row]?.id ?? '')}`}>{mark}</a>}
      />
      <div class="calls">{rowsOf(workspace, selection)}</div>
      <h2>Files and hosts</h2>
      <div class="touched">
        <TouchedTable title="Files" touched={files} />
        <TouchedTable title="Hosts" touched={hosts} />
      </div>
      <footer>
        <p class="dim">{oneLine(`This is the trace of ${session.session}.`)}</p>
        <Integrity trace={trace} />
      </footer>
    </article>
  );
}

/** One page with no script, which loads nothing. */
export function htmlReport(traces: FoundTrace[], query: Query): string {
  let total = 0;
  const selected = traces.flatMap((trace) => {
    const selection = readSelection(trace, query);
    if (!selection) return [];
    if ((total += selection.calls.length) > MAX_CALLS) {
      throw new Refusal(
        `a report holds at most ${count(MAX_CALLS, 'call')}; narrow it with --session, --since or --outcome`,
      );
    }
    return { trace, selection };
  });
  const work = selected.filter(({ selection }) => selection.calls.length > 0);
  const headings = new Set(
    (work.length > 0 ? work : selected).map(({ trace, selection }) => headingOf(trace, selection)),
  );
  const [first = 'No calls'] = headings;
  const title =
    headings.size > 1
      ? `${count(headings.size, 'task')} in ${basename(traces[0]?.identity.workspace ?? '')}`
      : first;
  const sessions = selected.map((one) => toHtml(<SessionReport {...one} isAlone={selected.length === 1} />));
  const about = [
    'An Airlock report',
    traces[0]?.identity.workspace,
    `${count(total, 'call')}${narrowsCalls(query) ? ' that match a filter' : ''}`,
    `times in ${Intl.DateTimeFormat().resolvedOptions().timeZone}`,
  ];
  const styleHash = createHash('sha256').update(STYLES).digest('base64');
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-${styleHash}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width">
${toHtml(<title>{title}</title>)}
<style>${STYLES}</style>
${toHtml(<h1>{title}</h1>)}
${toHtml(<p class="dim">{oneLine(about.filter(Boolean).join(' · '), 1000)}</p>)}
${sessions.join('\n')}
</html>
`;
}
