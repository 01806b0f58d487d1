import type { Fix, FixableFinding, Note, YamlFile } from '../yaml/yaml-file';

const MARK = /#\s*airlock-ignore:\s*([\w\s,-]+)/i;

/** Returns whether a comment on the line of a warning or a note, or alone on the line above, accepts it. */
export function isIgnored(yaml: YamlFile, { severity, code, range }: FixableFinding | Note): boolean {
  if (severity === 'error') return false;
  const lineAt = (line: number): string => {
    const start = yaml.offsetAt({ line, character: 0 });
    return yaml.text.slice(start, yaml.lineEnd(start));
  };
  const above = range.start.line > 0 ? lineAt(range.start.line - 1) : '';
  return [lineAt(range.start.line), /^\s*#/.test(above) ? above : ''].some((line) =>
    MARK.exec(line)?.[1]
      ?.toLowerCase()
      .split(/[\s,]+/)
      .includes(code),
  );
}

export function ignoreFix(yaml: YamlFile, { code, range }: FixableFinding): Fix {
  const start = yaml.offsetAt({ line: range.start.line, character: 0 });
  const title = `Accept this ${code} warning`;
  const aboveStart = yaml.lineStart(start - 1);
  const known = start > 0 && /^\s*#\s*airlock-ignore:/i.exec(yaml.text.slice(aboveStart, start))?.[0];
  if (known) {
    const at = aboveStart + known.length;
    return { title, edits: [{ range: yaml.span([at, at]), newText: ` ${code},` }] };
  }
  const indent = /^ */.exec(yaml.text.slice(start, yaml.lineEnd(start)))?.[0] ?? '';
  return {
    title,
    edits: [{ range: yaml.span([start, start]), newText: `${indent}# airlock-ignore: ${code}\n` }],
  };
}
