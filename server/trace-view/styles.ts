import { LOOKS } from './account';

const TONES = Object.entries(LOOKS)
  .map(
    ([result, { colour }]) =>
      `.${result}, .tone-${result} { --tone: var(--vscode-${colour.replace('.', '-')}); }`,
  )
  .join('\n');

/** A page is not told its theme's colours for code, so these follow the editor's own light and dark themes. */
const SYNTAX = Object.entries({
  comment: ['#007a00', '#7ca668'],
  string: ['#a31515', '#ce9178'],
  keyword: ['#0000ff', '#569cd6'],
  number: ['#087a50', '#b5cea8'],
  function: ['#795e26', '#dcdcaa'],
  type: ['#1f6f86', '#4ec9b0'],
  name: ['#001080', '#9cdcfe'],
})
  .map(([name, colours]) => `.syntax-${name} { color: light-dark(${colours.join(', ')}); }`)
  .join('\n');

/**
 * These styles are for the components in this folder. Colours come from the editor's theme, and the report supplies
 * its own.
 */
export const SHARED_STYLES = `
body {
  --dim: var(--vscode-descriptionForeground);
  --line: var(--vscode-contrastBorder, var(--vscode-panel-border));
  --mono: 12px/1.5 var(--vscode-editor-font-family);
  color: var(--vscode-foreground); background: var(--vscode-editor-background);
  font: var(--vscode-font-size)/1.45 var(--vscode-font-family);
}
* { box-sizing: border-box; }
a, .link { color: var(--vscode-textLink-foreground); }
code, pre, .target { font: var(--mono); overflow-wrap: anywhere; }
code { color: inherit; background: none; padding: 0; }
h3 { margin: 14px 0 4px; font-size: 1em; }
h3.target { font-weight: 600; }
pre { margin: 0; padding: 6px 8px; max-height: 30em; overflow: auto; white-space: pre-wrap;
  border: 1px solid var(--line); border-radius: 3px; }
figure { margin: 0 0 8px; }
figcaption, dt, th, .dim, .time { color: var(--dim); }
.patch { max-height: 30em; overflow: auto; font: var(--mono); border: 1px solid var(--line); border-radius: 3px; }
.hunk + .hunk { border-top: 4px double var(--line); }
.line { display: grid; grid-template-columns: 4.5ch 4.5ch 2.5ch minmax(0, 1fr); }
.line .number { padding-right: 0.5ch; text-align: right; color: var(--dim); user-select: none; }
.line .code { white-space: pre-wrap; overflow-wrap: anywhere; tab-size: 4; }
.line.remark { color: var(--dim); }
.line mark { color: inherit; background: var(--vscode-diffEditor-insertedTextBackground); }
.removed mark { background: var(--vscode-diffEditor-removedTextBackground); }
.plus { color: var(--vscode-charts-green); }
.minus { color: var(--vscode-errorForeground); }
${SYNTAX}
.added { background: var(--vscode-diffEditor-insertedLineBackground);
  outline: 1px dashed var(--vscode-diffEditor-insertedTextBorder, transparent); outline-offset: -2px; }
.removed { background: var(--vscode-diffEditor-removedLineBackground);
  outline: 1px dashed var(--vscode-diffEditor-removedTextBorder, transparent); outline-offset: -2px; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: 3px 12px 3px 0; text-align: left; vertical-align: top; font-weight: normal; }
tr + tr { border-top: 1px solid var(--line); }
td.wide { width: 100%; }

${TONES}
.denied, .stopped { color: var(--tone); }
.waiting { --tone: var(--vscode-charts-yellow); }
.outcome { display: inline-block; white-space: nowrap; }
.sign { display: inline-block; width: 1.3em; color: var(--tone); font-weight: bold; }
.explanation { margin: 0 0 8px; padding-left: 8px; border-left: 3px solid var(--tone); overflow-wrap: anywhere; }
summary { cursor: pointer; }
.host { margin: 2px 0; }
.host table { margin-left: 14px; width: calc(100% - 14px); }
.digest ul { margin: 0; padding: 0; list-style: none; }
.digest .target > * { display: inline-block; max-width: calc(100% - 1.5em); vertical-align: bottom;
  overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.digest .facts > div { padding: 2px 0; }

dl, dd { margin: 0; }
.identity { display: flex; flex-wrap: wrap; gap: 4px 20px; }
.identity dt { font-size: 11px; }
.facts > div { display: grid; grid-template-columns: 6em minmax(0, 1fr); padding: 1px 0; overflow-wrap: anywhere; }
.record { margin-top: 14px; color: var(--dim); }
.counts, .alerts { margin: 0; padding: 0; list-style: none; }
.counts { display: flex; flex-wrap: wrap; gap: 0 14px; white-space: nowrap; }
.counts .sign { width: auto; margin-right: 4px; }
.alerts li { margin: 0 0 10px; padding-left: 10px; overflow-wrap: anywhere;
  border-left: 3px solid var(--vscode-editorWarning-foreground); }
.links { display: flex; flex-wrap: wrap; gap: 0 10px; font: var(--mono); }

.timeline { --names: min(150px, 28vw); }
.lanes { max-height: min(108px, 14vh); overflow-y: auto; }
.lane, .axis { display: grid; grid-template-columns: var(--names) minmax(0, 1fr); align-items: center; }
.lane { height: 18px; font-size: 12px; }
.lane > span, .text { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.timeline svg { width: 100%; overflow: visible; }
.lane svg { border-bottom: 1px solid var(--line); }
.axis { color: var(--dim); font-size: 11px; white-space: nowrap; }
.tick { fill: var(--dim); font-variant-numeric: tabular-nums; }
.grid { stroke: var(--line); }
.mark { fill: var(--tone); cursor: pointer; }
.mark.waiting { stroke: var(--tone); fill: transparent; stroke-dasharray: 3 2; }
.mark.unjudged, .mark.stopped, .mark.undone { stroke: var(--tone); fill-opacity: 0.25; }
.cursor { fill: none; stroke: var(--vscode-focusBorder); stroke-width: 4; pointer-events: none; }
.range { fill: var(--vscode-focusBorder); fill-opacity: 0.25; pointer-events: none; }

.row { display: flex; gap: 8px; align-items: center; height: 24px; padding: 0 8px 0 20px; white-space: nowrap; }
.row > * { flex: none; }
.row .text { flex: 1; min-width: 9em; }
.row .outcome { width: 8.1em; }
.row .remarks { flex: 0 1 auto; overflow: hidden; text-overflow: ellipsis; }
.row .action { width: 4.6em; }
.row .time { font-variant-numeric: tabular-nums; }
.row.prompt { padding-left: 8px; font-weight: 600; border-top: 1px solid var(--line); }
.row.notice { color: var(--dim); }
.row.alert .sign { width: auto; color: var(--vscode-editorWarning-foreground); }
`;
