// Reads and writes files of git's configuration. Git does the reading, so that every spelling means what it does to git.
import { statSync } from 'node:fs';
import { errorCode } from '../../../support/errors';
import { ifReachable, runProgram } from '../../files';
import { setupEnvironment } from '../../programs';

export interface GitSetting {
  /** `section.name` or `section.subsection.name`. Only the subsection keeps its case. */
  key: string;
  /** Null where the name stands alone, which means true. */
  value: string | null;
}

/** Parses one item of `git config --null`. */
export function parseGitSetting(item: string): GitSetting {
  const [key = '', value = null] = item.split(/\n(.*)/s);
  return { key, value };
}

const quote = (text: string): string => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;

export function formatGitSettings(settings: GitSetting[]): string {
  let lastHeader = '';
  const lines = settings.flatMap(({ key, value }) => {
    const [, section, subsection, name] = /^([^.]*)(?:\.(.*))?\.([^.]*)$/s.exec(key) ?? [];
    if (!name) return [];
    const header = subsection === undefined ? `[${section}]` : `[${section} ${quote(subsection)}]`;
    const line = value === null ? `\t${name}\n` : `\t${name} = ${quote(value)}\n`;
    return header === lastHeader ? line : `${(lastHeader = header)}\n${line}`;
  });
  return lines.join('');
}

async function parseFile(path: string): Promise<GitSetting[] | null> {
  const args = ['config', '--null', '--list', '--no-includes', '--file', path];
  try {
    const { stdout } = await runProgram('git', args, { cwd: '/', env: setupEnvironment(), timeout: 10_000 });
    return stdout.split('\0').slice(0, -1).map(parseGitSetting);
  } catch (error) {
    // Where git is not installed, nobody misses its settings.
    return errorCode(error) === 'ENOENT' ? [] : null;
  }
}

/** Starts git only for a file that has changed since it was last read. */
export class GitConfigFiles {
  private readonly known = new Map<string, { stamp: string; settings: GitSetting[] }>();

  /** Gives a file's own settings, without those that it includes. Null where git cannot read it. */
  async read(path: string): Promise<GitSetting[] | null> {
    const stats = ifReachable(() => statSync(path, { throwIfNoEntry: false }));
    if (!stats?.isFile()) return [];
    const stamp = `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
    const known = this.known.get(path);
    if (known?.stamp === stamp) return known.settings;
    const settings = await parseFile(path);
    if (settings) this.known.set(path, { stamp, settings });
    return settings;
  }
}
