// The bundles are minified, and each has a source map beside it. Node's own `--enable-source-maps` would read a map at
// every start, so the map is read here instead, when there is a stack to show.
import { existsSync, readFileSync } from 'node:fs';
import { SourceMap, type SourceMapPayload } from 'node:module';
import { basename, join } from 'node:path';

/** Gives each place in a bundle of `folder` as the source file, line and column that it came from. */
export function readableStack(stack: string, folder: string): string {
  const maps = new Map<string, SourceMap | null>();
  function mapOf(bundle: string): SourceMap | null {
    const path = join(folder, `${basename(bundle)}.map`);
    if (!maps.has(path))
      maps.set(
        path,
        existsSync(path) ? new SourceMap(JSON.parse(readFileSync(path, 'utf8')) as SourceMapPayload) : null,
      );
    return maps.get(path) ?? null;
  }

  const prefix = join(folder, '/');
  return stack.replace(/^( +at ).*$/gm, (frame, opening: string) => {
    const start = frame.indexOf(prefix);
    const place = start < 0 ? null : /^([\w-]+\.js):(\d+):(\d+)/.exec(frame.slice(start + prefix.length));
    const [, bundle = '', line, column] = place ?? [];
    const origin = place && mapOf(bundle)?.findOrigin(Number(line), Number(column));
    if (!origin || !('fileName' in origin)) return frame;
    // The function's name is left out, since minifying has made it meaningless.
    const source = origin.fileName.replace(/^\.\.\//, '');
    return `${opening}${source}:${origin.lineNumber}:${origin.columnNumber}${frame.endsWith(' {') ? ' {' : ''}`;
  });
}
