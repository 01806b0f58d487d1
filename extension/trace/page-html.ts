import { randomBytes } from 'node:crypto';
import { SHARED_STYLES } from '../../server/trace-view/styles';

const STYLES = `
html, body, #trace { height: 100%; }
body.vscode-dark, body.vscode-high-contrast:not(.vscode-high-contrast-light) { color-scheme: dark; }
body { margin: 0; padding: 0; overflow: hidden; }
#trace { display: flex; flex-direction: column; }
.top { padding: 6px 12px 0; }
.bar { display: flex; gap: 6px; align-items: center; margin-bottom: 4px; white-space: nowrap; }
.bar[role='search'] { margin: 6px 0; }
.bar .picker { flex: 1; width: 0; text-overflow: ellipsis; }
.bar input { flex: 1; width: 0; min-width: 3em; }
.bar .search { flex: 3; }
.top .counts { gap: 0 2px; margin-left: -6px; }
.counts button { border-color: transparent; min-height: 22px; padding: 0 6px; }
.zoomable { user-select: none; }
.zoomable svg { cursor: crosshair; touch-action: pan-y; }
.axis button { min-height: 0; height: 18px; min-width: 20px; padding: 0 4px; border-color: transparent; font-size: 13px; line-height: 1; }
.axis button:disabled { opacity: 0.4; cursor: default; background: none; }
.axis .length { margin-left: 4px; }
.live::before { content: '● '; color: var(--vscode-charts-green); }
input, select, button { font: inherit; padding: 2px 6px; border-radius: 2px; min-height: 24px; }
input { color: var(--vscode-input-foreground); background: var(--vscode-input-background);
  border: 1px solid var(--vscode-input-border, var(--line)); }
input::placeholder { color: var(--vscode-input-placeholderForeground); }
select { color: var(--vscode-dropdown-foreground); background: var(--vscode-dropdown-background);
  border: 1px solid var(--vscode-dropdown-border, var(--line)); }
button { color: inherit; background: none; border: 1px solid var(--line); cursor: pointer; }
button:hover { background: var(--vscode-toolbar-hoverBackground); }
button[aria-pressed='true'] { color: var(--vscode-inputOption-activeForeground);
  background: var(--vscode-inputOption-activeBackground); border-color: var(--vscode-inputOption-activeBorder); }
button.link { padding: 0; min-height: 0; border: none; background: none; text-align: left; }
button.link:hover { text-decoration: underline; }
button.chip { border-color: var(--vscode-editorWarning-foreground); border-radius: 12px; padding: 1px 10px; }
:focus-visible { outline: 1px solid var(--vscode-focusBorder); outline-offset: -1px; }
.message { margin: 12px; color: var(--dim); }
.message[role='alert'] { color: var(--vscode-errorForeground); }

main { flex: 1; min-height: 0; display: grid; grid-template: minmax(0, 1fr) / minmax(0, 23fr) minmax(0, 17fr);
  border-top: 1px solid var(--line); }
.side { display: flex; flex-direction: column; min-height: 0; border-left: 1px solid var(--line); }
@media (max-width: 700px) {
  .axis .length { display: none; }
  main { grid-template: minmax(0, 1fr) minmax(0, 1fr) / minmax(0, 1fr); }
  .side { border-left: none; border-top: 1px solid var(--line); }
}
.list { overflow-y: auto; contain: strict; container-type: inline-size; }
/* The timeline has the times too, so in a narrow list they give way to the commands. */
@container (max-width: 560px) {
  .row .time { display: none; }
  .row { padding-left: 12px; }
}
.list > div { position: relative; }
.list .row { position: absolute; width: 100%; cursor: pointer; }
.list .row:hover { background: var(--vscode-list-hoverBackground); }
.list .row[aria-selected='true'] { background: var(--vscode-list-inactiveSelectionBackground);
  outline: 1px dotted var(--vscode-contrastActiveBorder, transparent); outline-offset: -1px; }
.list:focus-visible { outline: none; }
.list:focus .row[aria-selected='true'] { outline: 1px solid var(--vscode-focusBorder); }
.row .waiting { border-bottom: 1px dashed var(--tone); }
[role='tablist'] { display: flex; gap: 4px; padding: 2px 6px 0; }
[role='tab'] { border: none; border-bottom: 2px solid transparent; border-radius: 0; color: var(--dim); }
[role='tab'][aria-selected='true'] { color: inherit; border-color: var(--vscode-panelTitle-activeBorder); }
[role='tabpanel'] { flex: 1; overflow: auto; padding: 8px 12px; }
.heading { display: flex; gap: 8px; justify-content: space-between; align-items: start; margin-bottom: 8px; }
.heading h2 { margin: 0; font-size: 1em; min-width: 0; }
.origin { margin: 0 0 8px; overflow-wrap: anywhere; }
.heading .outcome { margin-right: 8px; }
.side .identity { margin-top: 8px; }
.selected-call { margin-top: 10px; padding-top: 10px; border-top: 1px solid var(--line); }
`;

/** The page may run its own script and use its own styles, and nothing else. */
export function pageHtml(script: string): string {
  const nonce = randomBytes(16).toString('hex');
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'nonce-${nonce}'; style-src 'nonce-${nonce}'; base-uri 'none'; form-action 'none'">
<title>Airlock Trace</title>
<style nonce="${nonce}">${SHARED_STYLES}${STYLES}</style>
</head>
<body><div id="trace"></div><script nonce="${nonce}" src="${script}"></script></body>
</html>`;
}
