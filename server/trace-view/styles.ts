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
.patch { padding: 4px 0; }
.patch span { display: block; padding: 0 8px; }
.added { background: var(--vscode-diffEditor-insertedLineBackground);
  outline: 1px dashed var(--vscode-diffEditor-insertedTextBorder, transparent); outline-offset: -2px; }
.removed { background: var(--vscode-diffEditor-removedLineBackground);
  outline: 1px dashed var(--vscode-diffEditor-removedTextBorder, transparent); outline-offset: -2px; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: 3px 12px 3px 0; text-align: left; vertical-align: top; font-weight: normal; }
tr + tr { border-top: 1px solid var(--line); }
td.wide { width: 100%; }

.executed { --tone: var(--vscode-charts-green); }
.modified { --tone: var(--vscode-charts-blue); }
.denied { --tone: var(--vscode-errorForeground); color: var(--tone); }
.failed { --tone: var(--vscode-charts-purple); }
.pending { --tone: var(--dim); }
.waiting { --tone: var(--vscode-charts-yellow); }
.outcome { display: inline-block; width: 6.6em; white-space: nowrap; }
.outcome span { display: inline-block; width: 1.3em; color: var(--tone); font-weight: bold; }

dl, dd { margin: 0; }
.session { display: flex; flex-wrap: wrap; gap: 6px 24px; justify-content: space-between; align-items: center; }
.identity { display: flex; flex-wrap: wrap; gap: 4px 20px; }
.identity dt { font-size: 11px; }
.facts div { display: grid; grid-template-columns: 6.5em 1fr; padding: 1px 0; overflow-wrap: anywhere; }
.record { margin-top: 14px; color: var(--dim); }
.counts, .alerts { margin: 0; padding: 0; list-style: none; }
.counts { display: flex; gap: 16px; }
.counts b { color: var(--tone); font-size: 18px; font-weight: 600; }
.alerts li { margin: 0 0 10px; padding-left: 10px; overflow-wrap: anywhere;
  border-left: 3px solid var(--vscode-editorWarning-foreground); }
.links { display: flex; flex-wrap: wrap; gap: 0 10px; font: var(--mono); }

.timeline { margin: 8px 0; --names: min(170px, 25vw); }
.lanes { max-height: 132px; overflow-y: auto; }
.lane { display: grid; grid-template-columns: var(--names) 1fr; height: 22px; align-items: center; }
.lane > span, .text { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.lane svg { width: 100%; overflow: visible; border-bottom: 1px solid var(--line); }
.mark { fill: var(--tone); cursor: pointer; }
.mark.waiting { stroke: var(--tone); fill: transparent; stroke-dasharray: 3 2; }
.cursor { fill: none; stroke: var(--vscode-focusBorder); stroke-width: 2; pointer-events: none; }
.axis { display: flex; justify-content: space-between; gap: 12px; margin: 2px 0 0 var(--names);
  color: var(--dim); font-size: 11px; white-space: nowrap; }
.legend { display: flex; flex-wrap: wrap; gap: 0 12px; }
.key { color: var(--dim); }
.key::before { content: ''; display: inline-block; width: 7px; height: 7px; margin-right: 4px;
  background: var(--tone); border: 1px solid var(--tone); }
.key.waiting::before { background: none; border-style: dashed; }

.row { display: flex; gap: 8px; align-items: center; height: 24px; padding: 0 8px 0 20px; white-space: nowrap; }
.row > * { flex: none; }
.row .text { flex: 1; min-width: 3em; }
.row .action { width: 4.6em; }
.row .time { font-variant-numeric: tabular-nums; }
.row.prompt { padding-left: 8px; font-weight: 600; border-top: 1px solid var(--line); }
.row.notice { color: var(--dim); }
.row.alert .sign { color: var(--vscode-editorWarning-foreground); }
`;
