import { lintSource } from '@secretlint/core';
import { rules } from '@secretlint/secretlint-rule-preset-recommend';

export type Range = [start: number, end: number];

const NAME = String.raw`(?:pass(?:word|wd|phrase)|[_-](?:pass|pwd)|secret(?:[_-]?key(?:[_-]?base)?)?|token|credentials?|(?:api|access|private|signing|encryption|account)[_-]?key)`;
const HEADER = '(?:authorization|cookie)';
// No secret may reach across what a shell would run, or redacting it would hide that from the record.
const QUOTED = String.raw`"(?!\$[{A-Z]|\s)((?:[^"\\\n$\x60]|\$(?!\()|\\.){1,4096})"|'(?!\s)([^'\n]{1,4096})'`;
const WORD = String.raw`(?:[^\s"'\\;&|<>\x60$]|\$(?!\())`;

/** Whether a value stored under this key is a secret, whatever it looks like. */
export const SECRET_KEY = new RegExp(`(?:${NAME}|${HEADER})s?(?<!tokens)$`, 'i');

/**
 * Where a pattern has groups, the one that took part is the secret. Each starts with a literal, and either
 * bounds its repeats or cannot fail after them, so that no text makes it slow.
 */
export const SECRET_PATTERNS = [
  /-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----(?:[\w+/=\s:,.\\"'-]{0,16384}?-----END [A-Z0-9 ]{0,40}-----|(?:(?:\s|\\[rn]){1,64}-?[A-Za-z0-9+/=]{16,})*)/dg,
  /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/dg,
  /\b(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}/dg,
  /(?<![\w-])(?:sk-(?:ant-|proj-)[\w-]{20,}|sk-[A-Za-z0-9]{32,}|AIza[\w-]{35}|pypi-[\w-]{50,})/dg,
  /(?<![\w-])eyJ[\w-]{8,4096}\.eyJ[\w-]{4,}(?:\.[\w-]*)?/dg,
  /:\/\/[^\s:/@]{0,256}:([^\s/]{1,512})@/dg,
  /\bBearer +(?=[\w.~+/=-]{0,32}\d|[\w.~+/=-]{20})([\w.~+/=-]{6,})/dg,
  /\s(?:-u|--user|--proxy-user)[ =]["']?\w[^\s:"']{0,255}:(?!\d+\s)([^\s"']+)/dg,
  /[?&](?:key|sig|signature|x-amz-signature)=([^\s&"']+)/dgi,
  new RegExp(String.raw`(?:[A-Z\d]_KEY|\bPASS)=["']?(?!\$)(${WORD}{4,})`, 'dg'),
  new RegExp(String.raw`\b(?:mysql|mariadb)[\w-]{0,16} [^\n;&|]{0,256}?(?<= )-p["']?(${WORD}+)`, 'dg'),
  ...[
    String.raw`${HEADER}\\?["']?[ \t]{0,8}[:=][ \t]{0,8}\\?["']?(?:(?:bearer|basic|token|digest|negotiate|apikey) )?(${WORD}+(?:[;,] ?[\w.-]{1,64}=${WORD}*)*)`,
    String.raw`${NAME}["']?[ \t]{0,32}(?::=|=>|[:=])[ \t]{0,32}(?:${QUOTED})`,
    String.raw`${NAME}\\"[ \t]{0,8}:[ \t]{0,8}\\"([^"\\\n]+)`,
    String.raw`${NAME}=(?![$={])((?:${WORD}|\\)+)`,
    String.raw`--[\w-]{0,32}${NAME} +(?:${QUOTED}|(?![$<>|-])([^\s"';]+))`,
    // In YAML, INI files and headers the value ends the line or the quotation, which code rarely does.
    String.raw`${NAME}[ \t]{0,32}[:=][ \t]{1,32}(?![$]|(?:string|str|true|false|null|none)\b)([^\s"'(){};,]{1,4096})(?=["']|[ \t]{0,32}(?:#|$))`,
  ].map((source) => new RegExp(source, 'dgim')),
];

/** What `trace.redact` may name in place of a regular expression. */
export const READY_PATTERNS = new Map([
  [
    'phone',
    [
      /(?<![\w+])\+[1-9](?:[ .()-]{0,2}\d){7,14}(?!\w)/dg,
      /(?<![\w.-])(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}(?![\w-])/dg,
      /(?<![\w.-])(?:1[3-9]\d{9}|0\d{2,4}[ -]\d{3,4}[ -]?\d{3,4})(?![\w-])/dg,
    ],
  ],
  [
    'identity-number',
    [
      // The United States, China, the United Kingdom and India.
      /(?<![\w-])\d{3}-\d{2}-\d{4}(?![\w-])/dg,
      /\b[1-9]\d{5}(?:19|20)\d{2}[01]\d[0-3]\d{4}[\dXx]\b/dg,
      /\b[A-CEGHJ-PR-TW-Z]{2} ?\d{2} ?\d{2} ?\d{2} ?[A-D]\b/dg,
      /\b[2-9]\d{3} \d{4} \d{4}\b/dg,
    ],
  ],
]);

export function findSecrets(text: string, pattern: RegExp): Range[] {
  const ranges: Range[] = [];
  pattern.lastIndex = 0;
  for (let match; (match = pattern.exec(text));) {
    const range = match.indices?.findLast(Boolean);
    if (range) ranges.push(range);
  }
  return ranges;
}

// `filter-comments` lets the scanned text switch the scan off. The other two would hide a URL's host as well.
const UNWANTED = /filter-comments|basicauth|database-connection-string/;
const config = {
  rules: rules.filter((rule) => !UNWANTED.test(rule.meta.id)).map((rule) => ({ id: rule.meta.id, rule })),
};

/** Every format that secretlint knows has one of these, and most short texts have none. */
export const MAY_HOLD_TOKEN =
  /(?<![\w+=-])[\w+=-]{20}|(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{32}|xox|xapp|SG\.|hooks\.slack/i;

async function lint(content: string): Promise<Range[]> {
  const { messages } = await lintSource({
    source: { content, filePath: 'trace', contentType: 'text' },
    options: { config, noPhysicFilePath: true },
  });
  // Some rules report a range that stops short of the token's end.
  const rest = /[\w+/=-]*/y;
  return messages.map(({ range: [start, end] }) => {
    rest.lastIndex = end;
    return [start, end + (rest.exec(content)?.[0].length ?? 0)];
  });
}

/** secretlint's time grows with the square of its findings, so it is given a window at a time. */
const WINDOW = 4096;
/** Windows overlap by more than the longest token that secretlint knows. */
const OVERLAP = 1536;

/** Where vendors' tokens are, by secretlint's rules. */
export async function findTokens(text: string): Promise<Range[]> {
  const ranges: Range[] = [];
  for (let at = 0; at === 0 || at + OVERLAP < text.length; at += WINDOW) {
    const content = text.slice(at, at + WINDOW + OVERLAP);
    if (!MAY_HOLD_TOKEN.test(content)) continue;
    for (const [start, end] of await lint(content)) ranges.push([at + start, at + end]);
  }
  return ranges;
}
