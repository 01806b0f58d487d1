import { type Decider, unruled } from '../policy/decide';
import type { FileAccess, FileAction } from '../policy/rule';
import { plainVerdict, type Verdict } from '../policy/verdict';

export interface CommandVerdict extends Verdict {
  /** Each simple command and file operand that counted. */
  parts: Verdict[];
  host: boolean;
  live: boolean;
  /** Absolute paths of hidden files that its rule gives it. */
  reveal: string[];
  /** Absolute sources of a literal `git mv`. */
  renames: string[];
  /** Absolute paths whose reading asks, to be shown to the command once it is approved. */
  named: string[];
  /** For the agent, where `host` or `reveal` did not apply because other commands came along. */
  advice: string | null;
}

export interface CommandSetting {
  decider: Decider;
  cwd: string;
  locate(action: FileAction, target: string, cwd: string): FileAccess;
}

export function judgeCommand(text: string, { decider }: CommandSetting): CommandVerdict {
  const verdict = plainVerdict(
    'run',
    text,
    decider.failure ?? unruled('ask', 'A person decides on each command.'),
  );
  return {
    ...verdict,
    parts: [],
    host: false,
    live: false,
    reveal: [],
    renames: [],
    named: [],
    advice: null,
  };
}
